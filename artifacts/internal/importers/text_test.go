package importers

import "testing"

func TestNamesInAnotherEncodingStayApart(t *testing.T) {
	const want = "caf%E9 caf%E8 café \ufffd"
	if got, err := decode([]byte("caf\xe9 caf\xe8 café \ufffd")); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
