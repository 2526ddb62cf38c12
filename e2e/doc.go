// Package e2e tests the hydra binary as a user would, with the real engine, sandboxes, git and test
// runners. Only the model is a stand-in: a script, which tests the machinery and solves nothing.
package e2e
