package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
)

// depth is how far down the right file is looked for.
const depth = 100

// outcome is one line of results. A rank of 0 means that the file was not among the first depth.
type outcome struct {
	ID    string         `json:"id"`
	Split string         `json:"split"`
	Ranks map[string]int `json:"ranks"`
}

var groups = map[string][]retrieval.Signal{
	"keywords": {
		retrieval.TitleInFile, retrieval.ProseInFile, retrieval.ReportInFile, retrieval.TitleInChunk, retrieval.ProseInChunk,
		retrieval.ReportInChunk, retrieval.ReportInNames, retrieval.TitleInPath, retrieval.ReportInPath,
		retrieval.TitlePair, retrieval.TitleInCode, retrieval.ReportInCode, retrieval.NamedLikeTests,
	},
	"clues": {
		retrieval.NamedSymbol, retrieval.NamedPath, retrieval.Traceback, retrieval.QuotedString,
		retrieval.UsedName, retrieval.QuotedName, retrieval.CopiedLine,
	},
	"graph":    {retrieval.UsedByHits, retrieval.UsedByTests, retrieval.Importers, retrieval.ImportedByHits, retrieval.Upstream},
	"vectors":  {retrieval.Meaning},
	"standing": {retrieval.Size, retrieval.Logic, retrieval.FamiliarFolder},
}

// without turns off groups of signals.
func without(names ...string) map[retrieval.Signal]float64 {
	weights := map[retrieval.Signal]float64{}
	for _, name := range names {
		for _, signal := range groups[name] {
			weights[signal] = 0
		}
	}
	return weights
}

// byVectors also gives vectors the place of keywords. At their own weight, the graph would drown them.
func byVectors(off ...string) map[retrieval.Signal]float64 {
	weights := without(append(off, "keywords", "clues", "standing")...)
	for _, w := range retrieval.DefaultWeights() {
		if slices.Contains(groups["keywords"], w.Signal) {
			weights[retrieval.Meaning] += w.Value
		}
	}
	return weights
}

// variants holds the weights that each way of searching overrides.
func variants(o options) map[string]map[retrieval.Signal]float64 {
	all := map[string]map[retrieval.Signal]float64{
		"all": nil, "no_keywords": without("keywords"), "no_clues": without("clues"), "no_graph": without("graph"),
	}
	if os.Getenv("HYDRA_EMBEDDING_MODEL") != "" {
		all["no_vectors"] = without("vectors")
	}
	if o.embedAll {
		all["vectors_only"], all["vectors_and_graph"] = byVectors("graph"), byVectors()
	}
	return all
}

