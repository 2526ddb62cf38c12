// Package github reads issues and opens pull requests, on github.com or an Enterprise server.
package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/google/go-github/v84/github"

	"hydranet/internal/fault"
)

// ErrUnavailable marks a failure that may pass by itself, or once a token is set.
var ErrUnavailable = errors.New("GitHub is not available")

// maxWait is the longest rate limit that is sat out.
const maxWait = time.Minute

// Repo is a repository on a host.
type Repo struct {
	Host  string `json:"host"`
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

func (r Repo) String() string { return r.Owner + "/" + r.Name }

// Token is the user's token, if one is set.
func Token(getenv func(string) string) string {
	return strings.TrimSpace(cmp.Or(getenv("GH_TOKEN"), getenv("GITHUB_TOKEN")))
}

// connect sends the token only to github.com or to GITHUB_API_URL, never to a host that a mere link names.
func connect(host string, getenv func(string) string) (*api.Client, error) {
	client := api.NewClient(&http.Client{Timeout: time.Minute})
	client.DisableRateLimitCheck = true // call does the waiting
	if configured := getenv("GITHUB_API_URL"); configured != "" {
		base, err := url.Parse(strings.TrimSuffix(configured, "/") + "/")
		if err != nil || base.Host == "" {
			return nil, fault.New("GITHUB_API_URL is not a URL").Remedy("set it to the API's root, such as https://HOST/api/v3")
		}
		client.BaseURL = base
	} else if host != "github.com" && host != "www.github.com" {
		return nil, fault.New("%s is not github.com", host).Remedy("for a GitHub Enterprise server, set GITHUB_API_URL=https://%s/api/v3", host)
	}
	if token := Token(getenv); token != "" {
		client = client.WithAuthToken(token)
	}
	return client, nil
}

// call makes a request, sits out short rate limits, and explains a failure. It repeats nothing
// else: a request that failed on the way may have taken effect.
func call(ctx context.Context, what string, request func() error) error {
	for tries := 1; ; tries++ {
		err := request()
		wait, limited := rateLimit(err)
		var refused *api.ErrorResponse
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case limited && wait <= maxWait && tries < 4:
			select {
			case <-ctx.Done():
			case <-time.After(wait):
			}
		case limited:
			return fault.New("%w to %s: its rate limit is used up for another %s", ErrUnavailable, what, wait.Round(time.Second)).Remedy("wait until then; with GITHUB_TOKEN set, the limit is higher")
		case !errors.As(err, &refused) || refused.Response.StatusCode >= 500:
			return fault.New("%w to %s: %w", ErrUnavailable, what, err).Remedy("check the network, and try again")
		case refused.Response.StatusCode == http.StatusUnprocessableEntity:
			return fault.New("GitHub refuses to %s: %w", what, err).Remedy("do it by hand")
		default:
			return fault.New("GitHub refuses to %s: %d %s", what, refused.Response.StatusCode, refused.Message).Remedy("check the address, and that GITHUB_TOKEN is valid and has access to the repository")
		}
	}
}

func rateLimit(err error) (wait time.Duration, limited bool) {
	var primary *api.RateLimitError
	var secondary *api.AbuseRateLimitError
	var other *api.ErrorResponse
	switch {
	case errors.As(err, &primary):
		return time.Until(primary.Rate.Reset.Time) + time.Second, true
	case errors.As(err, &secondary) && secondary.RetryAfter != nil:
		return *secondary.RetryAfter, true
	case errors.As(err, &other):
		if wait, err := time.ParseDuration(other.Response.Header.Get("Retry-After") + "s"); err == nil {
			return wait, true
		}
		return maxWait, other.Response.StatusCode == http.StatusTooManyRequests
	default:
		return maxWait, secondary != nil
	}
}
