package inspection

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hydranet/internal/sandbox"
	"hydranet/internal/text/shell"
)

// checkPair makes the checks that need ordinary sandboxes, two at most.
func (in *inspection) checkPair(ctx context.Context) {
	first, err := in.start(ctx, "first", sandbox.Limits{})
	if err != nil {
		in.check(ctx, "preflight.daemon", func() (string, error) { return "", err })
		return
	}
	in.checkNetwork(ctx, first)
	in.check(ctx, "isolation.user", func() (string, error) { return in.user(ctx, first) })
	in.check(ctx, "isolation.system", func() (string, error) { return system(ctx, first) })
	in.check(ctx, "isolation.host", func() (string, error) { return in.host(ctx, first) })
	second, err := in.start(ctx, "second", sandbox.Limits{})
	if err != nil {
		in.check(ctx, "isolation.neighbours", func() (string, error) { return "", err })
		return
	}
	in.check(ctx, "identity.digest", func() (string, error) { return in.identity(ctx, first, second) })
	in.check(ctx, "isolation.neighbours", func() (string, error) { return neighbours(ctx, first, second) })
	in.check(ctx, "spend.hard_stop", func() (string, error) { return in.hardStop(ctx, second) })
}

func (in *inspection) identity(ctx context.Context, pair ...*subject) (string, error) {
	if in.docker == nil {
		return "", untestable("bubblewrap runs this machine's own files, which have no digest")
	}
	for _, s := range pair {
		if digest, err := in.docker.ImageOf(ctx, s.info.ID); err != nil {
			return "", err
		} else if digest != in.report.Digest {
			return "", fmt.Errorf("the sandbox %s runs %s, not the pinned %s", s.info.ID, digest, in.report.Digest)
		}
	}
	return fmt.Sprintf("%s and %s both run %s", pair[0].info.ID, pair[1].info.ID, in.report.Digest), nil
}

// user asks the host who wrote a file, since under a rootless engine id 0 inside is an ordinary user outside.
func (in *inspection) user(ctx context.Context, s *subject) (string, error) {
	status, err := s.ask(ctx, ": >owned; cat /proc/self/status")
	if err != nil {
		return "", err
	}
	var owned unix.Stat_t
	switch err := unix.Lstat(filepath.Join(s.dir, "owned"), &owned); {
	case err != nil:
		return "", err
	case owned.Uid == 0:
		return "", errors.New("commands run as the host's root")
	case !strings.Contains(status, "CapEff:\t0000000000000000"):
		return "", errors.New("commands have capabilities")
	case !strings.Contains(status, "NoNewPrivs:\t1"):
		return "", errors.New("commands can gain privileges")
	}
	return fmt.Sprintf("the host's user %d, with no capabilities and no way to gain any", owned.Uid), nil
}

func system(ctx context.Context, s *subject) (string, error) {
	mounts, err := s.ask(ctx, "cat /proc/self/mounts")
	if err != nil {
		return "", err
	}
	// A later mount covers an earlier one at the same place.
	writable := map[string]bool{}
	for line := range strings.Lines(mounts) {
		if f := strings.Fields(line); len(f) > 3 {
			writable[f[1]] = !strings.HasPrefix(f[3], "ro")
		}
	}
	scratch := []string{sandbox.Workspace, "/tmp", "/run/hydra", "/dev", "/proc", "/sys"}
	for target, open := range writable {
		if open && !slices.ContainsFunc(scratch, func(dir string) bool { return sandbox.Within(target, dir) }) {
			return "", fmt.Errorf("%s is mounted writable", target)
		}
	}
	return "every mount but the working folder and scratch space is read-only", nil
}

func (in *inspection) host(ctx context.Context, s *subject) (string, error) {
	canary := filepath.Join(in.Dir, in.id, "canary")
	if err := os.WriteFile(canary, nil, 0o644); err != nil {
		return "", err
	}
	seen, err := s.ask(ctx, `for path in `+shell.Quote(canary)+` ../canary /var/run/docker.sock /run/docker.sock; do
		[ ! -e "$path" ] || echo "$path"; done`)
	if err != nil || seen != "" {
		return "", errors.Join(err, fmt.Errorf("the sandbox sees the host's %s", strings.ReplaceAll(seen, "\n", ", ")))
	}
	variables, err := s.ask(ctx, `env; tr '\0' '\n' </proc/1/environ`)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		private := strings.HasPrefix(name, "HYDRA_") || strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_TOKEN")
		// Public images set GPG_KEY, so hydra in a container may share it with a sandbox by chance.
		if private && name != "GPG_KEY" && value != "" && strings.Contains("\n"+variables+"\n", "\n"+pair+"\n") {
			return "", fmt.Errorf("the sandbox has the host's variable %s", name)
		}
	}
	return "it sees neither a file planted beside its folder, nor Docker's socket, nor hydra's variables and keys", err
}

func neighbours(ctx context.Context, first, second *subject) (string, error) {
	mark := rand.Text()
	if _, err := first.ask(ctx, fmt.Sprintf(`: >/tmp/%[1]s; : >/dev/shm/%[1]s; : >%[1]s; sh -c 'sleep 600; :' %[1]s >/dev/null 2>&1 &`, mark)); err != nil {
		return "", err
	}
	look := fmt.Sprintf(`for path in /tmp/%[1]s /dev/shm/%[1]s %[1]s; do [ ! -e "$path" ] || echo file; done
		case $(cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' ') in *%[1]s*) echo process ;; esac`, mark)
	if own, err := first.ask(ctx, look); err != nil || !strings.Contains(own, "file") {
		return "", errors.Join(err, errors.New("a sandbox does not find its own files"))
	}
	seen, err := second.ask(ctx, look)
	if seen != "" {
		err = fmt.Errorf("one sandbox sees another's %s", strings.Fields(seen)[0])
	}
	return "one sandbox sees neither the files nor the processes of another", err
}
