// Package junit reads reports in JUnit's XML format, which runners of any language write.
package junit

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/ianaindex"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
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

// forbidden matches the colour codes and control characters that runners copy into their reports, although XML forbids them.
var forbidden = regexp.MustCompile(`(\x1b|&#27;)\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]|&#([0-8]|1[124-9]|2\d|3[01]);`)

// Read reads some documents. It returns false if none is a report.
func Read(documents []string) (p lang.Results, found bool) {
	p.Runner = "junit"
	for _, document := range documents {
		if strings.TrimSpace(document) == "" {
			continue
		}
		decoder := xml.NewDecoder(strings.NewReader(forbidden.ReplaceAllString(document, "")))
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
			File: strings.TrimPrefix(test.File, contract.Workspace+"/"), Status: lang.Passed,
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
	own := p.Cases[start:]
	tests, _ := strconv.Atoi(suite.Tests)
	failures, _ := strconv.Atoi(suite.Failures)
	if tests > len(own) || failures > 0 && !slices.ContainsFunc(own, lang.Case.Broken) {
		p.Distrust(fmt.Sprintf("the JUnit suite %q counts tests or failures that it does not list", suite.Name))
	}
}
