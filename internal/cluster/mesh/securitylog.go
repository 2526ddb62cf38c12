package mesh

import (
	"encoding/json"
	"log/slog"
	"os"
	"sync"
	"time"
)

// maxSecurityLog is the size at which the log moves to a ".1" file, so that a stranger cannot fill the disk.
const maxSecurityLog = 16 << 20

// The reasons for a refusal.
const (
	noCertificate       = "no_certificate"
	strangerCertificate = "unknown_certificate"
	wrongJoinToken      = "wrong_join_token"
	wrongToken          = "wrong_token"
	expiredCertificate  = "expired_certificate"
	revokedNode         = "revoked_node"
	notAllowed          = "not_allowed"
	failedHandshake     = "failed_handshake"
)

// refusal is a caller that is turned away. Its text is for the caller.
type refusal struct{ reason, text string }

func (r refusal) Error() string { return r.text }

// securityEvent is a line of a security log.
type securityEvent struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Peer    string    `json:"peer"`
	Caller  string    `json:"caller,omitempty"`
	Method  string    `json:"method,omitempty"`
}

// securityLog records every refusal of one port, in a file and in the process's own log.
type securityLog struct {
	path   string
	logger *slog.Logger
	// count, if set, hears of each reason.
	count func(reason string)
	mu    sync.Mutex
}

func (l *securityLog) record(event securityEvent) {
	event.Version, event.Time, event.Type, event.Method = format, time.Now().UTC(), "SECURITY_REFUSAL", event.Method[:min(len(event.Method), 200)]
	l.logger.Warn("security: refused", "reason", event.Reason, "peer", event.Peer, "caller", event.Caller, "method", event.Method)
	if l.count != nil {
		l.count(event.Reason)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := os.Stat(l.path); err == nil && info.Size() > maxSecurityLog {
		_ = os.Rename(l.path, l.path+".1")
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer file.Close()
		err = json.NewEncoder(file).Encode(event)
	}
	if err != nil {
		l.logger.Error("cannot write the security log", "error", err)
	}
}
