package api

import (
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// pageHandler serves the dashboard's own files. They are the same for everyone and hold no data, so they need no token.
func pageHandler(files fs.FS) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		switch info, err := fs.Stat(files, name); {
		case err == nil && !info.IsDir():
			if path.Dir(name) == "assets" { // named by their content
				w.Header().Set("Cache-Control", "max-age=31536000, immutable")
			}
		case path.Ext(name) != "":
			http.NotFound(w, r)
			return
		default:
			name = "index.html" // the page has routes of its own
		}
		http.ServeFileFS(w, r, files, name)
	})
}
