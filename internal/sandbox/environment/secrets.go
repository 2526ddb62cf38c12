package environment

import (
	"context"
	"os"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
)

// secretEnv looks the named variables up, as NAME=value pairs.
func secretEnv(names []string) ([]string, error) {
	var env []string
	for _, name := range names {
		// Whatever follows an "=" is the secret itself, and must not be repeated in the error.
		name, _, given := strings.Cut(name, "=")
		switch value := os.Getenv(name); {
		case given:
			return nil, fault.New("a secret is given by its name, not its value").Remedy("export %s, and pass {secret} %[1]s", name)
		case value == "":
			return nil, fault.New("the secret %s is not set", name).Remedy("export it, then try again")
		case len(strings.TrimSpace(value)) < secret.MinNamedLength:
			return nil, fault.New("the secret %s is too short to be told from ordinary text", name).
				Remedy("use at least %d characters, or pass it with {env}", secret.MinNamedLength)
		default:
			env = append(env, name+"="+value)
		}
	}
	return env, sandbox.CheckEnv(env)
}

// redactingSandbox is a sandbox whose output is redacted at its source, so that no store or cache can come to hold a secret.
type redactingSandbox struct {
	sandbox.Sandbox
	redact func(string) string
}

func (r redactingSandbox) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Stdout, command.Stderr = nil, nil // a value may be cut anywhere in live output
	result, err := r.Sandbox.Exec(ctx, command)
	result.Stdout, result.Stderr = r.redact(result.Stdout), r.redact(result.Stderr)
	return result, err
}

// HoldsSecret reports whether content holds the value of one of the secrets.
func (e Environment) HoldsSecret(content []byte) bool {
	holds := secret.Detector(os.Getenv, e.Secrets...)
	return holds != nil && holds(content)
}
