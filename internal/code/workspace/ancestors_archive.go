package workspace

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"hydranet/internal/disk"
)

// ancestorsFile matches all that ancestry.write makes.
var ancestorsFile = regexp.MustCompile(`^(shallow|refs/replace/[0-9a-f]+|objects/pack/[\w-]+\.(pack|idx|rev))$`)

// ArchiveAncestors returns what ShowAncestors would add to a folder, for a machine that lacks the user's repository.
func (r *Repository) ArchiveAncestors(ctx context.Context, origin Origin) ([]byte, error) {
	var archive bytes.Buffer
	if !origin.showsAncestors() {
		return nil, nil
	}
	dir, err := r.ancestors(origin.OwnAncestors(ctx, func([]byte) bool { return false }))
	if err != nil {
		return nil, err
	}
	w := tar.NewWriter(&archive)
	err = errors.Join(w.AddFS(os.DirFS(dir)), w.Close())
	return archive.Bytes(), err
}

// ArchivedAncestors is the source that takes them from another machine's ArchiveAncestors.
func ArchivedAncestors(fetch func() ([]byte, error)) AncestorSource {
	return func(dir string) error {
		archive, err := fetch()
		for files := tar.NewReader(bytes.NewReader(archive)); err == nil; {
			var header *tar.Header
			var content []byte
			if header, err = files.Next(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil || header.Typeflag == tar.TypeDir {
				continue
			} else if !ancestorsFile.MatchString(header.Name) {
				return fmt.Errorf("%w: %.200q is no part of a history", ErrRefused, header.Name)
			}
			if content, err = io.ReadAll(files); err == nil {
				err = disk.Write(filepath.Join(dir, header.Name), content)
			}
		}
		return err
	}
}
