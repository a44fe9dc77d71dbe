// Package gzipjson encodes records and revisions as gzipped JSON.
package gzipjson

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"sync"

	"github.com/pkg/errors"
)

// maxJSONBytes limits decompression.
const maxJSONBytes = 16 << 20

// writers are reused because each allocates almost 1 MiB.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Marshal returns value as gzipped JSON.
func Marshal[T any](value T) ([]byte, error) {
	var compressed bytes.Buffer
	writer, _ := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&compressed)
	if err := json.NewEncoder(writer).Encode(value); err != nil {
		return nil, errors.WithStack(err)
	}
	err := writer.Close()
	return compressed.Bytes(), errors.WithStack(err)
}

// Unmarshal is the inverse of Marshal. It fails for more than maxJSONBytes of JSON.
func Unmarshal[T any](compressed []byte) (value T, err error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(reader, maxJSONBytes)).Decode(&value)
	}
	return value, errors.WithStack(err)
}
