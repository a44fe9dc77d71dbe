package render

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// maxObjectBytes is the largest request body that the API server accepts.
const maxObjectBytes = 3 << 20

// compileJSONPatch returns a function that applies operations. It uses the same library version as Kustomize, in which
// replace may also add a map key.
func compileJSONPatch(operations []any) (func(manifest.Tree) (manifest.Tree, error), error) {
	for i, operation := range operations {
		if err := validateOperation(operation); err != nil {
			return nil, errors.Wrapf(err, "operation %d", i+1)
		}
	}
	text, err := json.Marshal(manifest.MapScalars(operations, markUnquotedReference))
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return nil, err
	}
	return func(content manifest.Tree) (manifest.Tree, error) { return applyOperations(decoded, content) }, nil
}

func validateOperation(operation any) error {
	fields, _ := operation.(manifest.Tree)
	isPointer := func(field string) bool {
		text, _ := fields[field].(string)
		return strings.HasPrefix(text, "/")
	}
	op, _ := fields["op"].(string)
	_, hasValue := fields["value"]
	switch {
	case !slices.Contains([]string{"add", "remove", "replace", "move", "copy", "test"}, op):
		return errors.New("op must be add, remove, replace, move, copy or test")
	case !isPointer("path"):
		return errors.New("path must start with /")
	case (op == "move" || op == "copy") && !isPointer("from"):
		return errors.New("from must start with /")
	case (op == "add" || op == "replace" || op == "test") && !hasValue:
		return errors.New("value is missing")
	default:
		return nil
	}
}

// checkSecretExposure returns an error if one of operations writes object content to an identity field.
// Only copy and move read content.
func checkSecretExposure(operations []any) error {
	for i, operation := range operations {
		fields, _ := operation.(manifest.Tree)
		from, _ := fields["from"].(string)
		path, _ := fields["path"].(string)
		if (fields["op"] == "copy" || fields["op"] == "move") && (path == "/metadata" || isIdentityPointer(path)) && !isIdentityPointer(from) {
			return errors.Errorf("operation %d would put secret content in %s, which status shows", i+1, path)
		}
	}
	return nil
}

func isIdentityPointer(pointer string) bool { return isIdentityField(strings.Split(pointer, "/")[1:]) }

// applyOperations applies operations one at a time, to report which one failed and to check the size after each,
// because every copy can double the object.
func applyOperations(operations jsonpatch.Patch, content manifest.Tree) (manifest.Tree, error) {
	// In Kustomize every object has annotations, and patches rely on being able to add one.
	if metadata := getOrCreateMap(content, "metadata"); metadata["annotations"] == nil {
		metadata["annotations"] = manifest.Tree{}
	}
	text, err := json.Marshal(manifest.MapScalars(content, markUnquotedReference))
	if err != nil {
		return nil, err
	}
	for i := range operations {
		if text, err = applyOperation(operations[i], text); err != nil {
			return nil, errors.Wrapf(err, "operation %d", i+1)
		}
		if len(text) > maxObjectBytes {
			return nil, errors.Errorf("operation %d: the patched object exceeds %d MiB", i+1, maxObjectBytes>>20)
		}
	}
	patched := manifest.Tree{}
	err = utiljson.Unmarshal(text, &patched)
	patched, _ = manifest.MapScalars(patched, unmarkUnquotedReference).(manifest.Tree)
	return patched, err
}

// applyOperation applies operation to the JSON in text. A test operation runs without unquotedReferenceMarker, so that
// quoted and unquoted references are equal.
func applyOperation(operation jsonpatch.Operation, text []byte) ([]byte, error) {
	if operation.Kind() != "test" || operation["value"] == nil {
		return jsonpatch.Patch{operation}.Apply(text)
	}
	removeMarkers := func(marked []byte) json.RawMessage {
		return bytes.ReplaceAll(marked, []byte(unquotedReferenceMarker), nil)
	}
	operation = maps.Clone(operation)
	operation["value"] = new(removeMarkers(*operation["value"]))
	_, err := jsonpatch.Patch{operation}.Apply(removeMarkers(text))
	return text, err
}

// unquotedReferenceMarker prefixes a manifest.UnquotedReference to preserve its type in the patch library, which
// supports only JSON types. Unicode reserves this noncharacter for internal use.
const unquotedReferenceMarker = "\ufdd0"

func markUnquotedReference(scalar any) any {
	if reference, ok := scalar.(manifest.UnquotedReference); ok {
		return unquotedReferenceMarker + string(reference)
	}
	return scalar
}

func unmarkUnquotedReference(scalar any) any {
	text, _ := scalar.(string)
	if ref, ok := strings.CutPrefix(text, unquotedReferenceMarker); ok && manifest.IsReference(ref) {
		return manifest.UnquotedReference(ref)
	}
	return scalar
}
