package batch

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// format is the version of a batch's files and of a schedule's request.
const format = 1

// Reference is the value of Request.Grade that grades each task's own reference patch.
const Reference = "reference"

// Request is what a batch is asked to do. Its paths are absolute, and it holds no secret.
type Request struct {
	Version int    `json:"version"`
	File    string `json:"file"`
	// Only is a file of the ids to run, and Repos a folder of clones.
	Only  string `json:"only,omitempty"`
	Repos string `json:"repos,omitempty"`
	// Grade is Reference or a file of predictions. No model is called then.
	Grade string `json:"grade,omitempty"`
	// Images runs each of SWE-bench's tasks in its published image.
	Images      bool            `json:"images,omitempty"`
	Settings    *config.Flags   `json:"settings"`
	Concurrency int             `json:"concurrency"`
	Total       contract.Budget `json:"total"`
	// Out is a folder that also gets the report and the predictions.
	Out      string `json:"out,omitempty"`
	Schedule string `json:"schedule,omitempty"`
}

// Manifest is a batch as it began. Later changes to its files do not reach it.
type Manifest struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Created  time.Time `json:"created"`
	Workflow string    `json:"workflow"`
	Request  Request   `json:"request"`
	Tasks    []Task    `json:"tasks"`
	// Patches are the predictions to grade, by task.
	Patches map[string]string `json:"patches,omitempty"`
	// Missed counts the times that its schedule has not started one, so far.
	Missed int `json:"missed,omitempty"`
	// Problem says why a scheduled batch has no tasks.
	Problem string `json:"problem,omitempty"`
}

// Batch is a batch's folder.
type Batch struct {
	Manifest
	Dir string
	// Unreadable says why the manifest could not be read. Only ID and Created are set then, from the folder.
	Unreadable error
	home       *store.Home
}

// Read checks a request, and reads its files.
func Read(request Request) (m Manifest, err error) {
	if request.Version > format {
		return m, fault.New("the request has format %d, and this hydra reads up to %d", request.Version, format).Remedy("upgrade hydra")
	}
	request.Version = format
	for _, path := range []*string{&request.File, &request.Only, &request.Repos, &request.Out, &request.Grade} {
		if *path != "" && (path != &request.Grade || request.Grade != Reference) {
			if *path, err = filepath.Abs(*path); err != nil {
				return m, err
			}
		}
	}
	m = Manifest{Version: format, Created: time.Now().UTC(), Request: request}
	if m.Tasks, err = ReadTasks(request.File); err == nil && request.Only != "" {
		m.Tasks, err = Select(m.Tasks, request.Only)
	}
	if err == nil && request.Grade != "" && request.Grade != Reference {
		m.Patches, err = readPredictions(request.Grade)
	}
	if info, missing := os.Stat(request.Repos); err == nil && request.Repos != "" && (missing != nil || !info.IsDir()) {
		err = fault.New("--repos %s is not a folder", request.Repos).Remedy("name the one that holds a clone of each project")
	}
	return m, err
}

// Begin records a new batch, or unless fresh is set, returns the one that the same command began and has not ended.
func Begin(ctx context.Context, service *runs.Service, m Manifest, fresh bool) (*Batch, error) {
	if !fresh {
		if earlier, err := unfinished(service.Home, m); earlier != nil || err != nil {
			return earlier, err
		}
	}
	if err := m.Request.Check(ctx, service, false); err != nil {
		return nil, err
	}
	m.ID = IDOf(rand.Text())
	m.Workflow = contract.BatchWorkflowID(m.ID)
	return Create(service.Home, m)
}

