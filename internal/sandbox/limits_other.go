//go:build !linux

package sandbox

// NewBubblewrap refuses every other system, so these only let the package compile there.

func checkLimits(int, Limits) excess { return withinLimits }

func capResources(int, Spec) error { return nil }

func keepCores(Limits) string { return "" }

func canCapProcesses() bool { return false }
