package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

func TestDecodeSnapshotReturnsNoSnapshotWithError(t *testing.T) {
	invalidContent := addonsv1.Content{Resources: []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: "a", When: "1 +"}}}
	for expectedMessage, stored := range map[string]Snapshot{
		"Syntax error":             {Digest: "expected", Content: invalidContent},
		"contain another revision": {Digest: "another"},
	} {
		g := NewWithT(t)
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		g.Expect(json.NewEncoder(writer).Encode(stored)).To(Succeed())
		g.Expect(writer.Close()).To(Succeed())

		snapshot, err := decodeSnapshot([]*chunk{{data: compressed.Bytes()}}, rollout.Revision{Name: "expected"})
		g.Expect(err).To(MatchError(ContainSubstring(expectedMessage)))
		g.Expect(snapshot).To(BeNil(), "callers render any snapshot that is not nil")
	}
}
