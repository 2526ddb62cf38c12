//go:build !linux

package sandbox

// NewBubblewrap refuses every other system, so these only let the package compile there.

func watchLimits(int, Limits) func() excess { return nil }

func capProcesses(int, Limits) {}

func canCapProcesses() bool { return false }
