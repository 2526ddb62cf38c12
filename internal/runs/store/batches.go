package store

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/disk"
)

// BatchReport is the file that a batch's folder gets when the batch ends.
const BatchReport = "report.json"

// BatchesEndedBefore returns their ids, with the names that an interrupted RemoveBatch has left.
func (h *Home) BatchesEndedBefore(cutoff time.Time) (ids []string) {
	dir := filepath.Join(h.Dir, string(BatchNames))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		report, err := os.Stat(filepath.Join(dir, entry.Name(), BatchReport))
		if strings.HasPrefix(entry.Name(), removedPrefix) || err == nil && report.ModTime().Before(cutoff) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// RemoveBatch deletes a batch's folder, and none of its runs. It loses its name first: without its report it would look open.
func (h *Home) RemoveBatch(id string) error {
	dir := filepath.Join(h.Dir, string(BatchNames))
	if err := h.drop(BatchNames, id); err != nil {
		return err
	}
	doomed := filepath.Join(dir, removedPrefix+NewRunID())
	if err := os.Rename(filepath.Join(dir, id), doomed); err != nil {
		return err
	}
	return disk.RemoveAll(doomed)
}
