package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichHostsAndOriginsAreAnswered(t *testing.T) {
	for _, c := range []struct {
		listen, hosts, host, origin string
		answered                    bool
	}{
		{"127.0.0.1:80", "", "127.0.0.1:80", "http://127.0.0.1:80", true},
		{"127.0.0.1:80", "", "LocalHost:8000", "", true},
		{"127.0.0.1:80", "", "[::1]:80", "", true},
		{"127.0.0.1:80", "", "192.0.2.1:80", "", false},
		{"127.0.0.1:80", "", "localhost.example", "", false},
		{"127.0.0.1:80", "", "", "", false},
		{"127.0.0.1:80", "", "localhost:80", "null", false},
		{"127.0.0.1:80", "", "localhost:80", "http://localhost:81", false},
		{"127.0.0.1:80", "a.example, Proxy.example:443", "proxy.example", "https://proxy.example", true},
		{"[::]:80", "", "192.0.2.1:80", "http://192.0.2.1:80", true},
		{"[::]:80", "", "rebound.example", "http://rebound.example", false},
	} {
		err := newGate(c.listen, c.hosts).check(&http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}}})
		require.Equal(t, c.answered, err == nil, "%+v: %v", c, err)
	}
}
