package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"hydranet/internal/contract"
)

const (
	// DefaultInterval is the time between two checks of an app that is watched.
	DefaultInterval = 30 * time.Second
	// answerTimeout is how long a running app may take to answer.
	answerTimeout = 30 * time.Second
	// grace is how long a wrong answer or a crash in the log may last, since a starting app can recover from either.
	grace = 10 * time.Second
	poll  = 200 * time.Millisecond
)

// health goes through the stages in order. The first is passed by any command that the sandbox answers.
func (s *Stage) health(ctx context.Context, action string) error {
	patience := s.Settings.App.StartTimeout
	if action == "" || action == "reloaded" {
		patience = min(patience, answerTimeout)
	}
	unready := s.await(ctx, patience, action != "")
	if failed, own := errors.AsType[*stageFailure](unready); unready != nil && (!own || failed.stage != contract.AppHTTP) {
		return unready
	}
	// A dev server finds a broken import only when a page asks for it, and a script's crash shows only in a browser.
	if s.plan.Kind != Electron && action != "" {
		if err := s.visit(ctx); err != nil {
			return cmp.Or(unready, err)
		}
	}
	seen, err := s.observe(ctx)
	if err != nil {
		return err
	}
	line := fatalError(seen.log, s.Settings.App.IgnoreLog)
	switch {
	case unready != nil && line != "":
		return failureAt(contract.AppHTTP, "%s: %s", unready, line)
	case unready != nil:
		return unready
	case seen.exit != "":
		return s.await(ctx, 0, false)
	case line != "":
		return failureAt(contract.AppLogs, "the logs hold a fatal error: %s", line)
	default:
		return nil
	}
}

func (s *Stage) innerURL() string {
	return fmt.Sprintf("http://localhost:%d", s.target.Load().app.Port())
}

func (s *Stage) visit(ctx context.Context) error {
	result, err := s.call(ctx, "visit", s.innerURL())
	if err == nil && result.ExitCode != 0 {
		// Chromium shows no picture of a download or of a page that never ends, and an app may serve either.
		_, err = s.call(ctx, `echo >>"$state/log"`, "browser: the page could not be shown")
	}
	if err == nil && s.proxy != nil && !s.shown {
		s.shown = true
		_, err = s.call(ctx, "show", s.innerURL())
	}
	return err
}

// await waits until the app listens and answers, or shows a window. It gives up early on one that has ended.
func (s *Stage) await(ctx context.Context, patience time.Duration, changed bool) error {
	began := time.Now()
	for deadline := began.Add(patience); ; time.Sleep(poll) {
		seen, err := s.observe(ctx)
		if err != nil {
			return err
		}
		failed, wrong := s.ready(ctx, seen, deadline)
		if failed == nil {
			return nil
		}
		line := fatalError(seen.log, s.Settings.App.IgnoreLog)
		if soon := time.Now().Add(grace); (wrong || line != "") && soon.Before(deadline) {
			deadline = soon
		}
		switch {
		case seen.exit == "137":
			failed.what += ": the app was killed, perhaps for lack of memory"
		case seen.exit != "":
			failed.what += ": the app exited with code " + seen.exit
		case changed && time.Now().Before(deadline):
			continue
		case changed && !wrong:
			failed.what += fmt.Sprintf(" after %s", time.Since(began).Round(time.Second))
		}
		if line != "" && failed.stage != contract.AppHTTP {
			failed.what += ": " + line
		}
		return failed
	}
}

// ready also tells a wrong answer from none.
func (s *Stage) ready(ctx context.Context, seen observation, deadline time.Time) (failed *stageFailure, wrong bool) {
	if s.plan.Kind == Electron {
		if seen.windows == 0 || seen.exit != "" {
			return failureAt(contract.AppWindow, "no window shows"), false
		}
		return nil, false
	}
	own := slices.DeleteFunc(seen.listening, func(a netip.AddrPort) bool { return slices.Contains(s.others, a) })
	candidates := slices.DeleteFunc(slices.Clone(own), func(a netip.AddrPort) bool { return int(a.Port()) != s.plan.Port })
	fixed := s.Settings.App.Port != 0
	if len(candidates) == 0 && !fixed {
		candidates = own
	}
	switch {
	case len(candidates) == 0 && len(own) > 0:
		return failureAt(contract.AppPort, "the app listens on port %d, and not on %d", own[0].Port(), s.plan.Port), false
	case len(candidates) == 0 && fixed:
		return failureAt(contract.AppPort, "nothing listens on port %d", s.plan.Port), false
	case len(candidates) == 0:
		return failureAt(contract.AppPort, "no port listens"), false
	}
	for _, address := range candidates {
		if failed, wrong = s.ask(ctx, address, deadline); failed == nil || wrong {
			s.setAddress(address)
			break
		}
	}
	return failed, wrong
}

func (s *Stage) ask(ctx context.Context, address netip.AddrPort, deadline time.Time) (failed *stageFailure, wrong bool) {
	ctx, cancel := context.WithTimeout(ctx, min(answerTimeout, max(time.Until(deadline), grace)))
	defer cancel()
	path, t := cmp.Or(s.Settings.App.Health, "/"), s.target.Load()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://localhost:%d%s", address.Port(), path), nil)
	if err != nil {
		return failureAt(contract.AppHTTP, "%s", err), true
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return t.docker.Dial(ctx, t.container, address.String())
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return failureAt(contract.AppHTTP, "port %d gives no HTTP answer to GET %s", address.Port(), path), false
	}
	_ = response.Body.Close()
	if status := response.StatusCode; status >= 500 || status >= 400 && s.Settings.App.Health != "" {
		// These two are how a server says that it is still starting.
		starting := status == http.StatusServiceUnavailable || status == http.StatusBadGateway
		return failureAt(contract.AppHTTP, "GET %s answers %d %s", path, status, http.StatusText(status)), !starting
	}
	return nil, false
}
