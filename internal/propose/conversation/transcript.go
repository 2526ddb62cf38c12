package conversation

import (
	"slices"
	"sync"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

// link is one turn of a stored conversation, so a turn costs its own size and not the whole exchange's.
type link struct {
	Earlier  contract.Ref    `json:"earlier,omitempty"`
	Messages []model.Message `json:"messages"`
}

// Exchange is a whole conversation in the form in which Transcripts stores one.
func Exchange(messages []model.Message) any { return link{Messages: messages} }

// Transcripts keeps a run's conversations in its store.
type Transcripts struct {
	Run interface {
		GetJSON(ref contract.Ref, into any) error
		PutJSON(value any) (contract.Ref, error)
	}
	// latest holds the end of each conversation, which is what the next turn asks for.
	latest sync.Map
}

// Load returns the conversation that ends at ref.
func (t *Transcripts) Load(ref contract.Ref) ([]model.Message, error) {
	if messages, cached := t.latest.LoadAndDelete(ref); cached {
		return messages.([]model.Message), nil
	}
	var turns [][]model.Message
	for ref != "" {
		var l link
		if err := t.Run.GetJSON(ref, &l); err != nil {
			return nil, err
		}
		turns, ref = append(turns, l.Messages), l.Earlier
	}
	slices.Reverse(turns)
	return slices.Concat(turns...), nil
}

// Save stores a conversation whose first known messages are the one that ends at earlier.
func (t *Transcripts) Save(earlier contract.Ref, known int, messages []model.Message) (contract.Ref, error) {
	ref, err := t.Run.PutJSON(link{earlier, messages[known:]})
	if err == nil {
		t.latest.Store(ref, messages)
	}
	return ref, err
}
