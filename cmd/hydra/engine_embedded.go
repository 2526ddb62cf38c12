//go:build !noengine

package main

import "hydranet/internal/engine/server"

var runEngine = server.Run
