//go:build !unix

package load

import "assay/internal/plan"

// Connections refuses nothing: there is no such limit to read.
func Connections(_ plan.Load, wanted int) (int, error) { return wanted, nil }
