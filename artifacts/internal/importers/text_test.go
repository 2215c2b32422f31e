package importers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNamesInAnotherEncodingStayApart(t *testing.T) {
	const want = "caf%E9 caf%E8 café \ufffd"
	if got, err := decode([]byte("caf\xe9 caf\xe8 café \ufffd")); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUnitsAndSpacesInWindows1252ChangeNoFigure(t *testing.T) {
	const log = "timestamp, temperature.gpu [°C], clocks.current.sm [MHz]\n" +
		"2024/01/01 10:00:00.000, 50, 1400\u00a0MHz\n2024/01/01 10:00:01.000, 51 °C, 1410\u00a0MHz\n"
	saved := strings.NewReplacer("°", "\xb0", "\u00a0", "\xa0").Replace(log)
	if diff := cmp.Diff(stored(read(t, log)), stored(read(t, saved))); diff != "" {
		t.Error(diff)
	}
}
