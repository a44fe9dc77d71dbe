package render

import "strings"

// wildcard stands for any text in a wildcardPattern. No valid name contains it.
const wildcard = "\x00"

// wildcardPattern is literal text that may contain wildcards.
type wildcardPattern string

func (p wildcardPattern) hasWildcard() bool { return strings.Contains(string(p), wildcard) }

func (p wildcardPattern) matches(text string) bool {
	literal, rest, found := strings.Cut(string(p), wildcard)
	if !found {
		return text == literal
	}
	text, matched := strings.CutPrefix(text, literal)
	for matched {
		if literal, rest, found = strings.Cut(rest, wildcard); !found {
			return strings.HasSuffix(text, literal)
		}
		_, text, matched = strings.Cut(text, literal)
	}
	return false
}
