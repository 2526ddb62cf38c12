// Package release says which build of hydra this is.
package release

import (
	"cmp"
	"runtime/debug"
)

// Version is the tag or the commit that Go found when it built the binary, and "(devel)" if it found neither.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	return cmp.Or(info.Main.Version, "(devel)")
}
