//go:build noengine

package main

import (
	"context"

	"hydranet/internal/fault"
)

func runEngine(context.Context, string) error {
	return fault.New("this hydra was built without the embedded engine").Remedy("set HYDRA_TEMPORAL_ADDRESS, or build it without -tags noengine")
}
