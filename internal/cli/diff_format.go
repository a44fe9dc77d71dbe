package cli

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/aymanbagabas/go-udiff"
	"github.com/pkg/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// formatDiff returns a unified diff of the object as YAML, without server-managed fields.
// It is empty for a removal, and for a write that changes no value.
func formatDiff(change engine.Change) (string, error) {
	before, err := normalizeContent(change, change.Before)
	if err != nil {
		return "", err
	}
	after, err := normalizeContent(change, change.After)
	if err != nil {
		return "", err
	}
	if change.Sensitive {
		before, after = maskObject(before, after, "*** (before)"), maskObject(after, before, "*** (after)")
	}
	var texts [2][]byte
	for i, content := range []manifest.Tree{before, after} {
		if content == nil {
			continue
		}
		if texts[i], err = yaml.Marshal(content); err != nil {
			return "", errors.WithStack(err)
		}
	}
	return udiff.Unified("live", "wanted", string(texts[0]), string(texts[1])), nil
}

func normalizeContent(change engine.Change, body []byte) (content manifest.Tree, err error) {
	if body == nil {
		return content, nil
	}
	if err := utiljson.Unmarshal(body, &content); err != nil {
		return nil, errors.New("the API server's response is not valid JSON")
	}
	// If the dry run could not be sent, body is the request body, which has no namespace.
	if metadata, ok := content["metadata"].(manifest.Tree); ok && change.Key.Namespace != "" {
		metadata["namespace"] = change.Key.Namespace
	}
	object, err := manifest.NewObject(content, manifest.Origin{}, true)
	if err != nil {
		return nil, err
	}
	return object.Content(), nil
}

// maskObject masks every value in content except the object's API version, kind, namespace and name.
// A value that differs from the one in other is replaced with changedMask.
func maskObject(content, other manifest.Tree, changedMask string) manifest.Tree {
	if content == nil {
		return nil
	}
	result, _ := maskValue(content, other, changedMask).(manifest.Tree)
	result["apiVersion"], result["kind"] = content["apiVersion"], content["kind"]
	metadata, _ := content["metadata"].(manifest.Tree)
	maskedMetadata, _ := result["metadata"].(manifest.Tree)
	for _, field := range []string{"name", "namespace"} {
		if metadata[field] != nil {
			maskedMetadata[field] = metadata[field]
		}
	}
	return result
}

// maskKeys returns a numbered mask for each key that may be secret text in either version of a map.
func maskKeys(versions ...manifest.Tree) map[string]string {
	secretKeys := sets.New[string]()
	for _, version := range versions {
		for key, value := range version {
			if manifest.MayBeSecretKey(key, value) {
				secretKeys.Insert(key)
			}
		}
	}
	masks := map[string]string{}
	for i, key := range sets.List(secretKeys) {
		masks[key] = fmt.Sprintf("*** (key %d)", i+1)
	}
	return masks
}

// maskValue recursively masks value, which is any decoded JSON value.
func maskValue(value, other any, changedMask string) any {
	switch value := value.(type) {
	case manifest.Tree:
		others, _ := other.(manifest.Tree)
		result := make(manifest.Tree, len(value))
		maskedKeys := maskKeys(value, others)
		for key, item := range value {
			result[cmp.Or(maskedKeys[key], key)] = maskValue(item, others[key], changedMask)
		}
		return result
	case []any:
		others, _ := other.([]any)
		others = append(others[:len(others):len(others)], make([]any, len(value))...)
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = maskValue(item, others[i], changedMask)
		}
		return result
	}
	if other == nil || reflect.DeepEqual(value, other) {
		return "***"
	}
	return changedMask
}
