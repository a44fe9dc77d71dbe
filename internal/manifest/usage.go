package manifest

import (
	"bytes"
	"regexp"
)

// Usage is the size of content after decompression and alias expansion.
type Usage struct {
	Bytes int64
	// Entries counts map entries and list items.
	Entries int64
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	return Usage{Bytes: u.Bytes + other.Bytes, Entries: u.Entries + other.Entries}
}

// Subtract returns u minus other.
func (u Usage) Subtract(other Usage) Usage {
	return Usage{Bytes: u.Bytes - other.Bytes, Entries: u.Entries - other.Entries}
}

// Exceeds reports whether u has more bytes or more entries than limit.
func (u Usage) Exceeds(limit Usage) bool { return u.Bytes > limit.Bytes || u.Entries > limit.Entries }

// Usage returns the size of o.
func (o *Object) Usage() Usage {
	body := o.Encode(EncodeOptions{})
	return Usage{Bytes: int64(len(body)), Entries: countEntries(body)}
}

// Measure returns the usage of source, and parses only the documents that may have aliases. If source exceeds a limit,
// the error is that of Load.
func Measure(source Source) (Usage, error) {
	var usage sourceUsage
	for _, d := range splitSource(source, &usage) {
		if len(d.errs) == 0 && usage.checkLimits() == nil && mayHaveAlias(d.text) {
			d.countAliasExpansions()
		}
	}
	if err := usage.checkLimits(); err != nil {
		return Usage{}, Errors{&Error{Origin: source.origin(), Err: err}}
	}
	return Usage{Bytes: usage.bytes.Load(), Entries: usage.entries.Load() + usage.aliasEntries.Load()}, nil
}

func (d *document) countAliasExpansions() {
	for root, err := range parseRootNodes(d.text) {
		if err == nil {
			_, err = convertRootNode(root, d.usage)
		}
		if err != nil || d.usage.checkLimits() != nil {
			return
		}
	}
}

var anchorNamePattern = regexp.MustCompile(`&[\w-]+`)

// mayHaveAlias reports whether text has both &name and *name for some name.
func mayHaveAlias(text []byte) bool {
	const maxSearches = 32
	anchors := anchorNamePattern.FindAll(text, maxSearches)
	for _, anchor := range anchors {
		if bytes.Contains(text, append([]byte("*"), anchor[1:]...)) {
			return true
		}
	}
	return len(anchors) == maxSearches
}

// CountTextBytes returns the decompressed size of files, or a number greater than limit if it exceeds limit.
func CountTextBytes(files []File, limit int64) (count int64) {
	for _, file := range files {
		text, _ := file.readText(limit - count + 1) // Load reports the error.
		count += int64(len(text))
	}
	return count
}
