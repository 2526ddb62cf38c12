// Package web holds the built dashboard, so that `go install` needs no Node. `make web` rebuilds it.
package web

import (
	"embed"
	"io/fs"
)

//go:embed dist
var built embed.FS

// Files returns index.html and what it loads.
func Files() fs.FS {
	files, _ := fs.Sub(built, "dist")
	return files
}
