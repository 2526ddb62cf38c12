package mesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/protobuf/proto"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
)

// Remote is a run in the coordinator's store, as a node sees it. Its calls wait for the coordinator until ctx ends.
type Remote struct {
	ctx   context.Context
	store meshv1.StoreServiceClient
	run   string
	// room is how many bytes may be held.
	room int

	publishing, mu sync.Mutex
	// unasked is the key of a step that is known to have no result.
	unasked string
	// held are small writes. They go with the next step's result, before which nothing refers to them.
	held []heldWrite
}

// heldWrite is a blob or a tree.
type heldWrite struct {
	blob []byte
	tree *meshv1.Bundle
}

// maxHeld keeps a step's result, with what goes with it, well within a message.
const maxHeld = 1 << 20

// hold reports whether there is room to keep a write back.
func (r *Remote) hold(w heldWrite) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	all, size := append(r.held, w), 0
	for _, held := range all {
		size += len(held.blob) + proto.Size(held.tree)
	}
	fits := r.room > 0 && size <= r.room
	if fits {
		r.held = all
	}
	return fits
}

// Unasked spares the next Step of a key its round trip.
func (r *Remote) Unasked(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unasked = key
}

var (
	waitForReady = grpc.WaitForReady(true)
	compressed   = grpc.UseCompressor(gzip.Name)
)

func (r *Remote) read(item meshv1.Item, name string) ([]byte, error) {
	stream, err := r.store.Read(r.ctx, &meshv1.ReadRequest{Run: r.run, Item: item, Name: name}, waitForReady, compressed)
	var data []byte
	for err == nil {
		var part *meshv1.ReadResponse
		part, err = stream.Recv()
		data = append(data, part.GetData()...)
	}
	if errors.Is(err, io.EOF) {
		return data, nil
	}
	return nil, fromStatus(err)
}

// Manifest reads the run's manifest.
func (r *Remote) Manifest() (m store.Manifest, err error) {
	data, err := r.read(meshv1.Item_ITEM_MANIFEST, "")
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	return m, err
}

// Diff shows what a tree changes of the base.
func (r *Remote) Diff(tree string) (string, error) {
	data, err := r.read(meshv1.Item_ITEM_DIFF, tree)
	return string(data), err
}

// BaseFile reads a file of the base.
func (r *Remote) BaseFile(name string) ([]byte, error) {
	return r.read(meshv1.Item_ITEM_BASE_FILE, name)
}

// Ancestors is where a sandbox's history comes from.
func (r *Remote) Ancestors() workspace.AncestorSource {
	return workspace.ArchivedAncestors(func() ([]byte, error) { return r.read(meshv1.Item_ITEM_ANCESTORS, "") })
}

// Blob implements store.Upstream.
func (r *Remote) Blob(ref contract.Ref) ([]byte, error) {
	return r.read(meshv1.Item_ITEM_BLOB, string(ref))
}

// Step implements store.Upstream.
func (r *Remote) Step(key string) ([]byte, error) {
	r.mu.Lock()
	unasked := r.unasked == key
	if unasked {
		r.unasked = ""
	}
	r.mu.Unlock()
	if unasked {
		return nil, fs.ErrNotExist
	}
	return r.read(meshv1.Item_ITEM_STEP, key)
}

// PublishBlob implements store.Upstream.
func (r *Remote) PublishBlob(ref contract.Ref, data []byte) error {
	if r.hold(heldWrite{blob: slices.Clone(data)}) {
		return nil
	}
	stream, err := r.store.PublishBlob(r.ctx, waitForReady, compressed)
	if err != nil {
		return fromStatus(err)
	}
	// A failed Send only says that the stream has ended. Why it has comes with the answer.
	if stream.Send(&meshv1.PublishBlobRequest{Run: r.run, Sha256: string(ref)}) == nil {
		_, _ = chunkWriter(func(data []byte) error { return stream.Send(&meshv1.PublishBlobRequest{Data: data}) }).Write(data)
	}
	_, err = stream.CloseAndRecv()
	return fromStatus(err)
}

// PublishStep implements store.Upstream.
func (r *Remote) PublishStep(key string, result []byte) ([]byte, error) {
	r.publishing.Lock()
	defer r.publishing.Unlock()
	r.mu.Lock()
	held := r.held
	r.mu.Unlock()
	request := &meshv1.PublishStepRequest{Run: r.run, Key: key, Result: result}
	for _, w := range held {
		if w.tree != nil {
			request.Trees = append(request.Trees, w.tree)
		} else {
			request.Blobs = append(request.Blobs, w.blob)
		}
	}
	response, err := r.store.PublishStep(r.ctx, request, waitForReady, compressed)
	if err == nil {
		r.mu.Lock()
		r.held = r.held[len(held):]
		r.mu.Unlock()
	}
	return response.GetResult(), fromStatus(err)
}

// FetchTree returns once repo has all of a tree. like is a tree that it has, and the base of the delta.
func (r *Remote) FetchTree(repo *workspace.Repository, tree, like string) error {
	if repo.Has(tree) {
		return nil
	}
	response, err := r.store.FetchBundle(r.ctx, &meshv1.FetchBundleRequest{Run: r.run, Tree: tree, Like: like}, waitForReady)
	if err != nil {
		return fromStatus(err)
	}
	if b := response.GetBundle(); b != nil {
		return repo.Unbundle(bundleOf(b))
	}
	return repo.Receive(tree, like, r.Objects())
}

// Objects is where a repository receives the run's trees from.
func (r *Remote) Objects() workspace.Source {
	return source(func(wants *meshv1.Wants) (func() (*meshv1.Chunk, error), error) {
		stream, err := r.store.FetchObjects(r.ctx, &meshv1.FetchObjectsRequest{Run: r.run, Wants: wants}, waitForReady)
		return func() (*meshv1.Chunk, error) {
			part, err := stream.Recv()
			if part.GetChunk().GetLast() {
				_, _ = stream.Recv() // a stream is freed once its end has been read
			}
			return part.GetChunk(), err
		}, err
	})
}

// PublishTree makes sure that the coordinator has all of a tree before the next step's result. like is a tree that it
// has, and the base of the delta.
func (r *Remote) PublishTree(repo *workspace.Repository, tree, like string) error {
	if b, err := repo.Bundle(tree, like); err == nil && r.hold(heldWrite{tree: bundleMessage(b)}) {
		return nil
	}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stream, err := r.store.PublishObjects(ctx, waitForReady)
	if err != nil {
		return fromStatus(err)
	}
	_ = stream.Send(&meshv1.PublishObjectsRequest{Part: &meshv1.PublishObjectsRequest_Offer{Offer: &meshv1.Offer{Run: r.run, Tree: tree, Like: like}}})
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fromStatus(err)
		}
		err = answer(repo, response.GetWants(), func(chunk *meshv1.Chunk) error {
			return stream.Send(&meshv1.PublishObjectsRequest{Part: &meshv1.PublishObjectsRequest_Chunk{Chunk: chunk}})
		})
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("cannot send the tree %s: %w", tree, fromStatus(err))
		}
	}
}
