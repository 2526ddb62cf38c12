package node

import (
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

//go:embed hooks/node/*js
var hooks embed.FS

const preload = "--require=" + lang.HooksDir + "/node/preload.cjs"

// launcher puts the hook back, since package scripts often overwrite NODE_OPTIONS. It also selects the tests of Node's
// own runner, which a hook cannot.
const launcher = `case $NODE_OPTIONS in *` + preload + `*) ;; *) export NODE_OPTIONS="` + preload + ` $NODE_OPTIONS" ;; esac
case " $* " in *--test-name-pattern*) ;; *" --test "*) [ -z "$HYDRA_REPORT" ] || set -- ${` + lang.OnlyVariable + `:+"--test-name-pattern=$` + lang.OnlyVariable + `"} "$@" ;; esac`

var runners = lang.Runners{
	Hooks:       hooks,
	Exports:     []string{`NODE_OPTIONS="` + preload + ` ${NODE_OPTIONS:-}"`},
	Launchers:   map[string]string{"node": launcher},
	ReadConsole: parseJest,
	Narrow:      narrow,

	Call: strings.Join([]string{
		`(pnpm |yarn )?(jest|vitest|mocha|ava|tap|tape|jasmine)`,
		`node( -\S+)* (--test|(\S*/)?([^/ ]*\.)?(test|spec)\.[cm]?[jt]s)`,
		`(npm|pnpm|yarn|bun)( -\S+( [^- ]\S*)?)*( run)? (t|test|coverage)([:-]\S*)?`,
	}, "|"),
	Wrapper: `npx|bunx|nyc|c8|(npm|pnpm|yarn) exec`,
	Shorten: shorten,

	Named:    regexp.MustCompile(`(?:^|[\s/])(jest|vitest|mocha)(?:\s|$)`),
	Failed:   regexp.MustCompile(`(?m)^ FAIL +(?:\|.*?\| +)?(\S+) > (.+)$|^ *✖ (.+) \([\d.]+m?s\)$|^  \d+\) (?:.*[^:\n]\n {7,})*(.+):$`),
	Headline: regexp.MustCompile(`(?m)^ +expected: .*(\n {6,}.*)?\n +actual: .*(\n {6,}.*)?`),
	CannotStart: regexp.MustCompile(`(?m)^(npm (error|ERR!) (Missing script|enoent|code ENO|code EAI|could not determine|npx canceled)|` +
		`.*(Unrecognized CLI Parameter|Could not find a config file)|No (tests|test files) found, exiting|Error: No test files found|Could not find ').*`),
	// A relative name means that the code is at fault, and not what is installed.
	MissingModule: regexp.MustCompile(`(?:Cannot find (?:module|package)|Failed to load url) '?([@\w][\w@./-]*)`),
	MissingName: regexp.MustCompile(`(\w+)\)?(?: is not (?:a function|a constructor|defined))|(?:export named|Named export|has no exported member(?: named)?|Property) '(\w+)'|` +
		`(?:Cannot find module|Failed to (?:load url|resolve import)) ['"]?[^\s'"]*?([\w-]+)(?:\.\w+)?['"\s]`),
}

// runnerFrame is a line of a stack that lies in Node or in the test runner. There are a dozen to each failure, which
// would fill a small model's window.
var runnerFrame = regexp.MustCompile(`(?m)^[ \t]+at (?:.*[ (])?(?:node:|<anonymous>|\S*node_modules/(?:@?jest|@?vitest|tinypool|tape)[-/]).*\n?`)

// tapDetail is all of a diagnostic in TAP but the values.
var tapDetail = regexp.MustCompile(`(?m)^ +(---|\.\.\.|at: .*|stack: \|-(\n {6,}.*)*)$\n?`)

func shorten(failure string, to lang.Detail) string {
	if to == lang.Brief {
		failure = tapDetail.ReplaceAllString(failure, "")
	}
	return runnerFrame.ReplaceAllString(failure, "")
}

// Runners implements lang.Testing.
func (Language) Runners() lang.Runners { return runners }

var jestOptions = lang.Options{
	WithValue: regexp.MustCompile(`^(-[ctw]|--(config|env|maxWorkers|testNamePattern|rootDir|testTimeout))$`),
	Switches:  regexp.MustCompile(`^(-i|--(ci|runInBand|verbose|silent|coverage|forceExit|no-cache))$`),
}

func narrow(command lang.Command, files []string) (lang.Command, bool) {
	files = lang.Targets(files, ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
	words := slices.Clip(command.Words)
	switch strings.Join(words, " ") {
	case "npm test", "npm run test":
		command.Words = lang.Options{}.ReplaceTargets(append(words, "--"), nil, files)
		return command, true
	case "pnpm test", "yarn test", "node --test":
		command.Words = lang.Options{}.ReplaceTargets(words, nil, files)
		return command, true
	}
	for i, word := range words {
		head, rest := words[:i+1:i+1], words[i+1:]
		switch name := path.Base(word); {
		case name == "jest":
			command.Words = jestOptions.ReplaceTargets(append(head, "--runTestsByPath"), rest, files)
		case name == "vitest" && len(rest) > 0 && rest[0] == "run":
			command.Words = jestOptions.ReplaceTargets(append(head, "run"), rest[1:], files)
		default:
			continue
		}
		return command, true
	}
	return command, false
}
