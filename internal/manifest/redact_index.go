package manifest

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"index/suffixarray"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"weak"
)

// redactionIndex indexes the values of an object in every encoding in which a message may repeat them.
type redactionIndex struct {
	encodings   []string
	suffixArray *suffixarray.Index // Indexes encodings, in lower case.
	valueWords  map[string]bool    // The words of all values, in lower case.
	keyWords    map[string]bool    // The words of the map keys that are not secret.
}

// redactionIndexCache caches an object's redactionIndex through a weak pointer, because the index is slow to build but
// many times larger than the object.
type redactionIndexCache struct {
	object *Object

	mutex sync.Mutex
	index weak.Pointer[redactionIndex]
}

func (c *redactionIndexCache) getIndex() *redactionIndex {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	index := c.index.Value()
	if index == nil {
		index = newRedactionIndex(c.object)
		c.index = weak.Make(index)
	}
	return index
}

func newRedactionIndex(o *Object) *redactionIndex {
	index := &redactionIndex{valueWords: map[string]bool{}, keyWords: map[string]bool{}}
	content := o.RequestContent()
	deleteKeys(content, "apiVersion", "kind")
	nestedMap(content, "metadata")["name"] = nil
	walkValues(content, func(value any) {
		switch value := value.(type) {
		case Tree:
			for key, item := range value {
				if o.mayHaveSecretKeys() && MayBeSecretKey(key, item) {
					index.addSecretKey(key)
				} else {
					addWords(index.keyWords, key)
				}
			}
		case string, int64, float64:
			index.addValue(fmt.Sprint(value))
		}
	})
	slices.Sort(index.encodings)
	index.encodings = slices.Compact(index.encodings)
	index.suffixArray = suffixarray.New([]byte(strings.ToLower(strings.Join(index.encodings, "\x00"))))
	return index
}

func addWords(set map[string]bool, text string) {
	for _, w := range wordPattern.FindAllString(text, -1) {
		set[w] = true
	}
}

func (index *redactionIndex) addSecretKey(key string) {
	index.addEncodings(key)
	index.encodings = append(index.encodings, strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
}

func (index *redactionIndex) addValue(value string) {
	index.addEncodings(value)
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		index.addEncodings(string(decoded))
	}
}

func (index *redactionIndex) addEncodings(value string) {
	addWords(index.valueWords, strings.ToLower(value))
	trimQuotes := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	index.encodings = append(index.encodings, value, trimQuotes(strconv.Quote(value)), trimQuotes(strconv.QuoteToASCII(value)),
		trimQuotes(string(encodeJSON(value))), url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value)))
	if len(value) < minSubstringLength {
		return
	}
	// The base64 encoding of a value inside a longer text depends on its offset modulo 3.
	index.encodings = append(index.encodings, hex.EncodeToString([]byte(value)),
		base64.StdEncoding.EncodeToString([]byte(value[1:])), base64.StdEncoding.EncodeToString([]byte(value[2:])))
}

func (index *redactionIndex) containsSubstring(text string) bool {
	return len(index.suffixArray.Lookup([]byte(strings.ToLower(text)), 1)) > 0
}

// Matches shorter than these lengths are treated as coincidence.
const (
	minSubstringLength = 4
	minOverlapLength   = 6
)

// matchesWord reports whether text is a word of a value, or else overlaps a value and is not a word of a key.
func (index *redactionIndex) matchesWord(text string) bool {
	if isValueWord := index.valueWords[strings.ToLower(text)]; isValueWord || index.keyWords[text] {
		return isValueWord
	}
	if len(text) >= minSubstringLength && index.containsSubstring(text) {
		return true
	}
	for i := 0; i+minOverlapLength <= len(text); i++ {
		if index.containsSubstring(text[i : i+minOverlapLength]) {
			return true
		}
	}
	return false
}
