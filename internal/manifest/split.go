package manifest

import (
	"bytes"
	"iter"

	"github.com/pkg/errors"
)

// splitSource splits the files of source into documents. It returns nil as soon as usage exceeds a limit.
func splitSource(source Source, usage *sourceUsage) []*document {
	var documents []*document
	for _, file := range source.Files {
		origin := Origin{Source: source.Name, File: file.Name}
		text, err := file.readText(MaxBytes - usage.bytes.Load() + 1)
		usage.bytes.Add(int64(len(text)))
		if usage.checkLimits() != nil {
			return nil
		}
		if err != nil {
			documents = append(documents, &document{errs: Errors{newReadError(origin, text, err)}})
			continue
		}
		for line, part := range SplitDocuments(normalizeText(text)) {
			origin.Document, origin.Line = origin.Document+1, line
			documents = append(documents, newDocument(part, origin, source.Sensitive, usage))
			if usage.checkLimits() != nil {
				return nil
			}
		}
	}
	return documents
}

// newReadError returns err with its origin, including the document and line if err is a *lineError.
// text is the content that was read before the error.
func newReadError(origin Origin, text []byte, err error) *Error {
	var lineErr *lineError
	if !errors.As(err, &lineErr) {
		return &Error{Origin: origin, Err: err}
	}
	// The appended line represents the unread remainder, so that a document that is empty so far is counted.
	for range SplitDocuments(append(normalizeText(text), '?')) {
		origin.Document++
	}
	origin.Line = lineErr.line
	return &Error{Origin: origin, Err: errors.New(lineErr.message)}
}

// SplitDocuments yields the first line number and the text of each non-empty document in text.
func SplitDocuments(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var start, end, lineNumber int
		firstLine, nonEmpty := 1, false
		for line := range bytes.Lines(text) {
			lineNumber++
			if rest, ok := cutSeparator(line); ok {
				if nonEmpty && !yield(firstLine, text[start:end]) {
					return
				}
				start, firstLine, nonEmpty = end+len(line), lineNumber+1, false
				if hasContent(rest) {
					start, firstLine, nonEmpty = end+len(line)-len(rest), lineNumber, true
				}
			} else if !nonEmpty {
				nonEmpty = hasContent(line)
			}
			end += len(line)
		}
		if nonEmpty {
			yield(firstLine, text[start:])
		}
	}
}

func cutSeparator(line []byte) (rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(line, []byte("---"))
	return rest, ok && (len(rest) == 0 || rest[0] <= ' ' || rest[0] == '#')
}

// hasContent reports whether line is anything other than white space, a comment, the YAML directive or the end marker.
func hasContent(line []byte) bool {
	for part := range bytes.SplitSeq(line, []byte("\r")) {
		part = bytes.TrimSpace(part)
		if len(part) > 0 && part[0] != '#' && !bytes.HasPrefix(part, []byte("%YAML ")) && string(part) != "..." {
			return true
		}
	}
	return false
}
