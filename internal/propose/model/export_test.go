package model

import "time"

// OpenImpatient is Open without the pauses between attempts, and with the given limit on silence.
func OpenImpatient(name string, getenv func(string) string, idle time.Duration) (Client, error) {
	p := defaultPatience
	p.backoff, p.restart, p.idle, p.localFirstByte = time.Millisecond, 20*time.Millisecond, idle, idle
	return open(name, getenv, p)
}

// HostedInfo is what Check would say of a model whose server states nothing. It makes no request.
func HostedInfo(name string, getenv func(string) string) (Info, error) {
	e, err := resolve(name, getenv)
	if err != nil {
		return Info{}, err
	}
	return e.hostedInfo(0, 0), nil
}

var OllamaAddress = ollamaAddress
