package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/text/shell"
)

// Manifest is all that a run needs before its workflow starts. A run exists once this is written.
type Manifest struct {
	Version int               `json:"version"`
	Created time.Time         `json:"created"`
	Input   contract.FixInput `json:"input"`
	Issue   string            `json:"issue"`
	// Cluster is the Temporal address and namespace that hold the history; empty for the embedded engine.
	Cluster     string                         `json:"cluster,omitempty"`
	Origin      workspace.Origin               `json:"origin"`
	Environment environment.Environment        `json:"environment"`
	Models      map[string]contract.ModelFacts `json:"models"`
	// Revisions are the commits of the user's repository from the good one to HEAD.
	Revisions []string `json:"revisions,omitempty"`
	// Layer is what set-up added to the workspace, in a run whose nodes each make their own Environment.
	Layer []string `json:"layer,omitempty"`
	// WithAgents has the image and the mounts of each outside agent's sandbox, so that the cache keeps them.
	WithAgents []environment.Environment `json:"with_agents,omitempty"`
}

// Adopt records a choice of models.
func (m *Manifest) Adopt(choice contract.ModelChoice) {
	m.Input.Settings.Model, m.Input.Settings.Budget.Cost, m.Models = choice.Model, choice.Cost, choice.Facts
	m.Input.Samples = choice.Samples
}

func (r Run) manifestPath() string { return filepath.Join(r.Dir, "run.json") }

// sparePath is a second copy of the manifest, which nothing else could be rebuilt from.
func (r Run) sparePath() string { return filepath.Join(r.Dir, "run.spare.json") }

// exists is true of a run that was published, even if it has lost its manifest since.
func (r Run) exists() bool {
	for _, path := range []string{r.manifestPath(), r.sparePath()} {
		if _, err := os.Lstat(path); err == nil {
			return true
		}
	}
	return r.HasSteps()
}

// sealedManifest is a manifest as it is stored. Sum is the SHA-256 of the file while Sum is still unsealed, so that
// damage is noticed even if it leaves valid JSON. A manifest may lack it.
type sealedManifest struct {
	Sum string `json:"sha256"`
	Manifest
}

const unsealed = "unsealed"

func readManifest(path string) (Manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	var m sealedManifest
	switch err = parseVersioned(path, data, &m); {
	case err != nil:
	case m.Version == 0:
		err = errors.New("it holds no run")
	case m.Sum != "" && contract.Ref(m.Sum) != RefOf(bytes.Replace(data, []byte(m.Sum), []byte(unsealed), 1)):
		err = errors.New("it does not match its checksum")
	}
	return m.Manifest, err
}

// Manifest reads the run's manifest. fs.ErrNotExist means that there is no such run.
func (r Run) Manifest() (Manifest, error) {
	m, err := readManifest(r.manifestPath())
	if errors.Is(err, fs.ErrNotExist) && r.exists() {
		m, err = readManifest(r.manifestPath()) // it may have been published just now
	}
	if err == nil || errors.As(err, &laterRelease{}) || !r.exists() {
		return m, err
	}
	damage := &disk.Damage{Path: r.manifestPath(), Cause: err, Remedy: fmt.Sprintf(
		"restore it from a backup; without one, `git --git-dir %s log --all --patch` shows the run's work", shell.Word(r.RepoDir()))}
	if inner, is := errors.AsType[*disk.Damage](err); is {
		damage.Cause = inner.Cause
	} else if errors.Is(err, fs.ErrNotExist) {
		damage.Cause = errors.New("it is missing")
	}
	if _, err := readManifest(r.sparePath()); err == nil {
		damage.Remedy = fmt.Sprintf("put its spare copy in its place: cp %s %s", shell.Word(r.sparePath()), shell.Word(r.manifestPath()))
	}
	return Manifest{}, damage
}

// ManifestOrSpare is for a reader that must not take a damaged run for one that needs nothing.
func (r Run) ManifestOrSpare() (Manifest, error) {
	if m, err := r.Manifest(); err == nil {
		return m, nil
	}
	return readManifest(r.sparePath())
}

// Publish writes the manifest.
func (r Run) Publish(m Manifest) error {
	m.Version = version
	data, err := json.MarshalIndent(sealedManifest{unsealed, m}, "", "  ")
	if err != nil {
		return err
	}
	data = bytes.Replace(data, []byte(unsealed), []byte(RefOf(data)), 1)
	for _, path := range []string{r.manifestPath(), r.sparePath()} {
		if err := disk.Write(path, data); err != nil {
			return err
		}
	}
	return errors.Join(disk.Sync(filepath.Dir(r.Dir)), r.Save())
}

// created orders the runs. One whose manifest cannot be read keeps its place, by the age of its files if need be.
func (r Run) created() time.Time {
	for _, path := range []string{r.manifestPath(), r.sparePath()} {
		if m, err := readManifest(path); err == nil && !m.Created.IsZero() {
			return m.Created
		}
	}
	for _, path := range []string{r.LogPath(), r.Dir} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}
