//go:build noengine

package main

import (
	"context"
	"errors"
)

func runEngine(context.Context, string) error {
	return errors.New("this hydra was built without the embedded engine\n  set HYDRA_TEMPORAL_ADDRESS, or build it without -tags noengine")
}
