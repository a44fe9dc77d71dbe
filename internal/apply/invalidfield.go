package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// maxChangedPointers limits the fields that one message names.
const maxChangedPointers = 3

// explainConversionError adds the field path to apiErr, with which the server rejects a value, such as a malformed
// quantity, without naming its field. It returns apiErr if it cannot find the field.
func (op *writeOperation) explainConversionError(apiErr error) error {
	convert := func(content any) error {
		typed, err := scheme.Scheme.New(op.write.Resource.GroupVersionKind())
		if err != nil {
			return nil //nolint:nilerr // A kind that has no Go type cannot be checked.
		}
		fields, _ := content.(map[string]any)
		return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed)
	}
	path, err := findInvalidField(op.write.Object.Content(), convert)
	if err == nil {
		return apiErr
	}
	return &changeset.ApplyError{Class: changeset.Invalid, Message: op.write.Object.Redact(path + ": " + err.Error())}
}

// findInvalidField returns the path of the deepest part of value that fails validate on its own, and its error.
// The error is nil if value is valid.
func findInvalidField(value any, validate func(any) error) (string, error) {
	validationErr := validate(value)
	if validationErr == nil {
		return "", nil
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if path, err := findInvalidField(value[key], func(part any) error { return validate(map[string]any{key: part}) }); err != nil {
				return "." + key + path, err
			}
		}
	case []any:
		for i, item := range value {
			if path, err := findInvalidField(item, func(part any) error { return validate([]any{part}) }); err != nil {
				return fmt.Sprintf("[%d]%s", i, path), err
			}
		}
	}
	return "", validationErr
}

// explainImmutableError returns apiErr with the changed fields of op.current. For a pod template, or the spec of a
// StatefulSet, the server names only the whole.
func (op *writeOperation) explainImmutableError(apiErr error) *changeset.ApplyError {
	causes := listCauses(apiErr)
	paths, differences := op.listChangedStatefulSetFields(), op.current.pair.Compare().Differences
	var pointers []string
	for i, cause := range causes {
		if cause.Field == "spec" && len(paths) > 0 {
			causes[i].Field = strings.Join(paths, ", ")
			continue
		}
		for _, difference := range differences {
			if strings.HasPrefix(difference.Pointer, "/"+strings.ReplaceAll(cause.Field, ".", "/")+"/") && len(pointers) < maxChangedPointers {
				pointers = append(pointers, op.write.Object.Redact(difference.Pointer))
			}
		}
	}
	applyErr := classifyWriteError(op.write, apiErr)
	if len(pointers) > 0 {
		applyErr.Message += " (changed at " + strings.Join(pointers, ", ") + ")"
	}
	return applyErr
}

func (op *writeOperation) listChangedStatefulSetFields() []string {
	var desired, current appsv1.StatefulSet
	if op.write.Key.GroupKind().String() != "StatefulSet.apps" || json.Unmarshal(op.current.body, &current) != nil ||
		json.Unmarshal(op.write.Object.Encode(manifest.EncodeOptions{}), &desired) != nil {
		return nil
	}
	return listChangedImmutableFields(desired.Spec, current.Spec)
}

// listChangedImmutableFields returns the sorted paths of the immutable fields that differ, ignoring server defaults.
func listChangedImmutableFields(desired, current appsv1.StatefulSetSpec) (paths []string) {
	equalIgnoringUnset := equality.Semantic.DeepDerivative
	for path, equal := range map[string]bool{
		"spec.podManagementPolicy": equalIgnoringUnset(desired.PodManagementPolicy, current.PodManagementPolicy),
		"spec.selector":            equality.Semantic.DeepEqual(desired.Selector, current.Selector),
		"spec.serviceName":         desired.ServiceName == current.ServiceName,
		"spec.volumeClaimTemplates": len(desired.VolumeClaimTemplates) == len(current.VolumeClaimTemplates) &&
			equalIgnoringUnset(desired.VolumeClaimTemplates, current.VolumeClaimTemplates),
	} {
		if !equal {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
