package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// SandboxesVariable overrides the stored preview switch.
const SandboxesVariable = "HYDRA_SANDBOXES"

// preferences are the server's settings that an admin changes in the dashboard.
type preferences struct {
	Version         int  `json:"version"`
	EnableSandboxes bool `json:"enableSandboxes"`
}

func (h *Home) preferencesPath() string { return filepath.Join(h.Dir, "settings.json") }

// Sandboxes says whether the server offers app sandboxes, and whether the variable decided that. After an error it does not.
func (h *Home) Sandboxes(getenv func(string) string) (enabled, overridden bool, err error) {
	switch given := strings.ToLower(strings.TrimSpace(getenv(SandboxesVariable))); given {
	case "":
	case "1", "true", "on", "yes":
		return true, true, nil
	case "0", "false", "off", "no":
		return false, true, nil
	default:
		return false, true, fault.New("%s cannot be %q", SandboxesVariable, given).Remedy("use 1 or 0, or unset it")
	}
	var stored preferences
	if err = ReadVersioned(h.preferencesPath(), &stored); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return stored.EnableSandboxes && err == nil, false, err
}

// EnableSandboxes stores the switch.
func (h *Home) EnableSandboxes(enabled bool) error {
	return disk.WriteJSON(h.preferencesPath(), preferences{version, enabled})
}
