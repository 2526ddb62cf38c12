package batch

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"hydranet/internal/runs/store"
)

// All lists a home's batches, oldest first. One that cannot be read keeps its place, and hides no other.
// One that has ended has only what its manifest says ahead of the tasks; Open reads the rest.
func All(home *store.Home) (all []*Batch) {
	entries, _ := os.ReadDir(dirOf(home, ""))
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name()[0] == '.' {
			continue
		}
		b := &Batch{Dir: dirOf(home, entry.Name()), home: home}
		var err error
		if !b.Closed() || b.readHead() != nil || b.ID != entry.Name() || b.Version > format {
			b, err = Open(home, entry.Name())
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			b.Manifest, b.Unreadable = Manifest{ID: entry.Name()}, err
			if info, err := entry.Info(); err == nil {
				b.Created = info.ModTime().UTC()
			}
		}
		all = append(all, b)
	}
	slices.SortFunc(all, func(a, b *Batch) int { return a.Created.Compare(b.Created) })
	return all
}

// readHead reads the manifest up to its tasks, which may take megabytes.
func (b *Batch) readHead() error {
	file, err := os.Open(b.Path(manifestFile))
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	_, err = decoder.Token()
	for _, field := range []struct {
		key  string
		into any
	}{{"version", &b.Version}, {"id", &b.ID}, {"created", &b.Created}, {"workflow", &b.Workflow}, {"request", &b.Request}} {
		if key, _ := decoder.Token(); err != nil || key != field.key {
			return errors.New("the manifest begins otherwise")
		}
		err = decoder.Decode(field.into)
	}
	return err
}

// Find returns the batch that a unique prefix, or "last", names.
func Find(home *store.Home, name string) (*Batch, error) {
	b, err := store.Pick(home, store.Kind{One: "batch", Many: "batches", Lister: "hydra batch list"}, All(home), func(b *Batch) string { return b.ID }, name)
	if err != nil {
		return nil, err
	} else if b.Unreadable != nil || !b.Closed() {
		return b, b.Unreadable
	}
	return Open(home, b.ID)
}
