//go:build !linux

package environment

// watchReads cannot see into the virtual machine that runs the sandbox, so every file counts as read.
func watchReads(string) (stop func() reads) { return func() reads { return reads{All: true} } }
