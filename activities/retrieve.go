package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"hydranet/internal/cache"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

// searchSteps find the code that a prompt or a model asks for.
type searchSteps struct {
	*files
	opening sync.Mutex
	engine  *retrieval.Engine
}

func (s *searchSteps) retrieve(ctx context.Context, _ string, in contract.RetrieveInput) (result contract.RetrieveResult, err error) {
	failure, err := s.run.Text(in.Failure)
	if err != nil {
		return result, err
	}
	found, err := s.rank(ctx, in.Tree, retrieval.Query{
		Issue: s.manifest.Issue, Failure: failure, Tried: in.Tried, Depth: in.Depth, Budget: s.room(in.Model).Context(s.manifest.Models[in.Model]),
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

// retriever opens the index on first use. A failure is not remembered, since a database may come back.
func (s *searchSteps) retriever() (_ *retrieval.Engine, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.engine == nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		s.engine, err = retrieval.OpenEnv(ctx, s.home.Cache(cache.Index), s.getenv, model.OpenEmbedder)
	}
	return s.engine, err
}

func (s *searchSteps) rank(ctx context.Context, tree string, query retrieval.Query) (retrieval.Result, error) {
	engine, err := s.retriever()
	if err != nil {
		return retrieval.Result{}, err
	}
	source, err := retrieval.OpenTree(s.repo, tree)
	if err != nil {
		return retrieval.Result{}, err
	}
	query.Repository = s.manifest.Origin.Root
	result, err := engine.Retrieve(ctx, source, query)
	for _, note := range result.Notes {
		activity.GetLogger(ctx).Warn(note)
	}
	return result, err
}

// learn lets a verified fix guide later searches of the repository. The fix stands even if that fails.
func (s *searchSteps) learn(ctx context.Context, tree string) {
	if s.manifest.Issue == "" {
		return // a later search finds a fix by the words of its issue
	}
	engine, err := s.retriever()
	base, baseErr := retrieval.OpenTree(s.repo, s.base())
	fixed, fixedErr := retrieval.OpenTree(s.repo, tree)
	if err = errors.Join(err, baseErr, fixedErr); err == nil {
		err = engine.Learn(ctx, retrieval.Query{Issue: s.manifest.Issue, Repository: s.manifest.Origin.Root}, base, fixed)
	}
	if err != nil {
		activity.GetLogger(ctx).Warn("the fix was not recorded for later searches", "error", err)
	}
}
