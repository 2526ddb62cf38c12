//go:build !noengine

package main

import "hydranet/internal/runs/engine/server"

var runEngine = server.Run
