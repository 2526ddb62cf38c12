package rust

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/junit"
)

// artifact is cargo's message about one thing that it has built.
type artifact struct {
	Reason     string
	Executable string
	Manifest   string `json:"manifest_path"`
	Package    string `json:"package_id"`
	Target     struct {
		Name string
		Kind []string
		Root string `json:"src_path"`
	}
}

// build is what a run of cargo has built, from which files.
type build struct {
	artifacts []artifact
	sources   map[string]bool
}

var (
	heading      = regexp.MustCompile(`(?m)^ +(?:Running (?:.* \()?(\S+?)\)?|Doc-tests (\S+))$`)
	buildError   = regexp.MustCompile(`(?m)^error(\[E\d+\])?: `)
	buildFailed  = regexp.MustCompile(`"reason":"build-finished","success":false`)
	progressLine = regexp.MustCompile(`(?m)^( +(Compiling|Finished) .*|test \S.* \.\.\. ok|note: run with .RUST_BACKTRACE.*)\n`)
	// panicLine has the thread's number, which differs from run to run, and breaks before the message.
	panicLine = regexp.MustCompile(`(?: \(\d+\))? (panicked at \S+:)\n`)
)

// readCargo reads what the script collect prints.
func readCargo(collected, _ string) (results lang.Results, console string) {
	parts := append(strings.Split(collected, "\x1e"), "")
	// A test may print the separator too.
	files := slices.IndexFunc(parts[1:], func(part string) bool { return strings.HasPrefix(part, "./") }) + 1
	if files == 0 {
		files = len(parts) - 1
	}
	log, b := strings.Join(parts[:files], ""), build{sources: map[string]bool{}}
	for name := range strings.Lines(parts[files]) {
		b.sources[path.Clean(strings.TrimSuffix(name, "\n"))] = true
	}
	var shown strings.Builder
	for line := range strings.Lines(log) {
		var a artifact
		if !strings.HasPrefix(line, `{"reason":"`) || json.Unmarshal([]byte(line), &a) != nil {
			shown.WriteString(line)
		} else if a.Reason == "compiler-artifact" && strings.HasPrefix(a.Target.Root, contract.Workspace+"/") {
			a.Target.Root = path.Clean(strings.TrimPrefix(a.Target.Root, contract.Workspace+"/"))
			b.artifacts = append(b.artifacts, a)
		}
	}
	console = panicLine.ReplaceAllString(shown.String(), " $1 ")
	results, found := junit.Read(parts[files+1:])
	for i, c := range results.Cases {
		results.Cases[i] = b.nextestCase(c)
	}
	results.Runner = "cargo"
	headings := heading.FindAllStringSubmatchIndex(console, -1)
	for i, at := range headings {
		end := len(console)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		names := heading.FindStringSubmatch(console[at[0]:at[1]])
		b.readProgram(&results, names[1], names[2], console[at[1]:end])
	}
	if buildFailed.MatchString(log) || !found && len(headings) == 0 && buildError.MatchString(console) && !cannotStart.MatchString(console) && !strings.Contains(console, "no tests to run") {
		results.Cases = append(results.Cases, lang.FailedBuild("cargo build", console, buildError))
	}
	return results, progressLine.ReplaceAllString(console, "")
}

var (
	running  = regexp.MustCompile(`(?m)^running (\d+) tests?$`)
	testLine = regexp.MustCompile(`(?m)\btest (\S.*?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)$`)
	totals   = regexp.MustCompile(`(?m)^test result: \w+\. (.*)$`)
	captured = regexp.MustCompile(`(?m)^---- (.*) stdout ----$`)
	// crashed names the test that took its whole program down.
	crashed = regexp.MustCompile(`thread '(\S+)'(?: \(\d+\))? has overflowed its stack|test (\S+) has been running for over`)
	// wrappedName matches the break that rustdoc puts into a long list of parameters in a name.
	wrappedName = regexp.MustCompile(`(\S,)\n(\S)`)
	example     = regexp.MustCompile(`^(.*?) - (?:(.*) )?\(line (\d+)\)$`)
)

// readProgram reads the output of one program of tests, or that of the examples of one crate.
func (b build) readProgram(results *lang.Results, executable, crate, output string) {
	at := slices.IndexFunc(b.artifacts, func(a artifact) bool {
		return crate == "" && path.Base(a.Executable) == path.Base(executable) || crate != "" && underscored(a.Target.Name) == underscored(crate)
	})
	if at < 0 {
		return // a test has started cargo, or has printed what looks like it
	}
	if crate != "" {
		output = wrappedName.ReplaceAllString(output, "$1$2")
	}
	root, starts := b.artifacts[at].Target.Root, running.FindAllStringSubmatchIndex(output, -1)
	if len(starts) == 0 {
		// The program has no harness, so it is one test.
		c := lang.Case{ID: root, File: root, Status: lang.Passed}
		if buildError.MatchString(output) {
			c.Status, c.Message = lang.Failed, output
		}
		results.Cases = append(results.Cases, c)
	}
	var cases []lang.Case
	for i, start := range starts {
		end := len(output)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		count, _ := strconv.Atoi(output[start[2]:start[3]])
		part := readHarness(output[start[1]:end], count)
		if cases = append(cases, part.Cases...); part.Problem != "" {
			results.Distrust(part.Problem + " in " + root)
			results.Cases = append(results.Cases, lang.Case{ID: root, Status: lang.Errored, Message: lang.Unfinished + "\n" + progressLine.ReplaceAllString(output[start[1]:end], "")})
		}
	}
	// Examples of one item share an id, and are numbered in this order.
	slices.SortStableFunc(cases, func(a, b lang.Case) int { return cmp.Or(exampleLine(a)-exampleLine(b), strings.Compare(a.ID, b.ID)) })
	for _, c := range cases {
		results.Cases = append(results.Cases, b.located(c, root))
	}
}

