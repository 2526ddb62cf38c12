package testreport

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"hydranet/internal/lang"
)

var (
	tapPoint     = regexp.MustCompile(`^( *)(not )?ok(?: +(\d+))?(?: +-)?(?: +(.*?))?\s*$`)
	tapDirective = regexp.MustCompile(`(?i)(?:^|\s+)#\s*(skip|todo|time=|in \d).*$`)
	tapPlan      = regexp.MustCompile(`(?m)^1\.\.(\d+)\s*(#.*)?$`)
	// tapStart tells TAP from other output that happens to say "ok", as Go's does.
	tapStart = regexp.MustCompile(`(?m)^TAP version \d+|^1\.\.\d+\s*(#.*)?$`)
)

// groupsPragma is written by the hook for tape, whose points are single assertions below a comment that names their test.
const groupsPragma = "pragma +comments_name_tests"

// tapReader reads the Test Anything Protocol, versions 12 to 14, from one stream or several in a row.
type tapReader struct {
	lang.Results
	// depths are the indents of the cases, and last is the case that a diagnostic belongs to, or -1.
	depths []int
	last   int
	// planned and points count the top level's.
	planned, points int
	// group is the test that a comment has named, and groupStart its first assertion.
	grouped    bool
	group      string
	groupStart int
}

// parseTAP returns false for a text that holds no TAP.
func parseTAP(text string) (lang.Results, bool) {
	if !tapStart.MatchString(text) {
		return lang.Results{}, false
	}
	r := tapReader{Results: lang.Results{Runner: "tap"}, last: -1}
	yamlEnd := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		point, plan := tapPoint.FindStringSubmatch(line), tapPlan.FindStringSubmatch(line)
		switch {
		case yamlEnd != "" && (line == "" || strings.HasPrefix(line, strings.TrimSuffix(yamlEnd, "..."))):
			if r.diagnose(line); line == yamlEnd {
				yamlEnd = ""
			}
		case strings.TrimSpace(line) == "---" && line != "---":
			yamlEnd = strings.TrimSuffix(line, "---") + "..."
		case line == "ok" && r.planned > 0 && r.points == r.planned:
			// prove ends each file's points with a verdict of its own.
		case point != nil && len(point[1])%2 == 0:
			yamlEnd = ""
			r.point(len(point[1]), point[2] == "", point[3], point[4])
		case plan != nil:
			n, _ := strconv.Atoi(plan[1])
			r.endGroup(true)
			r.planned, r.grouped, r.last = r.planned+n, false, -1 // the comments after a plan are totals
		case line == groupsPragma:
			r.endGroup(false)
			r.grouped = true
		case strings.HasPrefix(line, "Bail out!"):
			r.Distrust("the runner gave up: " + line)
		case r.grouped && strings.HasPrefix(line, "# "):
			r.endGroup(true)
			r.group, r.groupStart = line[len("# "):], len(r.Cases)
		case strings.HasPrefix(strings.TrimSpace(line), "#") && !strings.Contains(line, "# Subtest"):
			r.diagnose(line)
		}
	}
	r.endGroup(false)
	if r.planned != r.points || !tapPlan.MatchString(text) {
		r.Distrust(fmt.Sprintf("the TAP output plans %d tests and reports %d", r.planned, r.points))
	}
	return r.Results, true
}

func (r *tapReader) diagnose(line string) {
	if r.last >= 0 && r.Cases[r.last].Broken() && len(r.Cases[r.last].Message) < maxMessage {
		r.Cases[r.last].Message += line + "\n"
	}
}

// point adds a test. Its subtests came before it, further indented, and get its name in front of theirs.
func (r *tapReader) point(depth int, ok bool, number, text string) {
	c := lang.Case{ID: cmp.Or(tapDirective.ReplaceAllString(text, ""), "test "+number), Status: lang.Failed}
	if directive := tapDirective.FindStringSubmatch(text); directive != nil && (strings.EqualFold(directive[1], "todo") || ok && strings.EqualFold(directive[1], "skip")) {
		c.Status = lang.Skipped
	} else if ok {
		c.Status = lang.Passed
	}
	for i := len(r.Cases) - 1; i >= 0 && r.depths[i] > depth; i-- {
		r.Cases[i].ID, r.depths[i] = c.ID+" > "+r.Cases[i].ID, depth
	}
	if depth == 0 {
		r.points++
	}
	r.last, r.Cases, r.depths = len(r.Cases), append(r.Cases, c), append(r.depths, depth)
}

// endGroup replaces a named test's assertions with the test itself. They stay as subtests if it fails.
func (r *tapReader) endGroup(finished bool) {
	if r.group == "" {
		return
	}
	parts := r.Cases[r.groupStart:]
	test := lang.Case{ID: r.group, Status: lang.Passed}
	if name, skipped := strings.CutPrefix(r.group, "SKIP "); skipped {
		test = lang.Case{ID: name, Status: lang.Skipped}
	}
	for i, part := range parts {
		if parts[i].ID, parts[i].Parent = test.ID+" > "+part.ID, test.ID; part.Broken() {
			test.Status, test.Message = lang.Failed, test.Message+part.ID+"\n"+part.Message
		}
	}
	if !finished && test.Status != lang.Failed {
		test = lang.UnfinishedCase(test)
	}
	if !test.Broken() {
		r.Cases = r.Cases[:r.groupStart]
	}
	r.Cases, r.group, r.last = append(r.Cases, test), "", -1
	r.depths = append(r.depths[:len(r.Cases)-1], 0)
}
