package api

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// SignInLink returns a link that opens page as an admin. It signs in once, so the copy in a terminal or a browser's
// history is worthless.
func SignInLink(home *store.Home, page string) (string, error) {
	ticket, err := TokensOf(home).Make(Grant{Role: Admin, Name: runs.Owner(), Expires: time.Now().Add(TicketLife), ticket: rand.Text()})
	return page + "#token=" + ticket, err
}

// Browse opens such a link in a browser, by default the system's. It names a private file that leads on to the link,
// because any user of the machine can read a command line.
func Browse(home *store.Home, page, browser string) error {
	link, err := SignInLink(home, page)
	file := filepath.Join(home.CacheDir(), "sign-in.html")
	redirect := fmt.Sprintf(`<!doctype html><title>HydraNet</title><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Open the War Room</a>`, html.EscapeString(link))
	if err = cmp.Or(err, disk.Write(file, []byte(redirect))); err != nil {
		return err
	}
	// The browser is the user's: it outlives this command and its Ctrl-C.
	opener := exec.Command(cmp.Or(browser, map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"), file)
	opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := opener.Start(); err != nil {
		return err
	}
	go func() { _ = opener.Wait() }()
	return nil
}
