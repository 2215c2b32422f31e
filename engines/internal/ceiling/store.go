package ceiling

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"assay/engines/internal/cuda"
)

// place tells apart the MIG slices of one card, which share its UUID.
func place(device cuda.Device) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "assay", "ceilings",
		fmt.Sprintf("%s-%dsm-%dmib.json", device.UUID, device.SMs, device.MemoryBytes>>20)), err
}

// Keep stores a card's rates in the user's cache, in place of any earlier ones.
func Keep(device cuda.Device, rates Rates) error {
	path, err := place(device)
	if err != nil {
		return err
	}
	text, err := json.Marshal(rates)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

// Recall returns the rates that Keep stored, or the reason that there are none. An engine recalls and never measures:
// that would add to its cold start, heat and memory, and under a locked clock would lower the ceiling to match.
func Recall(device cuda.Device) (Rates, error) {
	path, err := place(device)
	if err != nil {
		return Rates{}, err
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Rates{}, errors.New("this card's ceilings are not measured; run assay doctor")
	} else if err != nil {
		return Rates{}, err
	}
	var rates Rates
	if json.Unmarshal(text, &rates) != nil || rates.CopyBytesPerSecond <= 0 || rates.MatrixFLOPS <= 0 {
		return Rates{}, fmt.Errorf("%s is damaged; run assay doctor", path)
	}
	return rates, nil
}
