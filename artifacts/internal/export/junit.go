package export

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"assay/internal/record"
)

type suite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Labels   *properties `xml:"properties"`
	Cases    []testCase  `xml:"testcase"`
}

type properties struct {
	List []property `xml:"property"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Output  string   `xml:"system-out,omitempty"`
}

type problem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
}

// WriteJUnit writes a test case for each gate on each cell. The first case is the run itself, so that one that
// was cut short, or failed for want of trials, cannot look like a pass.
func (r Results) WriteJUnit(w io.Writer) error {
	p := r.Lock.Plan
	s := suite{Name: escapeControls(p.Name)}
	if labels := r.Lock.Labels; len(labels) > 0 {
		s.Labels = &properties{lo.Map(labels.Keys(), func(key string, _ int) property {
			return property{escapeControls(key), escapeControls(labels[key])}
		})}
	}
	s.Cases = []testCase{{Class: s.Name, Name: "the run is complete"}}
	if len(r.Problems) > 0 || r.Status == record.StatusIncomplete {
		s.Cases[0].Error, s.Errors = &problem{r.Status, escapeControls(strings.Join(r.Problems, "; "))}, 1
	}
	for _, gate := range r.Gates {
		c := testCase{Class: s.Name + "." + escapeControls(gate.Name), Name: escapeControls(p.Cells[gate.Cell].Label())}
		if message := escapeControls(gate.Message); gate.Fails {
			c.Failure = &problem{gate.Verdict, message}
			s.Failures++
		} else if gate.Verdict != record.Pass {
			c.Output = gate.Verdict + ": " + message
		}
		s.Cases = append(s.Cases, c)
	}
	s.Tests = len(s.Cases)
	encoded, err := xml.MarshalIndent(s, "  ", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, encoded)
	}
	return err
}
