package main

import "github.com/spf13/cobra"

func (a *app) sandboxInspectCommands() []*cobra.Command { return nil }
