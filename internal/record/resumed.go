package record

import "slices"

// Resumed reports whether a run's attempts were made by more than one process.
func Resumed(lock *Lock, attempts []Attempt) bool {
	return !lock.Imported && slices.ContainsFunc(attempts, func(a Attempt) bool { return a.Clock != attempts[0].Clock })
}

// Conditions holds what may bear on speed and is not in the plan: by subject, such as a server, the fingerprint of
// each thing seen of it. A fingerprint is too short to give a value away.
type Conditions map[string]map[string]string
