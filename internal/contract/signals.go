package contract

import (
	"crypto/ed25519"
	"encoding/json"
)

// The signals, named after the commands that send them.
const (
	SignalPause    = "pause"
	SignalResume   = "resume"
	SignalAbort    = "abort"
	SignalApprove  = "approve"
	SignalReject   = "reject"
	SignalOverride = "override"
)

// Signals lists them all.
var Signals = []string{SignalPause, SignalResume, SignalAbort, SignalApprove, SignalReject, SignalOverride}

// MaxSignalText bounds a signal's text, which every later prompt and history segment carries.
const MaxSignalText = 8000

// Signal is the payload of every signal.
type Signal struct {
	// ID makes a repeat harmless.
	ID     string `json:"id,omitempty"`
	Sender string `json:"sender,omitempty"`
	Text   string `json:"text,omitempty"`
	// Commit binds an approval or a rejection to what was shown.
	Commit    string `json:"commit,omitempty"`
	Signature []byte `json:"signature,omitempty"`
}

// Signed returns s with a signature that holds only for this run and this signal name.
func (s Signal) Signed(key ed25519.PrivateKey, run, name string) Signal {
	s.Signature = ed25519.Sign(key, s.statement(run, name))
	return s
}

// SignedBy reports whether the holder of the key's private half sent s.
func (s Signal) SignedBy(key []byte, run, name string) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, s.statement(run, name), s.Signature)
}

func (s Signal) statement(run, name string) []byte {
	statement, _ := json.Marshal([]string{run, name, s.ID, s.Sender, s.Text, s.Commit})
	return statement
}
