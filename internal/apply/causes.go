package apply

import (
	"regexp"
	"strings"
)

// maxValueLength is the length from which a message omits a map or a list that the server has printed.
const maxValueLength = 60

// structuredValuePattern matches a cause up to the first bracket of its value, which is JSON or Go syntax.
var structuredValuePattern = regexp.MustCompile(`^Invalid value: [&*\w.]*[{\[]`)

// shortenCause removes a long value before the reason in a validation error, and a diff after it.
func shortenCause(message string) string {
	message, _, _ = strings.Cut(message, "\n")
	if !structuredValuePattern.MatchString(message) {
		return message
	}
	// Masking keeps the indexes, and hides the brackets inside strings.
	masked := quotedValuePattern.ReplaceAllStringFunc(message, func(quoted string) string { return strings.Repeat("_", len(quoted)) })
	depth := 0
	for i := len("Invalid value: "); i < len(masked); i++ {
		switch {
		case masked[i] == '{' || masked[i] == '[':
			depth++
		case masked[i] == '}' || masked[i] == ']':
			depth--
		case depth == 0 && strings.HasPrefix(masked[i:], ": "):
			if i > maxValueLength {
				return message[i+len(": "):]
			}
			return message
		}
	}
	return message
}
