package config

import (
	"regexp"

	"mvdan.cc/sh/v3/syntax"

	"hydranet/internal/contract"
)

// unset stands for a command that no source has given yet. No shell command can hold this byte.
const unset = "\x00"

// inPackage applies some sources, and makes the commands that they give run in the folder pkg.
// Every command starts in the repository's root, so it is stored as `cd PKG && CMD`.
func inPackage(s *contract.Settings, pkg string, apply func() error) error {
	if pkg == "" {
		return apply()
	}
	folder, err := syntax.Quote(pkg, syntax.LangPOSIX)
	if err != nil {
		return err
	}
	earlier := map[*string]string{}
	for _, command := range []*string{&s.Test, &s.Suite, &s.Setup, &s.Build, &s.App.Start, &s.App.E2E} {
		earlier[command], *command = *command, unset
	}
	err = apply()
	for command, was := range earlier {
		if *command == unset {
			*command = was
		} else if *command != "" {
			*command = "cd " + folder + " && " + *command
		}
	}
	return err
}

var fileName = regexp.MustCompile(`(?i)^(\S+\.(md|markdown|txt|rst|log|json)|[.~]{0,2}/\S*)$`)

// MeantAsFile reports whether an issue is a single word that is surely a path. Taking it for the report would spend tokens on a typo.
func MeantAsFile(issue string) bool { return fileName.MatchString(issue) }
