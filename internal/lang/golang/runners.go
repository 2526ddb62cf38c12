package golang

import (
	"path"
	"regexp"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

// launcher turns "go test" into "go test -json", with its output in a file. The vetting that it would do is a lint
// step. What follows -args belongs to the tests, so no flag is added there.
const launcher = `case "$1 $2" in "vet "* | "run "*lint* | "tool "*lint* | "tool staticcheck") ` + lang.SkipLinter + ` ;; esac
if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
if [ "$1" = test ] && [ -n "$HYDRA_REPORT" ]; then
	exec >>"$HYDRA_REPORT/$$.go.json"
	` + lang.LeaveLaunchers + `
	shift
	if [ "$1" = -C ]; then cd "$2" || exit; shift 2; fi
	case " $* " in *" -args "*) ;; *) set -- "$@" -failfast=false ${` + lang.OnlyVariable + `:+"-run=$` + lang.OnlyVariable + `"} ;; esac
	set -- test -json -vet=off "$@"
fi`

var runners = lang.Runners{
	Launchers: map[string]string{"go": launcher},
	Linters: map[string]string{
		"golangci-lint": "*", "golint": "*", "staticcheck": "*", "revive": "*", "errcheck": "*",
		"gofmt": "*-[ld]\\ *", "goimports": "*-[ld]\\ *", "gofumpt": "*-[ld]\\ *",
	},
	Collect: `cat *.go.json && cd ` + contract.Workspace + ` && find . -name '*_test.go' -exec grep -HoE '^func (Test|Example|Fuzz)[^(]*' {} +`,
	Read:    parseGoTest,
	Narrow:  narrow,

	Call:          `go( -\S+)* test|gotestsum`,
	Named:         regexp.MustCompile(`(?:^|[\s/])(go) test(?:\s|$)`),
	Failed:        regexp.MustCompile(`(?m)^--- FAIL: (\S+)`),
	CannotStart:   regexp.MustCompile(`(?m)^(go: |flag provided but not defined).*`),
	Headline:      regexp.MustCompile(`(?m)^panic: .*|^\s*\S+\.go:\d+(:\d+)?: \S.*`),
	MissingModule: regexp.MustCompile(`no required module provides package (\S+?);`),
	MissingName:   regexp.MustCompile(`undefined: (?:\w+\.)?(\w+)|\.(\w+) undefined|unknown field (\w+)|arguments in call to (?:\S+\.)?(\w+)`),
}

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }

var testOptions = lang.Options{
	WithValue: regexp.MustCompile(`^-(run|skip|tags|timeout|count|p|parallel)$`),
	Switches:  regexp.MustCompile(`^-(v|race|short|cover|failfast)$`),
}

func narrow(command lang.Command, files []string) (lang.Command, bool) {
	at := slices.IndexFunc(command.Words, func(word string) bool { return path.Base(word) == "go" }) + 1
	if at == 0 || at == len(command.Words) || command.Words[at] != "test" {
		return command, false
	}
	var packages []string
	for _, file := range lang.Targets(files, ".go") {
		packages = append(packages, "./"+path.Dir(file))
	}
	slices.Sort(packages)
	command.Words = testOptions.ReplaceTargets(command.Words[:at+1], command.Words[at+1:], slices.Compact(packages))
	return command, true
}
