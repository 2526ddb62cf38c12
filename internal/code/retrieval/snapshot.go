package retrieval

import (
	"context"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// batchSize is how many documents are stored at once, and so the most that an interruption loses per core.
const batchSize = 64

// Snapshot is the index of one tree. It never changes, and is safe for concurrent use.
type Snapshot struct {
	source  Source
	files   []*entry // sorted by path
	byPath  map[string]int
	skipped map[string][]string
	parsed  int
	graph   *graph
	// known holds every file that was looked at, indexed or not, for the next snapshot to reuse.
	known map[string]*entry
}

// entry is a document at a path.
type entry struct {
	File
	*document
	key  string
	role role
	// pathTerms are the words of the path; the first folderTerms of them come from its folders.
	pathTerms   []term
	folderTerms int
}

func newEntry(f File) *entry {
	if skip := skipByPath(f); skip != "" {
		return &entry{File: f, document: &document{Skip: skip}}
	}
	if f.Hash == "" {
		return &entry{File: f, document: &document{Skip: skipUnreadable}}
	}
	e := &entry{File: f, key: documentKey(f), role: roleOf(f.Path)}
	add := func(word []byte) { e.pathTerms = append(e.pathTerms, hashTerm(inPath, word)) }
	folder, name := path.Split(f.Path)
	eachWord([]byte(folder), add)
	e.folderTerms = len(e.pathTerms)
	eachWord([]byte(strings.TrimSuffix(name, path.Ext(name))), add)
	return e
}

// Progress is told how many of the items that need work are done. Calls do not overlap.
type Progress func(done, total int)

// Index brings the index up to date with src, at the cost of only the files it has never seen.
func (e *Engine) Index(ctx context.Context, src Source, progress Progress) (*Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s, err := e.assemble(ctx, src, parseMissing, progress)
	if err != nil {
		return nil, err
	}
	if e.last != nil && slices.Equal(e.last.files, s.files) {
		s.graph = e.last.graph
	} else {
		s.graph = newGraph(s.files, s.byPath)
	}
	e.last = s
	return s, nil
}

// Parsed counts the files that had to be read to make the snapshot.
func (s *Snapshot) Parsed() int { return s.parsed }

// effort is what to do about a file that the store does not have.
type effort bool

const (
	parseMissing effort = true
	onlyStored   effort = false
)

// assemble makes a snapshot without its graph. The caller holds e.mu.
func (e *Engine) assemble(ctx context.Context, src Source, how effort, progress Progress) (*Snapshot, error) {
	s := &Snapshot{source: src, byPath: map[string]int{}, skipped: map[string][]string{}, known: map[string]*entry{}}
	missing := map[string][]*entry{}
	for _, f := range src.Files() {
		if e.last != nil {
			if old := e.last.known[f.Path]; old != nil && old.File == f {
				s.known[f.Path] = old
				continue
			}
		}
		fresh := newEntry(f)
		if s.known[f.Path] = fresh; fresh.document == nil {
			missing[fresh.key] = append(missing[fresh.key], fresh)
		}
	}
	var err error
	if s.parsed, err = e.fill(ctx, src, how, missing, progress); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.known)) {
		switch f := s.known[name]; f.Skip {
		case "":
			s.byPath[name], s.files = len(s.files), append(s.files, f)
		case skipUnreadable:
			delete(s.known, name) // it may be readable next time
			fallthrough
		default:
			s.skipped[f.Skip] = append(s.skipped[f.Skip], name)
		}
	}
	return s, nil
}

// fill gives each entry its document, from the store or else from the file. It counts the latter.
func (e *Engine) fill(ctx context.Context, src Source, how effort, missing map[string][]*entry, progress Progress) (parsed int, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	done := 0
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(missing)), batchSize) {
		group.Go(func() error {
			count, err := e.fillBatch(ctx, src, how, keys, missing)
			mu.Lock()
			defer mu.Unlock()
			if parsed, done = parsed+count, done+len(keys); progress != nil && err == nil {
				progress(done, len(missing))
			}
			return err
		})
	}
	err = group.Wait()
	return parsed, err
}

func (e *Engine) fillBatch(ctx context.Context, src Source, how effort, keys []string, missing map[string][]*entry) (int, error) {
	stored, err := e.store.Documents(ctx, keys)
	if err != nil {
		return 0, err
	}
	fresh := map[string][]byte{}
	for _, key := range keys {
		d := decodeDocument(stored[key])
		if f := missing[key][0].File; d == nil && how == onlyStored {
			d = &document{Skip: skipPending}
		} else if d == nil || d.Revision < documentRevision && how != onlyStored {
			if content, err := src.Read(f); err != nil {
				d = &document{Skip: skipUnreadable} // one file must not block the rest
			} else if d, err = newDocument(ctx, f.Path, content); err != nil {
				return 0, err
			} else if fresh[key], err = d.encode(); err != nil {
				return 0, fmt.Errorf("encoding the index of %s: %w", f.Path, err)
			}
		}
		for _, same := range missing[key] {
			same.document = d
		}
	}
	if len(fresh) == 0 {
		return 0, nil
	}
	return len(fresh), e.store.PutDocuments(ctx, fresh)
}
