package testreport

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/ianaindex"

	"hydranet/internal/lang"
	"hydranet/internal/sandbox"
)

// junitSuite is a <testsuite> or a <testsuites>, which nest freely.
type junitSuite struct {
	XMLName  xml.Name
	Name     string       `xml:"name,attr"`
	Tests    string       `xml:"tests,attr"`
	Failures string       `xml:"failures,attr"`
	Suites   []junitSuite `xml:"testsuite"`
	Cases    []struct {
		Name     string      `xml:"name,attr"`
		Class    string      `xml:"classname,attr"`
		File     string      `xml:"file,attr"`
		Failures []junitNote `xml:"failure"`
		Errors   []junitNote `xml:"error"`
		Skips    []junitNote `xml:"skipped"`
	} `xml:"testcase"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parseJUnit reads JUnit XML documents, each ended by a NUL. It returns false if there were none.
func parseJUnit(text string) (p lang.Results, found bool) {
	p.Runner = "junit"
	for document := range strings.SplitSeq(text, "\x00") {
		if strings.TrimSpace(document) == "" {
			continue
		}
		// Runners copy colour codes into their reports, although XML forbids them.
		decoder := xml.NewDecoder(strings.NewReader(colourCode.ReplaceAllString(document, "")))
		decoder.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
			encoding, err := ianaindex.IANA.Encoding(name)
			if encoding == nil {
				return nil, cmp.Or(err, errors.ErrUnsupported)
			}
			return encoding.NewDecoder().Reader(input), nil
		}
		var root junitSuite
		if err := decoder.Decode(&root); err != nil {
			found = true
			p.Distrust("a JUnit report is damaged: " + err.Error())
		} else if strings.HasPrefix(root.XMLName.Local, "testsuite") {
			found = true
			addSuite(&p, root)
		}
	}
	return p, found
}

func addSuite(p *lang.Results, suite junitSuite) {
	start := len(p.Cases)
	for _, test := range suite.Cases {
		c := lang.Case{
			ID:   strings.TrimPrefix(cmp.Or(test.Class, suite.Name)+"::"+test.Name, "::"),
			File: strings.TrimPrefix(test.File, sandbox.Workspace+"/"), Status: lang.Passed,
		}
		// Worst last, so that it wins.
		for i, notes := range [][]junitNote{test.Skips, test.Failures, test.Errors} {
			for _, note := range notes {
				c.Status, c.Message = []lang.Status{lang.Skipped, lang.Failed, lang.Errored}[i], c.Message+note.Message+"\n"+note.Text+"\n"
			}
		}
		p.Cases = append(p.Cases, c)
	}
	for _, inner := range suite.Suites {
		addSuite(p, inner)
	}
	own := Report{Cases: p.Cases[start:]}
	tests, _ := strconv.Atoi(suite.Tests)
	failures, _ := strconv.Atoi(suite.Failures)
	if tests > len(own.Cases) || (failures > 0 && own.Count(lang.Failed)+own.Count(lang.Errored) == 0) {
		p.Distrust(fmt.Sprintf("the JUnit suite %q counts tests or failures that it does not list", suite.Name))
	}
}
