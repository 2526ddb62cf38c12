package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"hydranet/internal/fault"
)

// passwordUser is the one name that BehindPassword knows.
const passwordUser = "hydra"

const minPassword = 12

// ServeBehindPassword serves BehindPassword at an address until ctx ends.
func ServeBehindPassword(ctx context.Context, listen, target, password string) error {
	behind, err := url.Parse(target)
	if len(password) < minPassword {
		return fault.New("HYDRA_UI_PASSWORD has fewer than %d characters", minPassword).Remedy("set it in .env, for example to the output of openssl rand -hex 24")
	} else if err != nil || behind.Host == "" {
		return fault.New("%s is no URL", target).Remedy("give one such as http://127.0.0.1:8080")
	}
	server := &http.Server{Addr: listen, Handler: BehindPassword(behind, password), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fault.With(err, "name another address to listen on")
	}
	return nil
}

// BehindPassword puts HTTP's basic authentication in front of a server that has no login, such as Temporal's UI.
func BehindPassword(server *url.URL, password string) http.Handler {
	wanted := sha256.Sum256([]byte(passwordUser + ":" + password))
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		r.Out.Host = r.In.Host
		r.Out.Header.Del("Authorization")
	}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		if got := sha256.Sum256([]byte(user + ":" + given)); subtle.ConstantTimeCompare(got[:], wanted[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="hydra", charset="UTF-8"`)
			http.Error(w, "this page needs a password\n  sign in as "+passwordUser+", with the value of HYDRA_UI_PASSWORD", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	})
}
