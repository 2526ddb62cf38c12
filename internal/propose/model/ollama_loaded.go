package model

import (
	"context"
	"net/http"
	"time"
)

// loadedModel is a model in an Ollama server's memory.
type loadedModel struct {
	Name   string `json:"name"`
	VRAM   int64  `json:"size_vram"`
	Window int    `json:"context_length"`
}

// loaded is zero if the model is not in memory.
func (o *ollama) loaded(ctx context.Context) loadedModel {
	var running struct {
		Models []loadedModel `json:"models"`
	}
	_ = o.call(ctx, http.MethodGet, "api/ps", nil, &running) // a server that is down has nothing loaded
	for _, m := range running.Models {
		if m.Name == o.model || m.Name == o.model+":latest" {
			return m
		}
	}
	return loadedModel{}
}

// ollamaFor returns nil for a model that does not run on an Ollama server of the user's.
func ollamaFor(name string, getenv func(string) string) *ollama {
	e, err := resolve(name, getenv)
	if err != nil || e.provider != "ollama" || e.inOllamasCloud() {
		return nil
	}
	return &ollama{endpoint: e, http: newHTTPClient(e, defaultPatience)}
}

// VRAM is the video memory that a model takes now. Only Ollama tells it; it is zero for any other, and for one that is not loaded.
func VRAM(ctx context.Context, name string, getenv func(string) string) int64 {
	if server := ollamaFor(name, getenv); server != nil {
		return server.loaded(ctx).VRAM
	}
	return 0
}

// Load has Ollama load a model, which is the only way to learn the window that the server chooses for it.
// It spends no token, and leaves any failure to the Check or the call that follows.
func Load(ctx context.Context, name string, getenv func(string) string) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if server := ollamaFor(name, getenv); server != nil && server.loaded(ctx).Name == "" {
		_ = server.call(ctx, http.MethodPost, "api/generate", map[string]any{"model": server.model, "stream": false}, &struct{}{})
	}
}
