package artifacts

import (
	"fmt"
	"strings"
)

// Verification is what checking a run found.
type Verification struct {
	Verified bool   `json:"verified"`
	ID       string `json:"id"`
	// Status is the run's own. A run that failed its gates can verify.
	Status     string     `json:"status,omitempty"`
	Checked    Checked    `json:"checked"`
	Mismatches []Mismatch `json:"mismatches"`
	// Unlisted counts the mismatches beyond those listed.
	Unlisted     int            `json:"mismatches_unlisted,omitempty"`
	OnlyReported []OnlyReported `json:"only_reported"`
	Corrected    []Corrected    `json:"corrected"`
	Signatures   []Signature    `json:"signatures"`
	// Withheld names the sealed logs and inputs that this copy says it is without.
	Withheld []string `json:"withheld"`
	Notes    []string `json:"notes"`
	// NotProved is what holds of any run that verifies.
	NotProved []string `json:"not_proved"`

	// Run is set if the lock and the figures are those that were sealed.
	Run *Run `json:"-"`
}

// Checked counts what was compared.
type Checked struct {
	Files    int `json:"files"`
	Attempts int `json:"attempts"`
	Metrics  int `json:"metrics"` // of attempts
	Figures  int `json:"figures"` // of cells
	Gates    int `json:"gates"`
	Pages    int `json:"pages"`
	Tables   int `json:"tables"`
}

// Mismatch is a file, or a place in one, that is not as it should be.
type Mismatch struct {
	File    string `json:"file"`
	Where   string `json:"where,omitempty"`
	Message string `json:"message"`
}

func (m Mismatch) String() string {
	if m.Where == "" {
		return m.File + ": " + m.Message
	}
	return m.File + ": " + m.Where + ": " + m.Message
}

// OnlyReported lists the figures of a cell that rest on another tool's word.
type OnlyReported struct {
	Cell    string   `json:"cell"`
	Tool    string   `json:"tool"`
	Metrics []string `json:"metrics"`
}

// Corrected is the median of a figure of an older run, as it was stored and as today's definitions give it.
type Corrected struct {
	Cell    string   `json:"cell"`
	Metric  string   `json:"metric"`
	Stored  *float64 `json:"stored"`
	Today   *float64 `json:"today"`
	Missing string   `json:"missing,omitempty"` // why Today is nil
}

const (
	maxListed  = 1000
	maxMessage = 600
)

func shortened(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage], "") + "…"
}

// Differ records a mismatch.
func (v *Verification) Differ(file, where, format string, args ...any) {
	v.Verified = false
	if len(v.Mismatches) == maxListed {
		v.Unlisted++
		return
	}
	v.Mismatches = append(v.Mismatches,
		Mismatch{shortened(file), shortened(where), shortened(fmt.Sprintf(format, args...))})
}

// Note records what a reader should know, and is no mismatch.
func (v *Verification) Note(format string, args ...any) {
	if len(v.Notes) < maxListed {
		v.Notes = append(v.Notes, shortened(fmt.Sprintf(format, args...)))
	}
}

var notProved = []string{
	"That the rows were really observed: whoever made the run could have invented them, or its windows and hardware. " +
		"Only a rerun tests that.",
	"That this is the only run that was made, and not the best of many.",
	"That the method is sound: see assay audit.",
}
