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
func parseJUnit(text string) (p parsed, found bool) {
	p.runner = "junit"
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
			p.distrust("a JUnit report is damaged: " + err.Error())
		} else if strings.HasPrefix(root.XMLName.Local, "testsuite") {
			found = true
			p.addSuite(root)
		}
	}
	return p, found
}

func (p *parsed) addSuite(suite junitSuite) {
	start := len(p.cases)
	for _, test := range suite.Cases {
		c := Case{
			ID:   strings.TrimPrefix(cmp.Or(test.Class, suite.Name)+"::"+test.Name, "::"),
			File: strings.TrimPrefix(test.File, sandbox.Workspace+"/"), Status: Passed,
		}
		// Worst last, so that it wins.
		for i, notes := range [][]junitNote{test.Skips, test.Failures, test.Errors} {
			for _, note := range notes {
				c.Status, c.Message = []Status{Skipped, Failed, Errored}[i], c.Message+note.Message+"\n"+note.Text+"\n"
			}
		}
		p.cases = append(p.cases, c)
	}
	for _, inner := range suite.Suites {
		p.addSuite(inner)
	}
	own := Report{Cases: p.cases[start:]}
	tests, _ := strconv.Atoi(suite.Tests)
	failures, _ := strconv.Atoi(suite.Failures)
	if tests > len(own.Cases) || (failures > 0 && own.Count(Failed)+own.Count(Errored) == 0) {
		p.distrust(fmt.Sprintf("the JUnit suite %q counts tests or failures that it does not list", suite.Name))
	}
}
