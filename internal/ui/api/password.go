package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// passwordUser is the one name that BehindPassword knows.
const passwordUser = "hydra"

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
