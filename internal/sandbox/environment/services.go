package environment

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

//go:embed services.sh
var servicesScript string

// service is a server that a project's tests need.
type service struct {
	// start is a call of a function in services.sh.
	start string
	// present succeeds if the server is installed, and packages are what installs it.
	present  string
	packages []string
	env      []string
}

var knownServices = map[string]service{
	"postgres": {
		start: "start_postgres", present: "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb",
		packages: []string{"postgresql", "libnss-wrapper"},
		env:      []string{"PGHOST=localhost", "PGUSER=postgres", "DATABASE_URL=postgresql://postgres@localhost:5432/postgres"},
	},
	"redis": {
		start: "start_redis", present: "command -v redis-server",
		packages: []string{"redis-server"}, env: []string{"REDIS_URL=redis://localhost:6379"},
	},
}

func parseService(text string) (service, error) {
	if known, ok := knownServices[text]; ok {
		return known, nil
	}
	port, command, _ := strings.Cut(text, ":")
	if number, err := strconv.Atoi(port); err == nil && number >= 1024 && number < 1<<16 && strings.TrimSpace(command) != "" {
		return service{start: fmt.Sprintf("serve %d %s", number, shell.Quote(command)), present: "true"}, nil
	}
	return service{}, fault.New("there is no service called %q", text).
		Remedy(`use "postgres", "redis", or a port from 1024 and the command that listens on it, as in "11211:memcached"`)
}

// services returns the options' services, which validate has checked.
func (o Options) services() []service {
	var all []service
	for _, text := range o.Services {
		parsed, _ := parseService(text)
		all = append(all, parsed)
	}
	return all
}

var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)

// packages lists what must be added to the image. An image of the user's own is trusted to hold its services.
func (o Options) packages() []string {
	packages := slices.Clone(o.SystemPackages)
	if o.Image == "" {
		for _, s := range o.services() {
			packages = append(packages, s.packages...)
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// testEnv returns the variables of the services, with the script that runs before each test run.
func (o Options) testEnv(script []string) []string {
	var env []string
	if len(o.Services) > 0 {
		script = append(script, servicesScript)
	}
	for _, s := range o.services() {
		env, script = append(env, s.env...), append(script, s.start+" || exit")
	}
	if o.Build != "" {
		script = append(script, o.Build)
	}
	if len(script) > 0 {
		env = append(env, lang.BeforeVariable+"="+strings.Join(script, "\n"))
	}
	return env
}

// lackScript prints the packages that a sandbox should have and does not.
func (o Options) lackScript() string {
	var script strings.Builder
	for _, s := range o.services() {
		if len(s.packages) > 0 {
			fmt.Fprintf(&script, "{ %s; } >/dev/null 2>&1 || echo %s\n", s.present, s.packages[0])
		}
	}
	return script.String()
}

// BeforeTests returns what to put in front of a script so that it runs as tests do: after the services and the
// build, whose output goes to standard error. If they fail, the commands in otherwise run.
func (e Environment) BeforeTests(otherwise string) string {
	if !slices.ContainsFunc(e.Env, func(pair string) bool { return strings.HasPrefix(pair, lang.BeforeVariable+"=") }) {
		return ""
	}
	return `(eval "$` + lang.BeforeVariable + `") >&2 || { ` + otherwise + "; }; "
}