func rank(ctx context.Context, o options) error {
	tasks, err := readTasks(o)
	if err != nil {
		return err
	}
	engine, err := retrieval.OpenEnv(ctx, o.cache, os.Getenv, model.OpenEmbedder)
	if err != nil {
		return err
	}
	defer engine.Close()
	if o.smallest > 0 {
		if tasks, err = smallest(ctx, o, engine, tasks); err != nil {
			return err
		}
	}
	done, err := jsonl.Read[outcome](o.out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	out, err := os.OpenFile(o.out, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return fault.With(err, "name the file of results with -out")
	}
	defer out.Close()
	for _, t := range tasks {
		if slices.ContainsFunc(done, func(d outcome) bool { return d.ID == t.ID }) {
			continue
		}
		result := outcome{ID: t.ID, Split: t.Split}
		if err := withSnapshot(ctx, o.repos, engine, t, func(_ *commit, snapshot *retrieval.Snapshot) (err error) {
			result.Ranks, err = rankTask(ctx, o, engine, snapshot, t)
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", t.ID, err)
		}
		if err := json.NewEncoder(out).Encode(result); err != nil {
			return err
		}
	}
	return summary(ctx, o)
}

func rankTask(ctx context.Context, o options, engine *retrieval.Engine, snapshot *retrieval.Snapshot, t task) (map[string]int, error) {
	if o.embedAll {
		if _, err := engine.Embed(ctx, snapshot, nil); err != nil {
			return nil, err
		}
	}
	ranks, all, dead := map[string]int{}, variants(o), ""
	// "all" sorts first, so it sees only the vectors that hydra search would have made.
	for _, name := range slices.Sorted(maps.Keys(all)) {
		result, err := search(ctx, engine, snapshot, retrieval.Query{Issue: t.Issue, Limit: depth, Weights: all[name]})
		if err != nil {
			return nil, err
		}
		ranks[name] = t.position(result.Files)
		if (name == "all" || name == "no_graph") && ranks["all"] != 1 {
			if name == "all" && len(result.Files) > 0 {
				dead = result.Files[0].Path
			}
			if ranks["second_"+name], err = rankAgain(ctx, engine, snapshot, t, dead, all[name]); err != nil {
				return nil, err
			}
		}
	}
	return ranks, nil
}

// rankAgain is the place of the right file among the others, once an attempt has died in a wrong one.
func rankAgain(ctx context.Context, engine *retrieval.Engine, snapshot *retrieval.Snapshot, t task, dead string, weights map[retrieval.Signal]float64) (int, error) {
	result, err := search(ctx, engine, snapshot, retrieval.Query{Issue: t.Issue, Tried: []string{dead}, Depth: 1, Limit: depth, Weights: weights})
	return t.position(slices.DeleteFunc(result.Files, func(h retrieval.Hit) bool { return h.Path == dead })), err
}

// search fails where hydra would go on without vectors, since that would pass for a result.
func search(ctx context.Context, engine *retrieval.Engine, snapshot *retrieval.Snapshot, q retrieval.Query) (retrieval.Result, error) {
	result, err := engine.Search(ctx, snapshot, q)
	if err == nil && len(result.Notes) > 0 && os.Getenv("HYDRA_EMBEDDING_MODEL") != "" {
		return result, errors.New(result.Notes[0])
	}
	return result, err
}

func smallest(ctx context.Context, o options, engine *retrieval.Engine, tasks []task) ([]task, error) {
	size := map[string]int{}
	for _, t := range tasks {
		if err := withSnapshot(ctx, o.repos, engine, t, func(c *commit, _ *retrieval.Snapshot) error {
			status, err := engine.Status(ctx, c)
			size[t.ID] = status.Embeddable
			return err
		}); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return size[a.ID] - size[b.ID] })
	return tasks[:min(len(tasks), o.smallest)], nil
}

func summary(_ context.Context, o options) error {
	outcomes, err := jsonl.Read[outcome](o.out)
	if err != nil || len(outcomes) == 0 {
		return fault.New("no results in %q", o.out).Remedy("run rank with that -out first")
	}
	fmt.Println("| Split | Signals | Tasks | First | In 3 | In 5 | In 10 |\n|---|---|---|---|---|---|---|")
	measured := map[string]int{}
	for _, result := range outcomes {
		maps.Copy(measured, result.Ranks)
	}
	for _, split := range []string{"report", "tune", "both"} {
		for _, variant := range slices.Sorted(maps.Keys(measured)) {
			var ranks []int
			for _, result := range outcomes {
				if rank, ok := result.Ranks[variant]; ok && (result.Split == split || split == "both") {
					ranks = append(ranks, rank)
				}
			}
			if len(ranks) > 0 {
				fmt.Printf("| %s | %s | %d | %s\n", split, variant, len(ranks), rates(ranks))
			}
		}
	}
	return nil
}

func rates(ranks []int) (row string) {
	for _, k := range []int{1, 3, 5, 10} {
		within := 0
		for _, r := range ranks {
			if r > 0 && r <= k {
				within++
			}
		}
		row += fmt.Sprintf("%.1f%% | ", 100*float64(within)/float64(len(ranks)))
	}
	return row[:len(row)-1]
}
