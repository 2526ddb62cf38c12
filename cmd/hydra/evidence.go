package main

import "github.com/spf13/cobra"

func (a *app) evidenceCommands() []*cobra.Command { return nil }
