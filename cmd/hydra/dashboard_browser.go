package main

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"os/exec"
	"runtime"
	"syscall"

	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/ui/api"
)

// signIn returns a link that opens page as an admin, once. With open, it also sends the browser there.
func (a *app) signIn(ctx context.Context, page string, open bool) (string, error) {
	tokens := api.TokensOf(a.opened.Home)
	link := func() (string, error) {
		ticket, err := tokens.Ticket(api.Admin, runs.Owner())
		return page + "#token=" + ticket, err
	}
	if open {
		own, err := link()
		if err == nil {
			err = a.browse(ctx, own)
		}
		if err != nil {
			a.say("no browser was opened: %v\n  open the link yourself, or name your browser in BROWSER", err)
		}
	}
	return link()
}

// browse names a private file that leads on to link, because any user of the machine can read a command line.
func (a *app) browse(ctx context.Context, link string) error {
	file := a.opened.Home.Cache("sign-in.html")
	page := fmt.Sprintf(`<!doctype html><title>HydraNet</title><meta http-equiv="refresh" content="0;url=%s"><a href="%[1]s">Open the War Room</a>`, html.EscapeString(link))
	if err := disk.Write(file, []byte(page)); err != nil {
		return err
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	// The browser is the user's: it outlives this command and its Ctrl-C.
	browser := exec.CommandContext(context.WithoutCancel(ctx), cmp.Or(a.getenv("BROWSER"), opener), file)
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := browser.Start(); err != nil {
		return err
	}
	go func() { _ = browser.Wait() }()
	return nil
}
