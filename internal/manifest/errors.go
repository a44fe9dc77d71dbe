package manifest

import (
	"fmt"
	"strings"
)

// Error is an error with the location in the input at which it occurred.
type Error struct {
	Origin Origin
	Err    error
}

func (e *Error) Error() string {
	if location := e.Origin.String(); location != "" {
		return location + ": " + e.Err.Error()
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Errors lists all errors of a source in input order. Its message includes only the first few.
type Errors []error

func (e Errors) Error() string {
	const maxMessages = 5
	var messages []string
	for _, err := range e[:min(len(e), maxMessages)] {
		messages = append(messages, err.Error())
	}
	if len(e) > maxMessages {
		messages = append(messages, fmt.Sprintf("and %d more", len(e)-maxMessages))
	}
	return strings.Join(messages, "; ")
}

func (e Errors) Unwrap() []error { return e }

// lineError is an error at a line of a document. Only excerpt may contain text from the document.
type lineError struct {
	line    int
	message string
	excerpt string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.formatMessage(false)) }

// formatMessage returns the message, followed by the excerpt unless sensitive is true.
func (e *lineError) formatMessage(sensitive bool) string {
	if sensitive || e.excerpt == "" {
		return e.message
	}
	return fmt.Sprintf("%s: %.60q", e.message, e.excerpt)
}
