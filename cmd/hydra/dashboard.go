package main

import "github.com/spf13/cobra"

func (a *app) dashboardCommands() []*cobra.Command { return nil }
