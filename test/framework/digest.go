package framework

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// DigestKeySecretName is the name of the Secret in kube-system that keys the hashes of sensitive objects.
const DigestKeySecretName = "resourceset-digest-key"

var digestPattern = regexp.MustCompile(`[0-9a-f]{12,}`)

// FindDigests returns every hexadecimal string in text that is at least as long as a revision.
func FindDigests(text string) []string { return digestPattern.FindAllString(text, -1) }

// FormatInventory returns all data of an inventory ConfigMap as text, decompressed.
func FormatInventory(inventory *corev1.ConfigMap) (string, error) {
	text := fmt.Sprint(inventory.Labels, inventory.Annotations, inventory.Data)
	for key, compressed := range inventory.BinaryData {
		reader, err := gzip.NewReader(bytes.NewReader(compressed))
		if err != nil {
			return "", errors.Wrapf(err, "failed to decompress key %s", key)
		}
		data, err := io.ReadAll(reader)
		if err != nil {
			return "", errors.Wrapf(err, "failed to decompress key %s", key)
		}
		text += string(data)
	}
	return text, nil
}

// ComputeUnkeyedHashes returns the hashes that a record has for object, and for a source with only that object, unless they
// are keyed. Anyone can compute them from a guess of the content. It does not use the product's code.
func ComputeUnkeyedHashes(object *unstructured.Unstructured) (objectHash, sourceHash string) {
	fields := object.DeepCopy()
	fields.SetNamespace("")
	metadataJSON, _ := json.Marshal(fields.Object["metadata"]) // A decoded manifest is always encodable.
	delete(fields.Object, "metadata")
	fieldsJSON, _ := json.Marshal(fields.Object)
	objectHash = ComputeSHA256(string(metadataJSON) + string(fieldsJSON))[:16]
	kind := object.GroupVersionKind()
	return objectHash, ComputeSHA256(fmt.Sprintf("%s/%s/%s/%s/%s", kind.Group, kind.Kind, object.GetNamespace(), object.GetName(), objectHash))
}

// ComputeSHA256 returns the hexadecimal SHA-256 digest of text.
func ComputeSHA256(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
