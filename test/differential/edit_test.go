package differential_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// editor changes a manifest. Its edits need not be valid, because the generator discards those that fail a dry run.
type editor struct {
	random   *rand.Rand
	manifest *object
	// original is the subject's manifest, from which missing fields and list items are added.
	original *object
}

// editType is one way to change a manifest. apply describes the change, or returns "" if the type is not applicable.
type editType struct {
	name  string
	apply func(editor) string
}

const (
	changeAPIVersion = "change API version"
	dropObject       = "drop object"
)

func listEditTypes() []editType {
	types := []editType{
		{"change value", editor.changeValue}, {"drop field", editor.dropField}, {"add field", editor.addField},
		{"drop list item", editor.dropListItem}, {"add list item", editor.addListItem}, {"reorder list", editor.reorderList},
		{"add map key", editor.addMapKey}, {"empty map", editor.emptyMap}, {"set null", editor.setNull},
		{"drop pod subtree", editor.dropPodSubtree}, {"add pod subtree", editor.addPodSubtree},
		{"drop volume", editor.dropVolume}, {"add volume", editor.addVolume}, {"toggle latest tag", editor.toggleLatestTag},
		{"add duplicate env", editor.addDuplicateEnv}, {"add duplicate port", editor.addDuplicatePort},
		{removeDuplicate, editor.removeDuplicate}, {changeAPIVersion, editor.changeAPIVersion},
	}
	for _, u := range unions {
		types = append(types, editType{"switch " + u.name, u.editUnion})
	}
	return types
}

