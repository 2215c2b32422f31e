package record

// Correction is a stored figure of a cell for which today's definitions give another value.
type Correction struct {
	Cell          int
	Metric        string
	Stored, Today Figure
}
