package inspection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hydranet/internal/sandbox"
)

// stubborn ignores every signal that can be ignored, and shows the host that it lives.
const stubborn = `trap '' HUP INT TERM; while :; do echo >>pulse; sleep 0.05; done`

func (s *subject) pulse() int64 {
	info, err := os.Lstat(filepath.Join(s.dir, "pulse"))
	if err != nil {
		return 0
	}
	return info.Size()
}

// still reports whether the stubborn process has stopped. One write may have been under way.
func (s *subject) still() bool {
	before := s.pulse()
	time.Sleep(400 * time.Millisecond)
	return s.pulse() <= before+1
}

func (in *inspection) beats(ctx context.Context, s *subject) error {
	if before := s.pulse(); !await(ctx, in.patience, func() bool { return s.pulse() > before }) {
		return errors.New("the probe's process does not run")
	}
	return nil
}

func (in *inspection) checkTimeToLive(ctx context.Context) {
	in.check(ctx, "lifecycle.time_to_live", func() (string, error) {
		lifetime := 3 * time.Second
		s, err := in.start(ctx, "short-lived", sandbox.Limits{Lifetime: lifetime})
		if err != nil {
			// On a busy machine so short a life can end before the sandbox has been seen.
			lifetime = 20 * time.Second
			if s, err = in.start(ctx, "short-lived", sandbox.Limits{Lifetime: lifetime}); err != nil {
				return "", err
			}
		}
		select {
		case <-time.After(lifetime - time.Second):
		case <-ctx.Done():
		}
		if !await(ctx, in.patience, func() bool { _, there := in.find(ctx, s.info.Owner.Run); return !there }) {
			return "", fmt.Errorf("a sandbox outlived its lifetime of %s", lifetime)
		}
		s.end("let its lifetime end")
		return fmt.Sprintf("a sandbox with a lifetime of %s ended by itself", lifetime), nil
	})
}

func (in *inspection) checkStops(ctx context.Context) {
	s, err := in.start(ctx, "stopped", sandbox.Limits{})
	if err == nil {
		_, err = s.ask(ctx, "echo kept >/tmp/note; ("+stubborn+") >/dev/null 2>&1 &")
	}
	if err != nil {
		in.check(ctx, "lifecycle.forced_stop", func() (string, error) { return "", err })
		return
	}
	in.check(ctx, "lifecycle.stop_keeps_files", func() (string, error) { return in.stopAndStart(ctx, s) })
	removed := in.check(ctx, "lifecycle.forced_stop", func() (string, error) {
		if err := cmp.Or(in.beats(ctx, s), s.info.Remove(ctx)); err != nil {
			return "", err
		}
		s.end("force it to stop")
		if _, there := in.find(ctx, s.info.Owner.Run); there || !s.still() {
			return "", errors.New("a process that ignores signals outlived the removal of its sandbox")
		}
		return "a process that ignores signals ended with its sandbox", nil
	})
	if !removed {
		return
	}
	in.check(ctx, "lifecycle.rm_drops_files", func() (string, error) {
		next, err := in.start(ctx, "stopped", sandbox.Limits{})
		if err != nil {
			return "", err
		}
		seen, err := next.ask(ctx, "[ ! -e /tmp/note ] || echo found")
		if seen != "" {
			err = errors.New("the next sandbox found the removed one's /tmp")
		}
		return "after rm, the next sandbox on the same folder has none of its /tmp", err
	})
}

func (in *inspection) stopAndStart(ctx context.Context, s *subject) (string, error) {
	if err := cmp.Or(in.beats(ctx, s), s.info.Pause(ctx, true)); err != nil {
		return "", err
	}
	frozen := s.still()
	stopped := s.info
	stopped.State = sandbox.StatePaused
	if err := stopped.Pause(ctx, false); err != nil {
		return "", err
	}
	if !frozen {
		return "", errors.New("a process went on while its sandbox was stopped")
	}
	note, err := s.ask(ctx, "cat /tmp/note 2>/dev/null || true")
	if err == nil && note != "kept" {
		err = errors.New("a file in /tmp was lost over stop and start")
	}
	return "stop froze a process, and after start its /tmp was as before", err
}

func (in *inspection) hardStop(ctx context.Context, s *subject) (string, error) {
	result, err := s.Exec(ctx, sandbox.Command{Script: "(" + stubborn + ") & sleep 10", Timeout: time.Second})
	if err == nil && (!result.TimedOut || !s.still()) {
		err = errors.New("a command, or its child, went on past its time budget of 1s")
	}
	return "a command and its child, which ignores signals, were killed at their budget of 1s", err
}
