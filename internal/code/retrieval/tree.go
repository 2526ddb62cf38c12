package retrieval

import "hydranet/internal/code/workspace"

// TreeSource is a Source that reads a tree straight from a run's repository.
type TreeSource struct {
	repo  *workspace.Repository
	files []File
}

// OpenTree lists a tree's files.
func OpenTree(repo *workspace.Repository, tree string) (TreeSource, error) {
	source := TreeSource{repo: repo}
	files, err := repo.Files(tree)
	if err != nil {
		return source, err
	}
	for _, file := range files {
		if file.IsLink() {
			continue
		}
		size, err := repo.Size(file.Hash.String())
		if err != nil {
			return source, err
		}
		source.files = append(source.files, File{Path: file.Path, Hash: file.Hash.String(), Size: size})
	}
	return source, nil
}

// Files implements Source.
func (t TreeSource) Files() []File { return t.files }

// Read implements Source.
func (t TreeSource) Read(f File) ([]byte, error) { return t.repo.Blob(f.Hash) }
