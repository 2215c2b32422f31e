// Package version names this release.
package version

// Number is the version that locks record and that a pipeline's requires is checked against.
const Number = "0.2.0"
