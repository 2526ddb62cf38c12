package api

import (
	"net/http"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// A browser cannot set a WebSocket's headers, and a URL ends up in logs. So it offers its token as a second subprotocol.
const (
	subprotocol       = "hydra.v1"
	bearerSubprotocol = "bearer."
)

// Session is a lasting token, with what it allows.
type Session struct {
	Token   string    `json:"token"`
	Role    Role      `json:"role"`
	Expires time.Time `json:"expires"`
}

func unauthorized(cause string) error {
	return refusal{http.StatusUnauthorized, fault.New("%s", cause).Remedy("`hydra dashboard` opens a signed-in page, and `hydra dashboard-token` makes a bearer token")}
}

// bearer never looks at a cookie: a browser would send that to every other port of this host too.
func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for offered := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if token, is := strings.CutPrefix(strings.TrimSpace(offered), bearerSubprotocol); is {
			return token
		}
	}
	return ""
}

func (s *server) admit(r *http.Request, route route) (*request, error) {
	token := bearer(r)
	if token == "" {
		return nil, unauthorized("the request has no token")
	}
	grant, err := s.tokens.check(token)
	switch {
	case err != nil:
		return nil, err
	case grant.ticket != "" && !route.tickets:
		return nil, unauthorized("the token of a sign-in link is good only for signing in")
	case route.preview && !s.offersSandboxes():
		return nil, noRoute(r)
	case !grant.Role.includes(route.role):
		return nil, refusal{http.StatusForbidden, fault.New("the role %s may not do this", grant.Role).Remedy("use a token from `hydra dashboard-token --role %s`", route.role)}
	}
	return &request{r, token, grant}, nil
}

func (s *server) openSession(r *request, _ nothing) (Session, error) {
	if r.grant.ticket == "" {
		return Session{r.token, r.grant.Role, r.grant.Expires}, nil
	}
	if first, err := s.tokens.spend(r.grant.ticket); err != nil {
		return Session{}, err
	} else if !first {
		return Session{}, unauthorized("this sign-in link has been used already")
	}
	return s.tokens.Session(r.grant.Role, r.grant.Name, DefaultLife)
}
