package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// RedactedPlaceholder replaces secret text in a message.
const RedactedPlaceholder = "[hidden]"

var (
	wordPattern         = regexp.MustCompile(`[\pL\pN]+`)
	quotedStringPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B`)
	byteListPattern     = regexp.MustCompile(`\{0x[0-9a-f]{1,2}(?:, 0x[0-9a-f]{1,2})*\}|\[\d{1,3}(?: \d{1,3})+\]`)
	fieldPathPattern    = regexp.MustCompile(`\.?[A-Za-z][\w/-]*(?:\.[\w/-]+|\[[\w./-]+\])+|\.[A-Za-z]\w*|\b[A-Za-z]\w*[:=]`)
	pointerIndexPattern = regexp.MustCompile(`^\d{1,2}$`)
	listIndexPattern    = regexp.MustCompile(`\[\d+\]`)
)

// allowedWords is the vocabulary of API server error messages. Outside quotes these words are not redacted, because
// they reveal nothing about an object whose values also contain them.
const allowedWords = " a admission allowed alphanumeric already an and apply are at base64 be between body boolean" +
	" byte bytes calling cannot case changed character characters consist create data declared denied duplicate empty" +
	" end entries error errors exists expected failed field for forbidden found got greater illegal immutable in" +
	" inclusive input integer internal invalid is key less list long lower map match may more must no not numeric" +
	" object occurred of only or patch regex request required schema should start string supported than the to too" +
	" type typed unknown unsupported used valid validation value values webhook when with "

// Redact returns message without the values of o, in any encoding in which a server may repeat them. It keeps the
// object's identity, and field paths except for keys that may be secret.
// If o is not Sensitive, it returns message unchanged.
func (o *Object) Redact(message string) string {
	if !o.Sensitive {
		return message
	}
	r := redactor{message: message, index: o.redactionCache.getIndex(), marks: make([]byteMark, len(message))}
	r.keepIdentity(o)
	r.keepFieldPaths()
	r.redactValues()
	r.redactWords()
	r.redactQuotedStrings()
	if o.mayHaveSecretKeys() && strings.HasPrefix(message, "/") {
		r.redactPointerSegments()
	}
	for _, span := range byteListPattern.FindAllStringIndex(message, -1) {
		r.markRange(span[0], span[1], markRedact)
	}
	return r.String()
}

// byteMark records whether one byte of a message is kept or redacted.
type byteMark byte

const (
	markUnset byteMark = iota
	markKeep
	markRedact
)

// redactor redacts one message. marks has one element for each byte of message.
type redactor struct {
	message string
	index   *redactionIndex
	marks   []byteMark
}

func (r *redactor) markRange(start, end int, mark byteMark) {
	for i := start; i < end; i++ {
		r.marks[i] = mark
	}
}

func (r *redactor) isKept(start, end int) bool {
	return !slices.ContainsFunc(r.marks[start:end], func(m byteMark) bool { return m != markKeep })
}

// findSpans returns the start and end offsets of each occurrence of text that is not part of a longer word.
func (r *redactor) findSpans(text string) [][2]int {
	var spans [][2]int
	for from := 0; text != ""; {
		i := strings.Index(r.message[from:], text)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(text)
		if !r.isInsideWord(start) && !r.isInsideWord(end) {
			spans = append(spans, [2]int{start, end})
		}
		from = end
	}
	return spans
}

func (r *redactor) isInsideWord(i int) bool {
	return i > 0 && i < len(r.message) && len(wordPattern.FindString(r.message[i-1:i+1])) == 2
}

func (r *redactor) keepIdentity(o *Object) {
	for _, text := range []string{o.Key.Group, o.Version, o.Key.Kind, o.Key.Namespace, o.Key.Name} {
		for _, span := range r.findSpans(text) {
			r.markRange(span[0], span[1], markKeep)
		}
	}
}

// keepFieldPaths keeps each match of fieldPathPattern that consists only of words from the object's map keys.
func (r *redactor) keepFieldPaths() {
	for _, span := range fieldPathPattern.FindAllStringIndex(r.message, -1) {
		words := wordPattern.FindAllString(listIndexPattern.ReplaceAllString(r.message[span[0]:span[1]], ""), -1)
		if !slices.ContainsFunc(words, func(w string) bool { return !r.index.keyWords[w] }) {
			r.markRange(span[0], span[1], markKeep)
		}
	}
}

func (r *redactor) redactValues() {
	for _, value := range r.index.encodings {
		for _, span := range r.findSpans(value) {
			if !r.isKept(span[0], span[1]) && !isAllowedWord(value) {
				r.markRange(span[0], span[1], markRedact)
			}
		}
	}
}

func (r *redactor) redactWords() {
	for _, span := range wordPattern.FindAllStringIndex(r.message, -1) {
		text := r.message[span[0]:span[1]]
		if r.marks[span[0]] != markRedact && !r.isKept(span[0], span[1]) && !isAllowedWord(text) && r.index.matchesWord(text) {
			r.markRange(span[0], span[1], markRedact)
		}
	}
}

// redactQuotedStrings redacts each whole quoted string that is, or contains, part of a value.
func (r *redactor) redactQuotedStrings() {
	for _, span := range quotedStringPattern.FindAllStringIndex(r.message, -1) {
		start, end := span[0]+1, span[1]-1
		text, err := strconv.Unquote(r.message[span[0]:span[1]])
		if err != nil {
			text = r.message[start:end]
		}
		if !r.isKept(start, end) && (slices.Contains(r.marks[start:end], markRedact) || r.index.containsSubstring(text)) {
			r.markRange(start, end, markRedact)
		}
	}
}

// redactPointerSegments redacts the keys of a JSON pointer that may be secret. A pointer to a difference can name a key
// that only the live object has, from an earlier version of the manifest.
func (r *redactor) redactPointerSegments() {
	start := 0
	for segment := range strings.SplitSeq(r.message, "/") {
		if key := strings.ReplaceAll(segment, "~1", "/"); !pointerIndexPattern.MatchString(key) && MayBeSecretKey(key, true) {
			r.markRange(start, start+len(segment), markRedact)
		}
		start += len(segment) + 1
	}
}

func isAllowedWord(text string) bool {
	return !strings.Contains(text, " ") && strings.Contains(allowedWords, " "+strings.ToLower(text)+" ")
}

// String returns the message with each redacted range replaced by RedactedPlaceholder. Punctuation between two redacted
// ranges is also redacted if it occurs in a value.
func (r *redactor) String() string {
	var out strings.Builder
	for start := 0; start < len(r.message); {
		end := start
		for end < len(r.message) && (r.marks[end] == markRedact) == (r.marks[start] == markRedact) {
			end++
		}
		text := r.message[start:end]
		switch {
		case r.marks[start] != markRedact && (start == 0 || end == len(r.message) || wordPattern.MatchString(text) || !r.index.containsSubstring(text)):
			out.WriteString(text)
		case !strings.HasSuffix(out.String(), RedactedPlaceholder):
			out.WriteString(RedactedPlaceholder)
		}
		start = end
	}
	return out.String()
}
