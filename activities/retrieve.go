package activities

import (
	"context"

	"hydranet/internal/contract"
	"hydranet/internal/retrieval"
	"hydranet/internal/workspace"
)

func (s *Session) retrieve(ctx context.Context, _ string, in contract.RetrieveInput) (contract.RetrieveResult, error) {
	var result contract.RetrieveResult
	failure, err := s.run.Text(in.Failure)
	if err != nil {
		return result, err
	}
	found, err := s.rank(ctx, in.Tree, retrieval.Query{
		Issue: s.manifest.Issue, Failure: failure, Tried: in.Tried, Depth: in.Depth, Budget: s.room(in.Model).Context(),
	})
	if err != nil {
		return result, err
	}
	for _, hit := range found.Files {
		result.Files = append(result.Files, hit.Path)
	}
	result.Context, err = s.keep(found.Context)
	return result, err
}

func (s *Session) rank(ctx context.Context, tree string, query retrieval.Query) (retrieval.Result, error) {
	engine, err := s.retriever()
	if err != nil {
		return retrieval.Result{}, err
	}
	files, err := s.repo.Files(tree)
	if err != nil {
		return retrieval.Result{}, err
	}
	source := treeSource{repo: s.repo}
	for _, file := range files {
		if file.IsLink() {
			continue
		}
		size, err := s.repo.Size(file.Hash.String())
		if err != nil {
			return retrieval.Result{}, err
		}
		source.files = append(source.files, retrieval.File{Path: file.Path, Hash: file.Hash.String(), Size: size})
	}
	return engine.Retrieve(ctx, source, query)
}

// treeSource lets retrieval read a tree straight from the run's repository.
type treeSource struct {
	repo  *workspace.Repository
	files []retrieval.File
}

func (t treeSource) Files() []retrieval.File               { return t.files }
func (t treeSource) Read(f retrieval.File) ([]byte, error) { return t.repo.Blob(f.Hash) }
