package command

import (
	"strings"
	"testing"
)

func TestAClientIsNotGivenTheVersionTwice(t *testing.T) {
	for command, want := range map[string]string{
		"vllm --base-url http://h/v1":                           "http://h",
		"vllm --base-url http://h/v1 --endpoint /v1/embeddings": "http://h",
		"vllm --base-url http://h/v1 --endpoint=/completions":   "http://h/v1",
		"other --base-url http://h/v1":                          "http://h/v1",
	} {
		arguments := strings.Fields(command)
		sendVersionOnce(arguments[0], arguments)
		if arguments[2] != want {
			t.Errorf("%s gives %s", command, arguments[2])
		}
	}
}
