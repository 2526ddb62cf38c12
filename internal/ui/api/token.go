package api

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// Role says what a token allows. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
)

var roles = []Role{Viewer, Operator, Admin}

func (r Role) includes(least Role) bool { return slices.Index(roles, r) >= slices.Index(roles, least) }

const (
	tokenVersion = 1
	keySize      = 32
	// TicketLife is how long a sign-in link waits to be opened.
	TicketLife = 10 * time.Minute
	// DefaultLife is that of a token for which none is asked, and of a signed-in page.
	DefaultLife = 24 * time.Hour
)

// Grant is what a token says.
type Grant struct {
	Role Role
	// Name is who a run's history says that the holder's signals came from.
	Name    string
	Expires time.Time
	// ticket is the id of a token that is good for one sign-in and nothing else.
	ticket string
}

type claims struct {
	jwt.RegisteredClaims
	Version int  `json:"v"`
	Role    Role `json:"role"`
}

// Tokens makes and checks the tokens of one home. They are signed, not stored, so they outlive a server.
type Tokens struct{ dir string }

// TokensOf returns a home's tokens.
func TokensOf(home *store.Home) Tokens { return Tokens{filepath.Join(home.Dir, "access")} }

func (t Tokens) keyPath() string { return filepath.Join(t.dir, "key.v1") }

// key is read for every use, so that a running server follows Revoke at once.
func (t Tokens) key() ([]byte, error) {
	key, err := os.ReadFile(t.keyPath())
	if errors.Is(err, fs.ErrNotExist) {
		fresh := make([]byte, keySize)
		_, _ = rand.Read(fresh)
		if _, err = disk.Create(t.keyPath(), fresh); err == nil {
			key, err = os.ReadFile(t.keyPath())
		}
	}
	if err == nil && len(key) != keySize {
		return nil, fault.New("%s is damaged", t.keyPath()).Remedy("`hydra dashboard-token --revoke-all` replaces it")
	}
	return key, err
}

// Revoke ends every token that has been made.
func (t Tokens) Revoke() error { return os.RemoveAll(t.dir) }

// Make returns a token.
func (t Tokens) Make(g Grant) (string, error) {
	if !slices.Contains(roles, g.Role) {
		return "", fault.New("there is no role %q", g.Role).Remedy("choose viewer, operator or admin")
	}
	if len(g.Name) > 100 {
		return "", fault.New("the name has %d bytes", len(g.Name)).Remedy("shorten it to 100")
	}
	key, err := t.key()
	if err != nil {
		return "", err
	}
	registered := jwt.RegisteredClaims{Subject: g.Name, ExpiresAt: jwt.NewNumericDate(g.Expires), ID: g.ticket}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{registered, tokenVersion, g.Role}).SignedString(key)
}

// Session returns a lasting token.
func (t Tokens) Session(role Role, name string, life time.Duration) (Session, error) {
	grant := Grant{Role: role, Name: name, Expires: time.Now().Add(life).UTC().Truncate(time.Second)}
	token, err := t.Make(grant)
	return Session{token, role, grant.Expires}, err
}

func (t Tokens) check(token string) (Grant, error) {
	key, err := t.key()
	if err != nil {
		return Grant{}, err
	}
	var c claims
	_, err = jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return key, nil }, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired) && !errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return Grant{}, unauthorized("the token has expired")
	case err != nil || c.Version != tokenVersion || c.ExpiresAt == nil || !slices.Contains(roles, c.Role):
		return Grant{}, unauthorized("the token is not one of this server's, or has been revoked")
	}
	return Grant{Role: c.Role, Name: c.Subject, Expires: c.ExpiresAt.UTC(), ticket: c.ID}, nil
}

// spend reports whether this is a ticket's first use. The record is on disk, so a restart gives no second one.
func (t Tokens) spend(ticket string) (bool, error) {
	dir := filepath.Join(t.dir, "spent.v1")
	spent, _ := os.ReadDir(dir)
	for _, entry := range spent {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*TicketLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return disk.Create(filepath.Join(dir, ticket), nil)
}
