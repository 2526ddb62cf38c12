package activities

import (
	"context"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
)

// explain says why no node of a role takes an attempt.
func (s *Session) explain(_ context.Context, _ string, role contract.Role) (string, error) {
	return mesh.Shortage(s.home, role)
}

// settle completes the manifest with what the nodes have found out. No head runs before it, so nothing reads it meanwhile.
func (s *Session) settle(_ context.Context, _ string, in contract.SettleInput) (contract.Nothing, error) {
	s.manifest.Adopt(in.Choice)
	s.manifest.Input.Task.Sandbox, s.manifest.Layer, s.settings = in.Sandbox, in.Layer, s.manifest.Input.Settings
	return contract.Nothing{}, s.run.Publish(s.manifest)
}
