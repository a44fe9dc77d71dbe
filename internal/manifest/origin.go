package manifest

import "fmt"

// Origin is a location in the input. Source is empty for a file on disk.
// Document and Line are one-based, and empty documents are not counted.
type Origin struct {
	Source, File   string
	Document, Line int
}

func (o Origin) String() string {
	switch {
	case o.File == "":
		return o.Source
	case o.Source == "" && o.Line == 0:
		return o.File
	case o.Source == "":
		return fmt.Sprintf("%s:%d", o.File, o.Line)
	case o.Line == 0:
		return fmt.Sprintf("%s key %q", o.Source, o.File)
	default:
		return fmt.Sprintf("%s key %q, document %d (line %d)", o.Source, o.File, o.Document, o.Line)
	}
}
