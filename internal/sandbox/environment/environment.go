// Package environment decides what a project's sandboxes contain.
//
// It lists the repository's projects, picks the back end, finds or builds the image, chooses which of the host's
// toolchains bubblewrap may see, and installs and builds into cached layers. The result is a plain value that is
// stored with a run, so that any later process can start the same sandbox. What is particular to a language comes
// from lang.Toolchain.
package environment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
)

// version is raised when a stored Environment would mean something else to this code.
const version = 1

// Environment is the recipe for a project's sandboxes. It holds no secret.
type Environment struct {
	Version int `json:"version"`
	// ID changes whenever the results of tests might.
	ID      string `json:"id"`
	Backend string `json:"backend"`
	// Image is the digest that the run is pinned to, and ImageName what it was called. Docker only.
	Image     string `json:"image,omitempty"`
	ImageName string `json:"image_name,omitempty"`
	// Tools are the runtimes that a sandbox reported, such as "Python 3.11.7".
	Tools   []string        `json:"tools,omitempty"`
	Mounts  []sandbox.Mount `json:"mounts,omitempty"`
	Aliases []string        `json:"aliases,omitempty"`
	Path    []string        `json:"path,omitempty"`
	Env     []string        `json:"env,omitempty"`
	Limits  sandbox.Limits  `json:"limits"`
	// Packages are the folders of installed packages in the workspace. Each sandbox gets a copy of them that it may
	// write to, from among those kept in CopiesDir.
	Packages  []sandbox.Mount `json:"packages,omitempty"`
	CopiesDir string          `json:"copies_dir,omitempty"`
	// Build is the user's own command, which Env runs before each test run in place of the detected builds.
	Build string `json:"build,omitempty"`
	// Generated are the paths that set-up and the builds added to the workspace. Start copies them from GeneratedDir.
	Generated    []string `json:"generated,omitempty"`
	GeneratedDir string   `json:"generated_dir,omitempty"`
	// BuiltFrom is the file that lists the contents which set-up has built, if a build tool goes by the times of files.
	BuiltFrom string `json:"built_from,omitempty"`
	// SetupFailure says why a detected step of set-up, or a build of the base, failed, with its last output. It is empty if none did.
	SetupFailure string `json:"setup_failure,omitempty"`
	// Secrets name the variables that Start takes from its own process.
	Secrets []string `json:"secrets,omitempty"`
	// Warm is how many sandboxes a run keeps started ahead of need.
	Warm int `json:"warm,omitempty"`
	// Gateway is set for an outside agent's sandbox alone.
	Gateway *sandbox.Gateway `json:"-"`

	// probed holds the output of each language's probe. It is known, and matters, only within Prepare.
	probed map[string]string
}

// Start starts a sandbox on the working folder dir, which must belong to User.
func (e Environment) Start(ctx context.Context, dir string, owner sandbox.Owner) (sandbox.Sandbox, error) {
	if e.Version != version {
		return nil, fault.New("this run's environment has format %d, and this hydra reads format %d", e.Version, version).
			Remedy("resume it with the hydra that started it, or start a new run")
	}
	built, err := unchangedSince(e.BuiltFrom, dir)
	if err == nil {
		err = cmp.Or(e.restore(dir), built.backdate(dir))
	}
	if err != nil {
		return nil, err
	}
	secrets, err := secretEnv(e.Secrets)
	if err != nil {
		return nil, err
	}
	spec := e.spec(dir, owner)
	spec.Env = slices.Concat(spec.Env, secrets)
	box, err := e.start(ctx, spec)
	if err != nil || len(secrets) == 0 {
		return box, err
	}
	return redactingSandbox{box, secret.Redactor(os.Getenv, e.Secrets...)}, nil
}

func (e Environment) spec(dir string, owner sandbox.Owner) sandbox.Spec {
	return sandbox.Spec{
		Dir: dir, Owner: owner, Image: e.Image, Limits: e.Limits,
		Mounts: e.Mounts, Aliases: e.Aliases, Path: e.Path, Env: e.Env, Gateway: e.Gateway,
	}
}

// start starts a sandbox that has the installed packages too.
func (e Environment) start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if len(e.Packages) == 0 {
		return e.startBackend(ctx, spec)
	}
	mounts, lock, err := e.borrowPackages()
	if err != nil {
		return nil, err
	}
	spec.Mounts = slices.Concat(mounts, spec.Mounts)
	box, err := e.startBackend(ctx, spec)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return borrower{box, lock}, nil
}

func (e Environment) startBackend(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if e.Backend == sandbox.BackendBubblewrap {
		bubblewrap, err := sandbox.NewBubblewrap()
		if err != nil {
			return nil, err
		}
		return bubblewrap.Start(ctx, spec)
	}
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return nil, err
	}
	defer docker.Close()
	return docker.Start(ctx, spec)
}

// User returns the host ids that must own a working folder.
func (Environment) User() (uid, gid int) { return sandbox.HostUser() }

// Layer returns the workspace-relative paths that Start provides. They belong in no snapshot and no patch.
func (e Environment) Layer() []string { return append(e.mounted(), e.Generated...) }

func (e Environment) mounted() []string {
	var paths []string
	for _, mount := range slices.Concat(e.Packages, e.Mounts) {
		if name, ok := strings.CutPrefix(mount.Target, sandbox.Workspace+"/"); ok && mount.Source != "" {
			paths = append(paths, name)
		}
	}
	return paths
}

// Describe says in one line where commands will run.
func (e Environment) Describe() string {
	parts := []string{"bubblewrap with this machine's tools"}
	if e.Backend == sandbox.BackendDocker {
		digest := strings.TrimPrefix(e.Image, "sha256:")
		parts[0] = fmt.Sprintf("Docker image %s (%.12s)", e.ImageName, digest)
	}
	parts = append(parts, e.Tools...)
	if layer := e.mounted(); len(layer) > 3 {
		parts = append(parts, fmt.Sprintf("%s and %d more", strings.Join(layer[:2], ", "), len(layer)-2))
	} else {
		parts = append(parts, layer...)
	}
	return strings.Join(parts, ", ")
}

// digest names any JSON-encodable values by their content.
func digest(values ...any) string {
	text, _ := json.Marshal(values) // callers pass only strings, numbers and structures of them
	return fmt.Sprintf("%x", sha256.Sum256(text))[:24]
}
