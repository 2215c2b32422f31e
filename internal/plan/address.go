package plan

import "strings"

// apiVersion ends the base URL that OpenAI's clients take, and begins the paths of that API.
const apiVersion = "/v1"

// Root gives a server's URL without a final /v1.
func Root(address string) string {
	// The host itself may be named v1.
	if root, cut := strings.CutSuffix(address, apiVersion); cut && !strings.HasSuffix(root, "/") {
		return root
	}
	return address
}

// Base gives what comes before a path in a request's URL, so that a /v1 which both have is sent once.
func Base(address, path string) string {
	if strings.HasPrefix(path, apiVersion+"/") {
		return Root(address)
	}
	return address
}
