package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// Line numbers are zero-based in the parser messages that match this pattern, and one-based in all others.
	zeroBasedLinePattern = regexp.MustCompile(`^did not find expected (<|key|node content|'-'|',')`)
	aliasPattern         = regexp.MustCompile(`\*[\w-]+`)
)

// newSyntaxError converts err, which the YAML parser returned for text, to a lineError.
func newSyntaxError(err error, text []byte) *lineError {
	match := yamlErrorPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	if zeroBasedLinePattern.MatchString(match[2]) {
		line++
	}
	// This is the only parser message that quotes the input, which may be sensitive.
	if name, ok := strings.CutPrefix(match[2], "unknown anchor '"); ok {
		name = strings.TrimSuffix(name, "' referenced")
		return &lineError{line: findAliasLine(text, name), message: "an alias has no anchor in its document", excerpt: name}
	}
	return &lineError{line: max(line, 1), message: "this is not valid YAML or JSON: " + match[2] + findSyntaxHint(text, line)}
}

// findAliasLine returns the line of the first alias called name, which the parser's error omits. It replaces the
// alias's * with @ and parses again: @ is a syntax error, with a line number, wherever an alias is valid, and has no
// effect in strings and comments.
func findAliasLine(text []byte, name string) int {
	modified := aliasPattern.ReplaceAllFunc(text, func(alias []byte) []byte {
		if string(alias[1:]) == name {
			return []byte("@" + name)
		}
		return alias
	})
	decoder := yaml.NewDecoder(bytes.NewReader(modified))
	for {
		if err := decoder.Decode(&yaml.Node{}); err != nil {
			line, _ := strconv.Atoi(yamlErrorPattern.FindStringSubmatch(err.Error())[1])
			return max(line, 1)
		}
	}
}

// findSyntaxHint looks for common copy-and-paste mistakes that the parser's message does not identify, in the lines of
// text up to errorLine+1. It returns a suffix for the message, or "" if it finds none.
func findSyntaxHint(text []byte, errorLine int) string {
	var hint string
	lineNumber := 0
	for line := range bytes.Lines(text) {
		lineNumber++
		if lineNumber > errorLine+1 {
			break
		}
		switch trimmed := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(line, []byte("```")):
			hint = " (remove the Markdown code fence)"
		case bytes.HasPrefix(trimmed, []byte("//")) && (lineNumber == 1 || lineNumber >= errorLine-1):
			hint = " (a comment starts with #, not //)"
		case lineNumber < errorLine-1:
		case bytes.HasPrefix(trimmed, []byte("\t")):
			hint = " (indent with spaces, not tabs)"
		case bytes.Contains(line, []byte("\u00a0")):
			hint = " (there is a no-break space, U+00A0, instead of a space)"
		}
	}
	return hint
}
