package main

import (
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
)

// durationFlag adds a flag that reads a time as the settings do, days included.
func durationFlag(cmd *cobra.Command, to *time.Duration, name string, value time.Duration, help string) {
	*to = value
	cmd.Flags().Var((*duration)(to), name, help)
}

type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return config.FormatDuration(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	*d = duration(parsed)
	return err
}
