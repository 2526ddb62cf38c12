package cpp

import (
	"encoding/xml"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
)

// ctestCase is one of CTest's tests, which is one run of a program.
type ctestCase struct {
	Name    string `xml:"name,attr"`
	Status  string `xml:"status,attr"`
	Output  string `xml:"system-out"`
	Skipped struct {
		Message string `xml:"message,attr"`
	} `xml:"skipped"`
}

var (
	declaration = regexp.MustCompile(`(?m)^\./(.*?):\s*\w+\s*\(\s*(\w+)\s*,\s*(\w+)$`)
	// plainName finds the suite and the name in "Prefix/Suite/0.Name/1".
	plainName = regexp.MustCompile(`(\w+)(?:/\d+)?\.(\w+)`)
)

// readCTest reads what the script collect prints.
func readCTest(collected, _ string) (results lang.Results, console string) {
	results.Runner = "ctest"
	parts, declared := strings.Split(collected, "\x1e"), map[string]string{}
	for _, match := range declaration.FindAllStringSubmatch(parts[0], -1) {
		declared[match[2]+"."+match[3]] = match[1]
	}
	for _, document := range parts[1:] {
		var report struct {
			Cases []ctestCase `xml:"testcase"`
		}
		if err := xml.Unmarshal([]byte(strings.ToValidUTF8(document, "?")), &report); err != nil {
			results.Distrust("CTest's report is damaged: " + err.Error())
		}
		for _, test := range report.Cases {
			for _, c := range test.cases(&results) {
				if name := plainName.FindStringSubmatch(c.ID); name != nil && !strings.Contains(c.ID, "::") {
					c.File = declared[name[1]+"."+name[2]]
				}
				results.Cases = append(results.Cases, c)
			}
		}
	}
	return results, ""
}

// cases returns the tests that the program names, or else one for the program.
func (test ctestCase) cases(results *lang.Results) []lang.Case {
	whole := lang.Case{ID: "ctest::" + test.Name, Status: lang.Passed}
	switch {
	case strings.HasPrefix(test.Output, "hydra: not selected"):
		return nil
	case test.Status == "fail":
		whole.Status, whole.Message = lang.Failed, test.Output
	case test.Status == "notrun" && !strings.HasPrefix(test.Skipped.Message, "SKIP_"):
		whole.Status, whole.Message = lang.Errored, test.Skipped.Message
	case test.Status != "run":
		whole.Status = lang.Skipped
	}
	inner, named := readProgram(test.Output)
	broken := slices.ContainsFunc(inner.Cases, lang.Case.Broken)
	// A program may be meant to fail, and a project may have CTest cut its output.
	if !named || whole.Status == lang.Passed && broken && inner.Problem == "" || strings.Contains(test.Output, "of the test output was removed") {
		return []lang.Case{whole}
	}
	results.Distrust(inner.Problem)
	for i := range inner.Cases {
		if whole.Broken() && !broken {
			inner.Cases[i].Status, inner.Cases[i].Message = lang.Failed, "the program failed after its tests had passed\n"+test.Output
		}
	}
	return inner.Cases
}

var (
	compilerError = regexp.MustCompile(`(?m)` + buildError)
	buildStopped  = regexp.MustCompile(`(?m)^(ninja: build stopped|g?make.*: \*\*\* .*CMakeFiles|-- Configuring incomplete)`)
)

// readConsole reads a build that failed before CTest started, or a program that was started without CTest.
func readConsole(console string) (lang.Results, bool) {
	if buildStopped.MatchString(console) && !strings.Contains(console, "CMake Error: The source directory") {
		return lang.Results{Runner: "cmake", Cases: []lang.Case{lang.FailedBuild("cmake --build", console, compilerError)}}, true
	}
	return readProgram(console)
}

func readProgram(output string) (lang.Results, bool) {
	if catchRun.MatchString(output) {
		return readCatch(output), true
	}
	return readGoogleTest(output), googleRun.MatchString(output)
}

var (
	googleRun   = regexp.MustCompile(`\[==========\] Running \d+ tests? from`)
	googleStart = regexp.MustCompile(`\[ RUN      \] (\S+)\n`)
	googleEnd   = regexp.MustCompile(`\[==========\] \d+ tests? from .* ran`)
	outcomes    = []struct {
		mark   string
		status lang.Status
	}{{"[  FAILED  ] ", lang.Failed}, {"[  SKIPPED ] ", lang.Skipped}, {"[       OK ] ", lang.Passed}}
)

func readGoogleTest(output string) (p lang.Results) {
	p.Runner = "googletest"
	sections := googleStart.Split(output, -1)[1:]
	for i, start := range googleStart.FindAllStringSubmatch(output, -1) {
		c := lang.Case{ID: start[1], Status: lang.Failed, Message: lang.Unfinished + "\n" + sections[i]}
		for _, outcome := range outcomes {
			end := regexp.MustCompile(regexp.QuoteMeta(outcome.mark+c.ID) + `[ ,\n]`).FindStringIndex(sections[i])
			if end == nil {
				continue
			}
			if c.Status, c.Message = outcome.status, ""; c.Broken() {
				c.Message = strings.ReplaceAll(sections[i][:end[0]], ": Failure\n", ": Failure: ")
			}
			break
		}
		p.Cases = append(p.Cases, c)
	}
	if !googleEnd.MatchString(output) {
		p.Distrust("a program of GoogleTest ended before it had reported every test")
	}
	return p
}

var (
	catchRun     = regexp.MustCompile(`<(Catch|Catch2TestRun) name=`)
	catchStart   = regexp.MustCompile(`<TestCase name="([^"]*)"[^\n]*? filename="([^"]*)"[^\n]*>`)
	catchOutcome = regexp.MustCompile(`<OverallResult success="(\w+)"(?: skips="(\d+)")?`)
	catchFailure = regexp.MustCompile(`<(?:Expression success="false"|Exception|Failure|FatalErrorCondition)[^>]* filename="([^"]*)" line="(\d+)"\s*>\s*(?:<Original>\s*)?`)
	markup       = regexp.MustCompile(`<[^>]*>\s*`)
)

// readCatch reads the XML of Catch2 by patterns, since a program that crashes or prints leaves no whole document.
func readCatch(output string) (p lang.Results) {
	p.Runner = "catch2"
	sections := catchStart.Split(output, -1)[1:]
	for i, start := range catchStart.FindAllStringSubmatch(output, -1) {
		file := path.Clean(strings.TrimPrefix(html.UnescapeString(start[2]), contract.Workspace+"/"))
		c := lang.Case{ID: file + "::" + html.UnescapeString(start[1]), File: file, Status: lang.Failed}
		section, _, _ := strings.Cut(sections[i], "</TestCase>")
		switch outcome := catchOutcome.FindStringSubmatch(section); {
		case outcome == nil:
			c.Message = lang.Unfinished + "\n"
		case outcome[1] == "true" && strings.Trim(outcome[2], "0") != "":
			c.Status = lang.Skipped
		case outcome[1] == "true":
			c.Status = lang.Passed
		}
		if c.Broken() {
			section = strings.ReplaceAll(catchFailure.ReplaceAllString(section, "$1:$2: FAILED: "), "<Expanded>", "which is: <>")
			c.Message += html.UnescapeString(markup.ReplaceAllString(section, ""))
		}
		p.Cases = append(p.Cases, c)
	}
	if !strings.Contains(output, "</Catch") {
		p.Distrust("a program of Catch2 ended before it had reported every test")
	}
	return p
}
