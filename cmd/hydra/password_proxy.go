package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/ui/api"
)

const minPassword = 12

// passwordProxyCommand is what docker-compose.yml runs in front of Temporal's UI.
func (a *app) passwordProxyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "password-proxy LISTEN URL", Short: "Pass requests that carry HYDRA_UI_PASSWORD on to a server", Hidden: true, Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			password := a.getenv("HYDRA_UI_PASSWORD")
			if len(password) < minPassword {
				return fmt.Errorf("HYDRA_UI_PASSWORD has fewer than %d characters\n  set it in .env, for example to the output of openssl rand -hex 24", minPassword)
			}
			behind, err := url.Parse(args[1])
			if err != nil || behind.Host == "" {
				return usage(cmd, args[1]+" is no URL")
			}
			server := &http.Server{Addr: args[0], Handler: api.BehindPassword(behind, password), ReadHeaderTimeout: 10 * time.Second}
			context.AfterFunc(cmd.Context(), func() { _ = server.Close() })
			if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("%w\n  name another address to listen on", err)
			}
			return nil
		},
	}
}
