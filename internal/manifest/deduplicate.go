package manifest

import "fmt"

// DuplicateError reports two objects with the same key and different content.
type DuplicateError struct {
	Key           Key
	First, Second *Object
}

func (e DuplicateError) Error() string {
	return fmt.Sprintf("%s: %s differs from its copy in %s", e.Second.Origin, e.Key, e.First.Origin)
}

// Deduplicate returns the first object for each key. A later object with the same key is dropped, and is reported in
// conflicts if its content differs. A skipped hook conflicts with nothing, because it is never applied.
func Deduplicate(objects []*Object, getKey func(*Object) Key) (unique []*Object, conflicts []DuplicateError) {
	unique = make([]*Object, 0, len(objects))
	seen := make(map[Key]*Object, len(objects))
	for _, object := range objects {
		key := getKey(object)
		switch first := seen[key]; {
		case IsSkippedHook(object.Annotations):
			unique = append(unique, object)
		case first == nil:
			seen[key] = object
			unique = append(unique, object)
		case first.Hash != object.Hash:
			conflicts = append(conflicts, DuplicateError{Key: key, First: first, Second: object})
		}
	}
	return unique, conflicts
}

// KeyAsWritten is the key function for Deduplicate when no cluster is available to resolve the scope of each kind.
func KeyAsWritten(o *Object) Key { return o.Key }
