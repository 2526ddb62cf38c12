package model

import "time"

// OpenImpatient is Open without the pauses between attempts, and with the given limit on silence.
func OpenImpatient(name string, getenv func(string) string, idle time.Duration) (Client, error) {
	p := defaultPatience
	p.backoff, p.idle, p.localFirstByte = time.Millisecond, idle, idle
	return open(name, getenv, p)
}

var OllamaAddress = ollamaAddress
