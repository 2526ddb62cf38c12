package workspace

import "os"

// watcher hears of nothing here, so a snapshot looks at every folder.
type watcher struct{}

func (*watcher) watch(*os.Root, *node) bool { return false }
func (*watcher) drain()                     {}
func (*watcher) close()                     {}
