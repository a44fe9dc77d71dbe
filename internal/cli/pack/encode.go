package pack

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// encodeGroups returns groups as uncompressed files if they fit in one source. Otherwise it compresses them into
// chunks that each fit in one source.
func encodeGroups(groups []documentGroup) ([]manifest.File, error) {
	if files, ok := encodeUncompressed(groups); ok {
		return files, nil
	}
	var files []manifest.File
	for _, group := range groups {
		chunks, err := compressGroup(group)
		if err != nil {
			return nil, err
		}
		for _, chunk := range chunks {
			files = append(files, manifest.File{Name: fmt.Sprintf("%03d-%s%s", len(files)+1, group.key, manifest.GzipSuffix), Data: chunk})
		}
	}
	return files, nil
}

func encodeUncompressed(groups []documentGroup) (files []manifest.File, ok bool) {
	remainingBytes := maxSourceBytes
	for _, group := range groups {
		file := manifest.File{Name: group.key, Data: group.joinDocuments()}
		if len(file.Data) > remainingBytes {
			return nil, false
		}
		files, remainingBytes = append(files, file), remainingBytes-encodedSize(file)
	}
	return files, remainingBytes >= 0
}

// compressGroup compresses group, and bisects it until each chunk fits in maxSourceBytes. A single document cannot be
// split, and may use the full size limit of a Secret.
func compressGroup(group documentGroup) ([][]byte, error) {
	// Manifests compress to about a tenth of their size, so a larger group is split without trying to compress it.
	const maxUncompressedBytes = 8 * maxSourceBytes
	if data := group.joinDocuments(); len(data) <= maxUncompressedBytes || len(group.documents) == 1 {
		compressed := gzipBytes(data)
		if base64Size(compressed) <= maxSourceBytes || (len(group.documents) == 1 && len(compressed) <= corev1.MaxSecretSize) {
			return [][]byte{compressed}, nil
		}
	}
	if len(group.documents) == 1 {
		return nil, errors.Errorf("%s: the document is over 1 MiB even when compressed: split it into several", group.documents[0].origin)
	}
	half := len(group.documents) / 2
	first, err := compressGroup(documentGroup{documents: group.documents[:half]})
	if err != nil {
		return nil, err
	}
	second, err := compressGroup(documentGroup{documents: group.documents[half:]})
	return append(first, second...), err
}

func gzipBytes(data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data) // Writing to memory cannot fail.
	_ = writer.Close()
	return compressed.Bytes()
}

func isCompressed(file manifest.File) bool { return strings.HasSuffix(file.Name, manifest.GzipSuffix) }

func base64Size(data []byte) int { return (len(data) + 2) / 3 * 4 }

// encodedSize returns the larger of the JSON sizes of file in a ConfigMap and in a Secret.
func encodedSize(file manifest.File) int {
	size := base64Size(file.Data)
	if !isCompressed(file) {
		quoted, _ := json.Marshal(string(file.Data)) // Encoding a string cannot fail.
		size = max(size, len(quoted))
	}
	return len(file.Name) + size
}
