package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"hydranet/internal/disk"
)

// The index has only the stamps that every file system keeps, so git is told to compare no others.
const throwawayConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	checkStat = minimal
	trustctime = false
[user]
	name = ` + authorName + `
	email = ` + authorEmail + `
[gc]
	auto = 0
`

// writeGitDir gives the folder a .git of its own that holds the base commit and its tag, for
// `git diff` and `git describe`. The host reads no file of it. The pack is a copy, not a link:
// a command could otherwise damage the run's repository.
func (f *Folder) writeGitDir() error {
	staged, err := f.baseIndex()
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"HEAD": []byte("ref: " + baseRef + "\n"), "config": []byte(throwawayConfig),
		excludeFile: []byte(f.rules.private + "/" + strings.Join(f.rules.layer, "\n/") + "\n"), "index": staged,
	} {
		if err := f.writeGitFile(name, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	source := os.DirFS(f.repo.dir)
	for _, part := range []string{"objects/pack", "refs/tags", baseRef} {
		if err := f.copyToGitDir(source, part); errors.Is(err, fs.ErrNotExist) {
			return &disk.Damage{Path: f.repo.dir, Cause: errors.New("it has no " + part), Remedy: objectRemedy}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// copyToGitDir copies a file or a folder to the same path in the folder's .git.
func (f *Folder) copyToGitDir(source fs.FS, part string) error {
	return fs.WalkDir(source, part, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := source.Open(name)
		if err != nil {
			return err
		}
		defer content.Close()
		return f.writeGitFile(name, content)
	})
}

func (f *Folder) writeGitFile(name string, content io.Reader) error {
	dir, err := f.openFolder(path.Join(".git", path.Dir(name)))
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = dir.RemoveAll(path.Base(name)) // a command may have left a pipe or a link there
	out, err := dir.OpenFile(path.Base(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close(), f.give(dir, path.Base(name)))
}

func (f *Folder) baseIndex() ([]byte, error) {
	files, err := f.repo.Files(f.rules.base)
	if err != nil {
		return nil, err
	}
	staged := &index.Index{Version: 2}
	for _, file := range files {
		entry := &index.Entry{Name: file.Path, Hash: file.Hash, Mode: file.Mode}
		at := f.top
		for part := range strings.SplitSeq(file.Path, "/") {
			if at = at.children[part]; at == nil {
				break
			}
		}
		if at != nil && at.Entry == file.Entry {
			entry.ModifiedAt, entry.Size = time.Unix(0, at.stamp.modified), uint32(at.stamp.size)
		}
		staged.Entries = append(staged.Entries, entry)
	}
	var encoded bytes.Buffer
	err = index.NewEncoder(&encoded).Encode(staged)
	return encoded.Bytes(), err
}
