package model

import (
	"context"
	"net/http"
)

// VRAM is the video memory that a model takes now. Only Ollama tells it; it is zero for any other, and for one that is not loaded.
func VRAM(ctx context.Context, name string, getenv func(string) string) int64 {
	e, err := resolve(name, getenv)
	if err != nil || e.provider != "ollama" {
		return 0
	}
	var loaded struct {
		Models []struct {
			Name string `json:"name"`
			VRAM int64  `json:"size_vram"`
		} `json:"models"`
	}
	server := &ollama{endpoint: e, http: newHTTPClient(e, defaultPatience)}
	_ = server.call(ctx, http.MethodGet, "api/ps", nil, &loaded) // a server that is down has nothing loaded
	for _, m := range loaded.Models {
		if m.Name == e.model || m.Name == e.model+":latest" {
			return m.VRAM
		}
	}
	return 0
}
