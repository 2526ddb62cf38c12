package golang

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

// goEvent is a line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
}

var goStatus = map[string]lang.Status{"pass": lang.Passed, "fail": lang.Failed, "skip": lang.Skipped}

// goDeclaration is a line of the collecting script's that tells which file declares a test, since go itself does not.
var goDeclaration = regexp.MustCompile(`^\./(.*_test\.go):func (\S+)`)

// goFile picks, among the files that declare a test of some name, the one whose folder best fits the package.
func goFile(id string, declared map[string][]string) (best string) {
	pkg, test, _ := strings.Cut(id, "::")
	test, _, _ = strings.Cut(test, "/")
	bestFit := -1
	for _, file := range declared[test] {
		// A module's path need not end as its folder does, so the longest common ending counts.
		fit, dir := 1, path.Dir(file)
		for rest := pkg; dir != "." && path.Base(dir) == path.Base(rest); dir, rest = path.Dir(dir), path.Dir(rest) {
			fit += 2
		}
		if dir != "." {
			fit--
		}
		if fit > bestFit {
			best, bestFit = file, fit
		}
	}
	return best
}

// parseGoTest reads `go test -json`. It also returns what `go test` would have printed without that flag.
func parseGoTest(text, _ string) (p lang.Results, console string) {
	p.Runner = "go"
	var shown strings.Builder
	output, declared := map[string][]string{}, map[string][]string{}
	var running []string
	failedTests := map[string]bool{}
	for line := range strings.Lines(text) {
		if match := goDeclaration.FindStringSubmatch(line); match != nil {
			declared[match[2]] = append(declared[match[2]], match[1])
			continue
		}
		var e goEvent
		if json.Unmarshal([]byte(line), &e) != nil {
			shown.WriteString(line)
			continue
		}
		id := cmp.Or(e.ImportPath, e.Package)
		if e.Test != "" {
			id += "::" + e.Test
		}
		status, ended := goStatus[e.Action]
		switch {
		case e.Output != "" && !strings.HasPrefix(e.Output, "=== "):
			output[id] = append(output[id], e.Output)
			if strings.HasPrefix(e.Output, "panic: ") && e.Test != "" {
				p.Distrust("a panic in " + id + " ended its package's tests early")
			}
		case e.Action == "run":
			running = append(running, id)
		case ended:
			message := strings.Join(slices.Concat(output[e.FailedBuild], output[id]), "")
			// When a test binary exits with 0 part-way, go credits the package's pass to the running test.
			if status == lang.Passed && e.Test != "" && !strings.Contains(message, "--- PASS: ") {
				continue
			}
			if status == lang.Failed || e.Test == "" {
				shown.WriteString(message)
			}
			if status == lang.Passed {
				message = ""
			}
			if e.Test != "" {
				p.Cases = append(p.Cases, lang.Case{ID: id, Status: status, Message: message})
				failedTests[e.Package] = failedTests[e.Package] || status == lang.Failed
			} else if status == lang.Failed && !failedTests[e.Package] {
				p.Cases = append(p.Cases, lang.Case{ID: id, Status: lang.Errored, Message: message})
			}
			running = slices.DeleteFunc(running, func(other string) bool { return other == id })
			delete(output, id)
		}
	}
	for _, id := range running {
		p.Distrust("go test ended before it had reported every test")
		p.Cases = append(p.Cases, lang.Case{ID: id, Status: lang.Failed, Message: lang.Unfinished + "\n" + strings.Join(output[id], "")})
	}
	for i, c := range p.Cases {
		p.Cases[i].File = goFile(c.ID, declared)
	}
	return p, shown.String()
}
