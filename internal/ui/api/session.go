package api

import (
	"net/http"
	"strings"
	"time"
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
	return refuse(http.StatusUnauthorized, "%s\n  `hydra dashboard` opens a signed-in page, and `hydra dashboard-token` makes a bearer token", cause)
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
		return nil, refuse(http.StatusForbidden, "the role %s may not do this\n  use a token from `hydra dashboard-token --role %s`", grant.Role, route.role)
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
	lasting := Grant{Role: r.grant.Role, Name: r.grant.Name, Expires: time.Now().Add(DefaultLife).UTC().Truncate(time.Second)}
	token, err := s.tokens.Make(lasting)
	return Session{token, lasting.Role, lasting.Expires}, err
}
