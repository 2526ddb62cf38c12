package workspace

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hydranet/internal/fault"
)

// PatchFile is a unified diff as a person saved it: from `git diff`, `git format-patch` or `diff -u`.
type PatchFile struct {
	// Name says where it came from.
	Name string
	text string
}

var (
	patchHeader = regexp.MustCompile(`(?m)^(diff --git |\+\+\+ )[^\r\n]*(\r*)$`)
	// No line of a patch starts with an escape, unless a terminal's colours were saved with it.
	coloured  = regexp.MustCompile(`(?m)^\x1b\[`)
	colour    = regexp.MustCompile(`\x1b\[[\d;]*m`)
	gitPrefix = regexp.MustCompile(`(?m)^(diff --git "?[a-z]/.* "?[a-z]/|\+\+\+ "?b/)`)
)

// ReadPatchFile undoes what an editor or a shell did to a patch on saving it. Its other bytes stay as they are,
// since they must match files in any encoding and with any line endings.
func ReadPatchFile(name string, raw []byte) (PatchFile, error) {
	raw, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), bytes.TrimPrefix(raw, []byte("\ufeff")))
	if coloured.Match(raw) {
		raw = colour.ReplaceAll(raw, nil)
	}
	header := patchHeader.FindSubmatch(raw)
	if err != nil || header == nil {
		return PatchFile{}, fault.New("%s holds no unified diff", name).Remedy("make one with `git diff`, `git format-patch` or `diff -u`, and save it as UTF-8")
	}
	// No tool ends a header with a carriage return, so every line has gained as many as that has.
	added := string(header[2])
	return PatchFile{name, strings.ReplaceAll(strings.TrimSuffix(string(raw), "\x1a"), added+"\n", "\n")}, nil
}

// withPatchFile finds out how many folders to strip from the patch's paths, and whether they start at the root or in
// the package. It reports why the likeliest reading fails.
func (r *Repository) withPatchFile(ctx context.Context, tree string, patch PatchFile, pkg string) (string, error) {
	strips := []string{"-p0", "-p1"}
	if gitPrefix.MatchString(patch.text) {
		slices.Reverse(strips)
	}
	var likeliest error
	for _, endings := range []string{"--no-ignore-whitespace", "--ignore-whitespace"} {
		for _, strip := range strips {
			for _, folder := range slices.Compact([]string{"", pkg}) {
				patched, err := r.Patched(ctx, tree, patch.text, strip, endings, "--directory="+folder)
				if err == nil {
					return patched, nil
				}
				likeliest = cmp.Or(likeliest, err)
			}
		}
	}
	return "", likeliest
}