// Repeat makes a schedule that starts a batch of this request, and warns of what would keep it from running.
func (r Request) Repeat(ctx context.Context, service *runs.Service, name string, timing runs.Timing, warn func(string)) (runs.Schedule, error) {
	r.Schedule = name
	encoded, err := json.Marshal(r)
	if err == nil {
		err = service.Schedules.Create(ctx, name, r.File, timing, encoded)
	}
	if err != nil {
		return runs.Schedule{}, err
	}
	if err := service.Batches.CheckServer(ctx, encoded); err != nil {
		warn(err.Error())
	}
	schedule, err := service.Schedules.Describe(ctx, name)
	if err == nil && schedule.Next.IsZero() {
		warn("no date fits this --cron, so only `hydra schedule trigger` starts a batch")
	}
	return schedule, err
}

// unfinished returns the open batch that the same command began, or nil. One of the same tasks with other flags is an
// error, unless it has a worker: a new batch would pay again for its finished tasks.
func unfinished(home *store.Home, m Manifest) (_ *Batch, err error) {
	for _, b := range slices.Backward(All(home)) {
		if b.Closed() || b.Request.Schedule != "" || b.Request.File != m.Request.File || !alike(b.Tasks, m.Tasks) || !alike(b.Patches, m.Patches) {
			continue
		}
		if alike(b.Request, m.Request) {
			return b, nil
		}
		if !b.HasWorker() {
			err = fault.New("the batch %s has finished %d of these %d tasks, and was begun with other flags", b.ID, b.Finished(), len(b.Tasks)).
				Remedy("`hydra batch resume %s` goes on with its flags, and --fresh starts anew with these", b.ID)
		}
	}
	return nil, err
}

// alike compares values as they are stored.
func alike[T any](a, b T) bool {
	one, _ := json.Marshal(a)
	other, _ := json.Marshal(b)
	return bytes.Equal(one, other)
}

// IDOf derives an id, so that a step which is done again makes the same batch or run.
func IDOf(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", fmt.Sprintln(parts...))))[:10]
}

func dirOf(home *store.Home, id string) string {
	return filepath.Join(home.Dir, string(store.BatchNames), id)
}

// Create records a batch.
func Create(home *store.Home, m Manifest) (*Batch, error) {
	b := &Batch{Manifest: m, Dir: dirOf(home, m.ID), home: home}
	return b, b.write(manifestFile, m)
}

// Open reads the batch with this exact id.
func Open(home *store.Home, id string) (*Batch, error) {
	b := &Batch{Dir: dirOf(home, id), home: home}
	err := store.ReadVersioned(b.Path(manifestFile), &b.Manifest)
	if err == nil && b.ID != id {
		err = &disk.Damage{Path: b.Path(manifestFile), Cause: errors.New("it does not hold this batch"), Remedy: "restore it from a backup, or remove it"}
	}
	return b, err
}

// Path returns one of the batch's files.
func (b *Batch) Path(name string) string { return filepath.Join(b.Dir, name) }

// Lock makes this process the batch's only worker. store.ErrBusy means that another is.
func (b *Batch) Lock() (unlock func(), err error) { return store.Lock(b.Path("worker.lock")) }

// HasWorker reports whether some process holds that lock.
func (b *Batch) HasWorker() bool { return disk.Locked(b.Path("worker.lock")) }

// Closed reports whether the batch has ended.
func (b *Batch) Closed() bool {
	_, err := os.Stat(b.Path(reportFile))
	return err == nil
}

// NoteOutage records what has made the batch's worker stop. The next worker clears it, with an empty text.
func (b *Batch) NoteOutage(outage string) error {
	return disk.Write(b.Path(outageFile), []byte(outage))
}

// Plan is what its workflow needs.
func (b *Batch) Plan() contract.BatchPlan {
	return contract.BatchPlan{Batch: b.ID, Tasks: len(b.Tasks), Concurrency: b.Request.Concurrency, Total: b.Request.Total, Unattended: b.Request.Schedule != ""}
}

// RunOf is the run that a task has, or will have.
func (b *Batch) RunOf(task int) store.Run { return b.home.Run(IDOf(b.ID, task)) }

func (b *Batch) write(name string, value any) error {
	if err := disk.WriteJSON(b.Path(name), value); err != nil {
		return err
	}
	return b.home.SaveBatch(b.ID)
}
