package workspace

import (
	"context"
	"io/fs"
	"os"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// FindSecrets picks the uncommitted paths that hold a secret which Head's version of them does not.
func (o Origin) FindSecrets(ctx context.Context, names []string) (found []string) {
	if o.HoldsSecret == nil {
		return nil
	}
	root, err := os.OpenRoot(o.Root)
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, name := range names {
		info, err := root.Lstat(name)
		if err != nil || info.IsDir() || info.Mode()&0o400 == 0 || modeOf(info) == filemode.Empty {
			continue
		}
		if !o.HoldsSecret([]byte(name)) && !fileHolds(root, name, info, o.HoldsSecret) {
			continue
		}
		if committed, err := (git{dir: o.Root}).run(ctx, "cat-file", "blob", o.Head+":"+name); err != nil || !o.HoldsSecret(append(committed, name...)) {
			found = append(found, name)
		}
	}
	return found
}

// fileHolds reads a file of any size in pieces, which overlap by more than a variable can hold.
func fileHolds(root *os.Root, name string, info fs.FileInfo, holds func([]byte) bool) bool {
	const piece, overlap = 16 << 20, 1 << 20
	if info.Size() <= piece {
		content, _ := readEntry(root, name, info)
		return holds(content)
	}
	f, err := root.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	buffer := make([]byte, piece+overlap)
	for at := int64(0); at < info.Size(); at += piece {
		if n, _ := f.ReadAt(buffer, at); holds(buffer[:n]) {
			return true
		}
	}
	return false
}
