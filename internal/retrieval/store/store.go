// Package store keeps what retrieval has learnt, so that no file is parsed twice.
// Everything in it is keyed by content and can be made again.
package store

import "context"

// Store is safe for concurrent use, also by several processes. A write is all or nothing.
type Store interface {
	// Documents returns those of the keys that are stored.
	Documents(ctx context.Context, keys []string) (map[string][]byte, error)
	// PutDocuments stores any bytes, replacing what a key held.
	PutDocuments(ctx context.Context, documents map[string][]byte) error
	Close() error
}
