package engine

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hydranet/internal/fault"
)

const startTimeout = 60 * time.Second

// supervisor is the client's dialer. gRPC dials again whenever a connection breaks, so a dead
// engine is restarted by whichever client misses it first.
type supervisor struct {
	files Files
	home  string
	// restarted is closed, and replaced, when the engine is.
	restarted atomic.Pointer[chan struct{}]

	mu   sync.Mutex
	last Endpoint
}

func (s *supervisor) dial(ctx context.Context) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var child <-chan error
	for {
		if endpoint, ready := s.files.Running(); ready {
			if conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", endpoint.Address); err == nil {
				s.reached(endpoint)
				return conn, nil
			}
		} else if child == nil && !s.files.locked() {
			child = s.spawn()
		}
		select {
		case err := <-child:
			// A child that exits cleanly lost the race to another engine, and one that was killed is replaced.
			if exit, ended := err.(*exec.ExitError); err != nil && (!ended || exit.Exited()) { //nolint:errorlint // Wait does not wrap
				return nil, s.failure(err)
			}
			child = nil
		case <-ctx.Done():
			return nil, s.failure(ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *supervisor) reached(endpoint Endpoint) {
	if s.last != (Endpoint{}) && s.last != endpoint {
		close(*s.restarted.Swap(new(make(chan struct{}))))
	}
	s.last = endpoint
}

// spawn starts `hydra engine` in its own session. It gets none of the environment, so it never holds an API key.
func (s *supervisor) spawn() <-chan error {
	done := make(chan error, 1)
	go func() {
		self, err := os.Executable()
		if err != nil {
			done <- err
			return
		}
		// An engine that crashed has said why there.
		if said, err := os.Stat(s.files.Path("engine.log")); err == nil && said.Size() > 0 {
			_ = os.Rename(s.files.Path("engine.log"), s.files.Path("engine.previous.log"))
		}
		log, err := os.OpenFile(s.files.Path("engine.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
		if err != nil {
			done <- err
			return
		}
		defer log.Close()
		cmd := exec.Command(self, "engine")
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{"HYDRA_HOME=" + s.home}, log, log
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		done <- cmd.Run()
	}()
	return done
}

func (s *supervisor) failure(cause error) error {
	// Damage may have ended the engine before its own check was through.
	if !errors.Is(cause, context.Canceled) && s.files.KnownDamage() == nil {
		_ = s.files.Check(context.Background())
	}
	if err := s.files.KnownDamage(); err != nil {
		return err
	}
	log, _ := os.ReadFile(s.files.Path("engine.log"))
	tail := strings.TrimSpace(strings.ToValidUTF8(string(log[max(0, len(log)-600):]), ""))
	return fault.New("the engine did not start (%w): %s", cause, tail).Remedy("its log is %s", s.files.Path("engine.log"))
}
