package persistent

import (
	"assay/engines/internal/turing"
	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/textfile"
)

// loadProgram returns the built-in machine of that name, or else the one in the file of that name, and its text.
func loadProgram(name string) (*turing.Program, []byte, error) {
	read := turing.Builtin
	if setting, _ := engine.Persistent().Setting("program"); setting.NamesFile(name) {
		read = func(path string) ([]byte, error) { return textfile.ReadBytes(path, turing.MaxTableBytes) }
	}
	table, err := read(name)
	if err != nil {
		return nil, nil, fault.BadInputf("program %q is neither a built-in machine nor a readable file: %w", name, err)
	}
	program, err := turing.Parse(table)
	if err != nil {
		return nil, nil, fault.BadInputf("%s: %w", name, err)
	}
	return program, table, nil
}
