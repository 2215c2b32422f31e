package model

// Limits is what a back end must make room for. It keeps matrices as f16.
type Limits struct {
	// Batch is the most rows in a run, and Tokens the most tokens in a row.
	Batch, Tokens int
	// Instances is how many runs may be under way at once. They share the weights.
	Instances int
}

// Row is one text. Tokens that the request masked are already left out,
// so rows differ in length and there is no padding.
type Row struct {
	// Tokens has at least one id, each below Shape.Vocabulary.
	Tokens []int32
	// Positions has each token's position, below Shape.Positions.
	Positions []int32
}

// Backend runs a model.
//
// What a row computes does not depend on the rest of its batch, on its place there, or on the instance:
// not in a single bit.
type Backend interface {
	// Run writes Shape.Labels logits for each of rows, of which there is at least one, to logits.
	// The caller checks that they are finite.
	// Calls may overlap if their instances, counted from 0, differ. An error means that the back end can do no more.
	Run(instance int, rows []Row, logits []float32) error
	// About is what it adds to the about route.
	About() map[string]string
	// InstanceKind is the kind of its instance group in Triton's model configuration.
	InstanceKind() string
	Close() error
}
