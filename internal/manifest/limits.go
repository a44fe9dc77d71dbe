package manifest

import (
	"sync/atomic"

	"github.com/pkg/errors"
)

// Limits on one source, and on all sources of a set.
const (
	// MaxBytes bounds the size after decompression and alias expansion.
	MaxBytes = 64 << 20
	// MaxObjects bounds the number of objects.
	MaxObjects = 3000
	// MaxEntries bounds the number of map entries and list items.
	MaxEntries = 4_000_000
)

// Limits on one document.
const (
	// MaxDepth bounds the nesting of maps and lists.
	MaxDepth = 200
	// MaxAliasBytes bounds the total size of alias expansions.
	MaxAliasBytes = 4 << 20
	// MaxDocumentEntries bounds the number of map entries and list items, and therefore the parser's memory use.
	MaxDocumentEntries = 1_000_000
)

// sourceUsage counts the bytes, objects and entries of one source. It is safe for concurrent use.
type sourceUsage struct {
	bytes, objects, entries atomic.Int64
	// aliasEntries counts the entries of alias expansions, which MaxBytes already bounds.
	aliasEntries atomic.Int64
}

// checkLimits returns an error if the source exceeds MaxBytes, MaxObjects or MaxEntries.
func (u *sourceUsage) checkLimits() error {
	switch {
	case u.bytes.Load() > MaxBytes:
		return errors.Errorf("the content is larger than %d MiB after decompression and alias expansion", MaxBytes>>20)
	case u.objects.Load() > MaxObjects:
		return errors.Errorf("the content has more than %d objects", MaxObjects)
	case u.entries.Load() > MaxEntries:
		return errors.Errorf("the content has more than %d map entries and list items", MaxEntries)
	default:
		return nil
	}
}

// countEntries returns an upper bound on the number of map entries and list items in text, without parsing it.
// It counts the indicator characters that can start an entry.
func countEntries(text []byte) int64 {
	var count int64
	for i, c := range text {
		switch c {
		case ',', '[', '{', '?':
			count++
		case '-', ':':
			// A non-ASCII byte may start a Unicode line break.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80 {
				count++
			}
		}
	}
	return count
}
