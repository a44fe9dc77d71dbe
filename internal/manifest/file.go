package manifest

import (
	"bytes"
	"compress/gzip"
	"io"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// GzipSuffix is the file name suffix of a compressed file.
const GzipSuffix = ".gz"

// File is one key of a source, or a file on disk. Data is gzip-compressed if Name ends in GzipSuffix.
type File struct {
	Name string
	Data []byte
}

// DecodeText returns the decompressed content as UTF-8. Content that exceeds MaxBytes is truncated after MaxBytes+1.
func (f File) DecodeText() ([]byte, error) {
	text, err := f.readText(MaxBytes + 1)
	return normalizeText(text), err
}

// readText returns at most limit bytes of decoded content. On error it also returns the text read so far.
func (f File) readText(limit int64) ([]byte, error) {
	var reader io.Reader = bytes.NewReader(f.Data)
	if strings.HasSuffix(f.Name, GzipSuffix) && len(f.Data) > 0 {
		gzipReader, err := gzip.NewReader(reader)
		if err != nil {
			return nil, errors.Wrap(err, "the name ends in .gz, but the content is not gzip")
		}
		reader = gzipReader
	}
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(reader, decoder), limit))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return text, &lineError{line: bytes.Count(text, []byte("\n")) + 1, message: "this is not UTF-8 text: save the file as UTF-8"}
	}
	return text, errors.Wrap(err, "failed to decompress the file")
}

// concatenatedBOMPattern matches the byte order marks of concatenated files, where the preceding file may be JSON
// without a final newline. A mark later in a line may be data, so it does not match.
var concatenatedBOMPattern = regexp.MustCompile("(?m)^([]}]?)\ufeff+")

// normalizeText removes the byte order marks of concatenated files and adds a final newline.
func normalizeText(text []byte) []byte {
	if bytes.ContainsRune(text, '\ufeff') {
		text = concatenatedBOMPattern.ReplaceAll(text, []byte("$1"))
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		// kubectl also adds this newline, and it becomes part of a trailing block scalar.
		text = append(text, '\n')
	}
	return text
}