var immutablePaths = map[string][]string{
	"Deployment": {"spec.selector"}, "DaemonSet": {"spec.selector"},
	"StatefulSet": {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy", "spec.revisionHistoryLimit"},
	"Service":     {"spec.clusterIP", "spec.ipFamilies"}, "Secret": {"type", "immutable"}, "ConfigMap": {"immutable"},
	"RoleBinding": {"roleRef"}, "ClusterRoleBinding": {"roleRef"}, "CSIDriver": {"spec"}, "IngressClass": {"spec"},
	"StorageClass": {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
}

func listMutableNodes(manifest *object) []node {
	return filter(listNodes(manifest.Object), func(n node) bool {
		path := n.path()
		return !slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, path) &&
			!slices.ContainsFunc(immutablePaths[manifest.GetKind()], func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}

// editNode calls change with a random mutable node for which predicate is true.
func (e editor) editNode(predicate func(node) bool, change func(node) string) string {
	nodes := filter(listMutableNodes(e.manifest), predicate)
	if len(nodes) == 0 {
		return ""
	}
	n := pickItem(e.random, nodes)
	return strings.TrimSpace(n.path() + " " + change(n))
}

func removeNode(n node) string {
	n.remove()
	return ""
}

func setNode(n node, value any) string {
	n.set(value)
	return "to " + formatJSON(value)
}

func formatJSON(value any) string { return string(must(json.Marshal(value))) }

// alterScalar changes a digit if there is one, so that quantities and versions stay valid.
func alterScalar(value any) any {
	switch typed := value.(type) {
	case bool:
		return !typed
	case int64:
		return typed + 1
	case string:
		if i := strings.IndexAny(typed, "12345678"); i >= 0 {
			return typed[:i] + string(typed[i]+1) + typed[i+1:]
		}
		return typed + "x"
	}
	return "value"
}

func (e editor) changeValue() string {
	return e.editNode(func(n node) bool { return isScalar(n.value) }, func(n node) string { return setNode(n, alterScalar(n.value)) })
}

// isDroppable excludes names because a create accepts some list items without their merge key, and kubectl apply does not.
func isDroppable(n node) bool { return !n.isListItem && n.key() != "name" && n.path() != "spec" }

func (e editor) dropField() string { return e.editNode(isDroppable, removeNode) }

func (e editor) setNull() string {
	return e.editNode(func(n node) bool { return isDroppable(n) && strings.HasPrefix(n.key(), "nullable") }, func(n node) string { return setNode(n, nil) })
}

func (e editor) emptyMap() string {
	return e.editNode(func(n node) bool { return isDroppable(n) && len(asTree(n.value)) > 0 }, func(n node) string { return setNode(n, tree{}) })
}

func (e editor) dropListItem() string {
	return e.editNode(func(n node) bool { return n.isListItem }, removeNode)
}

func (e editor) addField() string {
	missingFields := map[string]tree{}
	current := map[string]tree{}
	for _, n := range listNodes(e.manifest.Object) {
		current[n.path()] = asTree(n.value)
	}
	for _, n := range listMutableNodes(e.original) {
		parentPath := strings.Join(n.keys[:len(n.keys)-1], ".")
		if parent := current[parentPath]; parent != nil && parent[n.key()] == nil {
			missingFields[parentPath] = tree{n.key(): n.value}
		}
	}
	return e.editNode(func(n node) bool { return missingFields[n.path()] != nil }, func(n node) string {
		mergeTree(asTree(n.value), missingFields[n.path()])
		return slices.Collect(maps.Keys(missingFields[n.path()]))[0]
	})
}

// addListItem inserts a copy of an item, with different merge keys.
func (e editor) addListItem() string {
	return e.editNode(func(n node) bool { return len(asList(n.value)) > 0 }, func(n node) string {
		items := asList(n.value)
		item := runtime.DeepCopyJSONValue(pickItem(e.random, items))
		if isScalar(item) {
			item = alterScalar(item)
		}
		for _, key := range []string{"name", "port", "containerPort", "mountPath"} {
			if value := asTree(item)[key]; value != nil {
				asTree(item)[key] = alterScalar(value)
			}
		}
		index := e.random.IntN(len(items) + 1)
		n.set(slices.Insert(items, index, item))
		return fmt.Sprint("at ", index)
	})
}

func (e editor) reorderList() string {
	return e.editNode(func(n node) bool { return len(asList(n.value)) > 1 }, func(n node) string {
		slices.Reverse(asList(n.value))
		return ""
	})
}

func (e editor) addMapKey() string {
	mapKeys := []string{"labels", "annotations", "data", "stringData", "nodeSelector", "matchLabels", "settings", "stringMap", "unknown"}
	return e.editNode(
		func(n node) bool {
			return asTree(n.value) != nil && slices.Contains(mapKeys, strings.TrimRight(n.key(), "0123456789"))
		},
		func(n node) string {
			key := fmt.Sprint("added", e.random.IntN(9))
			asTree(n.value)[key] = base64Value
			return key
		},
	)
}

// base64Value is valid in a Secret's data, and as a label.
const base64Value = "dmFsdWU1"

func (e editor) changeAPIVersion() string {
	kind, spec := e.manifest.GroupVersionKind(), getTree(e.manifest.Object, "spec")
	switch {
	case isCustomResource(e.manifest) && kind.Version == oldVersion:
		kind.Version = newVersion
		if e.random.IntN(2) == 0 {
			spec[newField] = "value1"
		}
	case kind.Kind == "HorizontalPodAutoscaler" && kind.Version == "v1":
		kind.Version = "v2"
		delete(spec, "targetCPUUtilizationPercentage")
		resource := tree{"name": pickItem(e.random, []string{"cpu", "memory"}), "target": tree{"type": "Utilization", "averageUtilization": int64(70)}}
		spec["metrics"] = []any{tree{"type": "Resource", "resource": resource}}
		if e.random.IntN(2) == 0 {
			spec["behavior"] = tree{"scaleDown": tree{"stabilizationWindowSeconds": int64(60)}}
		}
	default:
		return ""
	}
	e.manifest.SetGroupVersionKind(kind)
	return "to " + kind.Version + " with spec keys " + strings.Join(slices.Sorted(maps.Keys(spec)), ",")
}
