package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// WithoutField returns a copy of o, with the same Hash, without the field at path. path has the API server's syntax,
// such as .spec.ports[port=53,protocol="UDP"].extra. It returns false if there is no such field, or if path is a list
// item or a field that identifies the object.
func (o *Object) WithoutField(path string) (*Object, bool) {
	content := o.RequestContent()
	steps, ok := resolvePath(content, path)
	if !ok || steps[len(steps)-1].index >= 0 || slices.Contains([]string{".apiVersion", ".kind", ".metadata", ".metadata.name"}, path) {
		return nil, false
	}
	var parent any = content
	for _, step := range steps[:len(steps)-1] {
		parent = step.selectFrom(parent)
	}
	delete(nestedMap(parent), steps[len(steps)-1].field)
	return o.WithContent(content), true
}

// HasField reports whether content has a value at path, which has the syntax that WithoutField accepts.
func HasField(content Tree, path string) bool {
	_, ok := resolvePath(content, path)
	return ok
}

// pathStep selects a list item if index is not negative, and otherwise a map field.
type pathStep struct {
	field string
	index int
}

func (s pathStep) selectFrom(value any) any {
	if s.index >= 0 {
		return nestedList(value)[s.index]
	}
	return nestedValue(value, s.field)
}

// resolvePath returns the steps from value to the field at path. Dots in map keys are not escaped in path, so it tries
// each key of value that path could start with.
func resolvePath(value any, path string) ([]pathStep, bool) {
	for _, next := range findFirstSteps(value, path) {
		if next.rest == "" {
			return []pathStep{next.step}, true
		}
		if steps, ok := resolvePath(next.step.selectFrom(value), next.rest); ok {
			return append([]pathStep{next.step}, steps...), true
		}
	}
	return nil, false
}

// stepCandidate is a possible first step of a path, and the remainder of that path.
type stepCandidate struct {
	step pathStep
	rest string
}

func findFirstSteps(value any, path string) []stepCandidate {
	if list, ok := value.([]any); ok {
		return findItemSteps(list, path)
	}
	var candidates []stepCandidate
	for key := range nestedMap(value) {
		if rest, ok := strings.CutPrefix(path, "."+key); ok {
			candidates = append(candidates, stepCandidate{pathStep{key, -1}, rest})
		}
	}
	// Try the longest key first: if several match, the key that contains dots is the one that no schema declares.
	slices.SortFunc(candidates, func(a, b stepCandidate) int { return len(b.step.field) - len(a.step.field) })
	return candidates
}

const keyFieldSyntax = `([^=,\[\]"]+)=("(?:[^"\\]|\\.)*"|[^,\]"]*)`

var (
	indexSelectorPattern = regexp.MustCompile(`^\[(\d+)\]`)
	keyFieldPattern      = regexp.MustCompile(keyFieldSyntax)
	keySelectorPattern   = regexp.MustCompile(`^\[(?:` + keyFieldSyntax + `,?)+\]`)
)

func findItemSteps(list []any, path string) []stepCandidate {
	if match := indexSelectorPattern.FindStringSubmatch(path); match != nil {
		if i, err := strconv.Atoi(match[1]); err == nil && i < len(list) {
			return []stepCandidate{{pathStep{index: i}, path[len(match[0]):]}}
		}
		return nil
	}
	for i, item := range list {
		if _, isMap := item.(Tree); !isMap && path == "[="+formatPathValue(item)+"]" {
			return []stepCandidate{{pathStep{index: i}, ""}}
		}
	}
	selector := keySelectorPattern.FindString(path)
	fields := keyFieldPattern.FindAllStringSubmatch(selector, -1)
	// The API server defaults key fields, so an item may omit some. Select the items with the most matching fields.
	var candidates []stepCandidate
	maxMatchCount := 1
	for i, item := range list {
		matchCount := countMatchingFields(nestedMap(item), fields)
		if matchCount > maxMatchCount {
			candidates, maxMatchCount = nil, matchCount
		}
		if matchCount == maxMatchCount {
			candidates = append(candidates, stepCandidate{pathStep{index: i}, path[len(selector):]})
		}
	}
	return candidates
}

// countMatchingFields returns how many of fields, which are matches of keyFieldPattern, are present in item.
// It returns 0 if any of them has a different value.
func countMatchingFields(item Tree, fields [][]string) int {
	matchCount := 0
	for _, field := range fields {
		value, present := item[field[1]]
		if !present {
			continue
		}
		if formatPathValue(value) != field[2] {
			return 0
		}
		matchCount++
	}
	return matchCount
}

// formatPathValue formats value as the API server does in a field path.
func formatPathValue(value any) string {
	if text, ok := AsString(value); ok {
		return strconv.Quote(text)
	}
	return fmt.Sprint(value)
}
