// Package tokenizertest is what the tests share that hold a tokenizer to Hugging Face's.
package tokenizertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Jumble joins count parts, each drawn at random.
func Jumble(random *rand.Rand, parts []string, count int) string {
	var text strings.Builder
	for range count {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

// Ask gives a question to the calling package's testdata/oracle.py and reads its answer, both as JSON.
// The environment variable pythonVariable names the interpreter.
func Ask(t *testing.T, pythonVariable string, question, answer any, args ...string) {
	t.Helper()
	input, err := json.Marshal(question)
	if err != nil {
		t.Fatal(err)
	}
	oracle := exec.CommandContext(t.Context(), cmp.Or(os.Getenv(pythonVariable), "python3"),
		append([]string{"testdata/oracle.py"}, args...)...)
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	output, err := oracle.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		t.Fatalf("%v: %.200s", err, output)
	}
}
