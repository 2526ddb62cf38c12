package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3"

	"hydranet/internal/fault"
)

// Embedder turns texts into vectors, on Ollama or an OpenAI-compatible server.
type Embedder struct {
	endpoint endpoint
	request  func(ctx context.Context, texts []string) ([][]float32, error)
}

// OpenEmbedder returns an embedder for ollama/NAME or openai/NAME. It makes no request.
func OpenEmbedder(name string, getenv func(string) string) (*Embedder, error) {
	e, err := resolve(name, getenv)
	if e.provider != "ollama" && e.provider != "openai" || e.model == "" {
		return nil, &Error{Kind: Rejected, Cause: fmt.Sprintf("%q names no embedding model", name), Remedy: "name it as ollama/NAME or openai/NAME, such as ollama/nomic-embed-text"}
	}
	if err != nil {
		return nil, err
	}
	client := newHTTPClient(e, defaultPatience)
	if e.provider == "ollama" {
		return &Embedder{e, (&ollama{endpoint: e, http: client}).embed}, nil
	}
	e.modelRemedy = fault.Advise("check the embedding model's name, and %s if it is set", e.urlVar)
	service := openai.NewEmbeddingService(openAIOptions(e, client)...)
	return &Embedder{e, func(ctx context.Context, texts []string) ([][]float32, error) {
		reply, err := service.New(ctx, openai.EmbeddingNewParams{Model: e.model, Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts}})
		if err != nil {
			return nil, err
		}
		vectors := make([][]float32, len(reply.Data))
		for _, item := range reply.Data {
			if item.Index < 0 || int(item.Index) >= len(vectors) {
				break // Embed reports the gap
			}
			for _, value := range item.Embedding {
				vectors[item.Index] = append(vectors[item.Index], float32(value))
			}
		}
		return vectors, nil
	}}, nil
}

// Name is the model's name, with its provider.
func (e *Embedder) Name() string { return e.endpoint.name() }

// Embed returns one vector for each text, all of one length. It retries as Complete does.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	p := defaultPatience
	p.restart = 0 // a search goes on without its vectors
	vectors, err := retry(ctx, e.endpoint, p, func() ([][]float32, error) { return e.request(ctx, texts) })
	if err != nil {
		return nil, err
	}
	sound := len(vectors) == len(texts)
	for _, vector := range vectors {
		sound = sound && len(vector) > 0 && len(vector) == len(vectors[0])
	}
	if !sound {
		return nil, &Error{Kind: Rejected, Cause: e.endpoint.String() + " did not return one vector for each text", Remedy: fault.Advise("check that %s is an embedding model", e.Name())}
	}
	return vectors, nil
}

func (o *ollama) embed(ctx context.Context, texts []string) ([][]float32, error) {
	var reply struct {
		Embeddings [][]float32 `json:"embeddings"`
	}
	err := o.call(ctx, http.MethodPost, "api/embed", map[string]any{"model": o.model, "input": texts, "truncate": true}, &reply)
	return reply.Embeddings, err
}

// RefusesText is true of an error of Embed that lies in a text, such as its length, and not in the service.
func (*Embedder) RefusesText(err error) bool {
	refusal, _ := errors.AsType[*Error](err)
	return refusal != nil && (refusal.Kind == Overflow || refusal.Status == http.StatusBadRequest)
}
