package external

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"hydranet/internal/contract"
	"hydranet/internal/propose/proxy"
)

// Launch is how a process of an agent was started.
type Launch struct {
	Tree  string `json:"tree"`
	State string `json:"state,omitempty"`
	// Task is all that an agent with no session must know. Message, if set, is for one that resumes State.
	Task    string `json:"task"`
	Message string `json:"message,omitempty"`
}

// Exchange is one model call of a process, with the tree that it was made at.
type Exchange struct {
	Earlier contract.Ref `json:"earlier,omitempty"`
	Shape   string       `json:"shape"`
	Tree    string       `json:"tree"`
	Reply   proxy.Reply  `json:"reply"`
}

// ShapeOf tells the calls of one process apart, and is the same when a command's output differs in a replay.
func ShapeOf(request proxy.Request) string {
	return fmt.Sprint(request.Protocol, " ", len(request.Conversation()))
}

// Records keeps launches, requests and exchanges in a run's store. Each request repeats the last, so they are compressed.
type Records struct {
	Run interface {
		Get(contract.Ref) ([]byte, error)
		Put([]byte) (contract.Ref, error)
	}
}

// Neither can fail with these options.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(512<<20))
		return decoder
	})
)

// Put stores a value.
func (r Records) Put(value any) (contract.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return r.Run.Put(packer().EncodeAll(data, nil))
}

// Get reads one.
func (r Records) Get(ref contract.Ref, into any) error {
	data, err := r.Run.Get(ref)
	if err == nil {
		data, err = unpacker().DecodeAll(data, nil)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// exchanges returns the chain that ends at ref, oldest first.
func (r Records) exchanges(ref contract.Ref) (all []Exchange, err error) {
	for ref != "" {
		var exchange Exchange
		if err := r.Get(ref, &exchange); err != nil {
			return nil, err
		}
		all, ref = append(all, exchange), exchange.Earlier
	}
	slices.Reverse(all)
	return all, nil
}
