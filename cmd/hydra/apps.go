package main

import "github.com/spf13/cobra"

func (a *app) appCommands() []*cobra.Command { return nil }