func exampleLine(c lang.Case) (line int) {
	if match := example.FindStringSubmatch(c.ID); match != nil {
		line, _ = strconv.Atoi(match[3])
	}
	return line
}

// readHarness reads one run of the standard harness. What a test's child prints may land between a name and its
// outcome, so the list of failures and the totals decide.
func readHarness(output string, count int) (p lang.Results) {
	p.Runner = "cargo"
	listed, failures, _ := strings.Cut(output, "\nfailures:\n")
	summary := totals.FindAllStringSubmatch(output, -1)
	lines := testLine.FindAllStringSubmatch(listed, -1)
	if len(lines) > count {
		lines = slices.DeleteFunc(lines, func(line []string) bool { return strings.HasSuffix(line[1], ".rs") }) // those of trybuild
	}
	messages, names := captured.Split(failures, -1)[1:], captured.FindAllStringSubmatch(failures, -1)
	for _, line := range lines {
		c := lang.Case{ID: line[1], Status: lang.Passed}
		switch {
		case strings.HasPrefix(line[2], "ignored"):
			c.Status = lang.Skipped
		case strings.HasPrefix(line[2], "FAILED") || strings.Contains(failures, "\n    "+c.ID+"\n"):
			c.Status = lang.Failed
			if at := slices.IndexFunc(names, func(name []string) bool { return name[1] == c.ID }); at >= 0 {
				message, _, _ := strings.Cut(messages[at], "\nfailures:\n")
				c.Message = progressLine.ReplaceAllString(message, "")
			}
		case summary == nil && line[2] != "ok":
			continue
		}
		p.Cases = append(p.Cases, c)
	}
	if summary == nil {
		for _, match := range crashed.FindAllStringSubmatch(output, -1) {
			if name := match[1] + match[2]; !slices.ContainsFunc(p.Cases, func(c lang.Case) bool { return c.ID == name }) {
				p.Cases = append(p.Cases, lang.Case{ID: name, Status: lang.Failed, Message: lang.Unfinished + "\n" + match[0]})
			}
		}
		p.Distrust("the tests ended early")
		return p
	}
	counts := lang.Tallies(summary[len(summary)-1][1:])
	p.Expect(counts["passed"], "passed", lang.Passed)
	p.Expect(counts["failed"], "failed", lang.Failed)
	return p
}

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

// located gives a test of the crate that starts in root its file, and an id that no edit to other code changes.
func (b build) located(c lang.Case, root string) lang.Case {
	if match := example.FindStringSubmatch(c.ID); match != nil {
		// The path starts at the workspace or at the package, and may lead to a README.
		c.File = path.Clean(match[1])
		for _, dir := range lang.Upwards(path.Dir(root)) {
			if first, _, _ := strings.Cut(match[1], "/../"); b.sources[path.Join(dir, match[1])] || path.Join(dir, first) == path.Dir(root) {
				c.File = path.Join(dir, match[1])
				break
			}
		}
		c.ID = c.File + "::(example) " + cmp.Or(generics.ReplaceAllString(match[2], ""), "(crate)")
		return c
	}
	c.File = root
	dir, modules := path.Dir(root), strings.Split(c.ID, "::")
	for _, module := range modules[:len(modules)-1] {
		dir = path.Join(dir, strings.TrimPrefix(module, "r#"))
		if file := dir + ".rs"; b.sources[file] {
			c.File = file
		} else if file := dir + "/mod.rs"; b.sources[file] {
			c.File = file
		}
	}
	c.ID = c.File + "::" + c.ID
	return c
}

var packageInID = regexp.MustCompile(`^([\w-]+) |#([\w-]+)@|/([\w-]+)#[\d.]`)

// nextestCase turns an id such as "shop::bin/till::tests::total" into the one that cargo test would give.
func (b build) nextestCase(c lang.Case) lang.Case {
	root, program := "", ""
	for _, a := range b.artifacts {
		names := packageInID.FindStringSubmatch(a.Package)
		if names == nil || len(a.Target.Kind) == 0 {
			continue
		}
		id := cmp.Or(names[1:]...) + "::"
		switch kind := a.Target.Kind[0]; kind {
		case "test":
			id += a.Target.Name + "::"
		case "bin", "example", "bench", "custom-build":
			id += kind + "/" + a.Target.Name + "::"
		}
		if strings.HasPrefix(c.ID, id) && len(id) > len(program) {
			root, program = a.Target.Root, id
		}
	}
	if root == "" {
		return c
	}
	c.ID, c.Message = strings.TrimPrefix(c.ID, program), panicLine.ReplaceAllString(c.Message, " $1 ")
	return b.located(c, root)
}
