package store

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/disk"
)

// appPrefix begins the id of an app sandbox. Its folder is laid out as a run's, but kept apart from the runs.
const appPrefix = "app-"

// IsApp tells an app sandbox from a run.
func (r Run) IsApp() bool { return strings.HasPrefix(r.ID, appPrefix) }

// NewApp makes the folder of a new app sandbox.
func (h *Home) NewApp() (Run, error) {
	app := h.Run(appPrefix + hex.EncodeToString(random(4)))
	return app, os.MkdirAll(app.Dir, 0o700)
}

// Apps is Runs for the app sandboxes.
func (h *Home) Apps() (apps, unfinished []Run, err error) { return h.list("apps") }

// FindApp is Find for the app sandboxes.
func (h *Home) FindApp(name string) (Run, error) {
	return h.find("apps", Kind{"app sandbox", "app sandboxes", "hydra app ls"}, name)
}

// ScreenshotPath is where a validated app's picture is put.
func (r Run) ScreenshotPath() string { return filepath.Join(r.Dir, "screenshot.png") }

func (h *Home) linkSaltPath() string { return filepath.Join(h.Dir, "link-salt") }

// LinkKey is what the tokens in apps' links are derived from. It is read for every use, so that a running app follows RevokeLinks.
func (h *Home) LinkKey() []byte {
	salt, err := os.ReadFile(h.linkSaltPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		salt = random(16) // no link opens, rather than a revoked one
	}
	return slices.Concat(h.Key, salt)
}

// RevokeLinks ends every link to an app.
func (h *Home) RevokeLinks() error { return disk.Write(h.linkSaltPath(), random(16)) }
