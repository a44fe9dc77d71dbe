package manifest_test

import (
	"bytes"
	"compress/gzip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func newSource(text string) manifest.Source {
	return manifest.Source{Name: "ConfigMap/addon", Files: []manifest.File{{Name: "a.yaml", Data: []byte(text)}}}
}

func loadSingleObject(t *testing.T, text string) *manifest.Object {
	t.Helper()
	objects, err := manifest.Load(newSource(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(objects).To(HaveLen(1))
	return objects[0]
}

func newConfigMapYAML(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  k: |\n    v\n"
}

func newConfigMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}, "data": {"k": "v\n"}}`
}

func compressText(text string) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return buffer.Bytes()
}

func encodeBody(o *manifest.Object) string { return string(o.Encode(manifest.EncodeOptions{})) }
