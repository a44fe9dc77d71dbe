package differential_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// diffObjects returns "" if the objects are equal after normalization.
func diffObjects(expected, actual *object) string {
	if actual == nil {
		return "the object does not exist"
	}
	return diffTrees(normalizeObject(expected), normalizeObject(actual))
}

func diffTrees(expected, actual tree) string {
	return udiff.Unified("expected", "actual", string(must(yaml.Marshal(expected))), string(must(yaml.Marshal(actual))))
}

func normalizeObject(o *object) tree {
	result := o.DeepCopy().Object
	delete(result, "status")
	metadata := getTree(result, "metadata")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, key)
	}
	removeMetadataKeys(metadata, "labels", installerLabels...)
	removeMetadataKeys(metadata, "annotations", installerAnnotations...)
	// The server counts a DaemonSet's template changes in this annotation.
	removeMetadataKeys(metadata, "annotations", appsv1.DeprecatedTemplateGeneration)
	for _, n := range listNodes(result) {
		if o.GetKind() == "Service" && isAllocated(n) {
			n.set("allocated") // Whether there is a value is still compared.
		}
	}
	spec := getTree(result, "spec")
	if spec["clusterIP"] == corev1.ClusterIPNone {
		// The server assigns these once, depending on whether the Service has a selector then.
		delete(spec, "ipFamilies")
		delete(spec, "ipFamilyPolicy")
	}
	if strategy := asTree(spec["updateStrategy"]); formatJSON(asTree(strategy["rollingUpdate"])) == `{"partition":0}` {
		// A StatefulSet gets this default only if it has no type. It has the same effect as no rollingUpdate.
		delete(strategy, "rollingUpdate")
	}
	return result
}

func removeMetadataKeys(metadata tree, field string, keys ...string) {
	for _, key := range keys {
		delete(asTree(metadata[field]), key)
	}
	if len(asTree(metadata[field])) == 0 {
		delete(metadata, field)
	}
}

func isAllocated(n node) bool {
	isAddress := n.key() == "clusterIP" || n.parentKey() == "clusterIPs"
	return (isAddress && n.value != corev1.ClusterIPNone) || n.key() == "nodePort" || n.key() == "healthCheckNodePort"
}

// diffFinalState compares the result of the history with fresh, the result of a fresh install.
func (h *history) diffFinalState(fresh *object) string {
	actual := historyServer.getObject(fresh)
	if actual == nil {
		return diffObjects(fresh, nil)
	}
	var manifests []any
	for _, manifest := range h.listManifests() {
		manifests = append(manifests, manifest.Object)
	}
	for _, entry := range actual.GetManagedFields() {
		if entry.Operation == metav1.ManagedFieldsOperationUpdate && (entry.Manager == helmFieldManager || entry.Manager == "kubectl-client-side-apply") {
			var ownedFields tree
			Expect(json.Unmarshal([]byte(formatJSON(entry.FieldsV1)), &ownedFields)).To(Succeed())
			acceptInstallerDefaults(fresh.Object, actual.Object, ownedFields, manifests)
		}
	}
	if hasDuplicates(h.getLastManifest()) {
		resolveDuplicateEnv(fresh)
		resolveDuplicateEnv(actual)
	}
	return diffObjects(fresh, actual)
}

// resolveDuplicateEnv keeps the last item of each name, as the kubelet does. A set has to preserve only that effect.
func resolveDuplicateEnv(o *object) {
	for _, n := range listNodes(o.Object) {
		if n.key() == "env" {
			variables := tree{}
			for _, item := range asList(n.value) {
				variables[fmt.Sprint(asTree(item)["name"])] = item
			}
			n.set(variables)
		}
	}
}

// acceptInstallerDefaults copies from actual to expected each default that is in ownedFields and in none of the
// manifests. An installer that does not use server-side apply owns the defaults of its create, and the set cannot tell
// them from values that the installer chose. A field that a fresh install lacks is not accepted.
func acceptInstallerDefaults(expected, actual any, ownedFields tree, manifests []any) {
	for _, element := range slices.Sorted(maps.Keys(ownedFields)) {
		expectedChild, actualChild := selectChild(expected, element), selectChild(actual, element)
		if actualChild == nil || expectedChild == nil {
			continue
		}
		var manifestChildren []any
		for _, manifest := range manifests {
			if child := selectChild(manifest, element); child != nil {
				manifestChildren = append(manifestChildren, child)
			}
		}
		isDefault := len(asTree(ownedFields[element])) == 0
		if key, isField := strings.CutPrefix(element, "f:"); isField && isDefault && len(manifestChildren) == 0 {
			asTree(expected)[key] = actualChild
		} else {
			acceptInstallerDefaults(expectedChild, actualChild, asTree(ownedFields[element]), manifestChildren)
		}
	}
}

// selectChild returns the field or list item of parent that an element of a managedFields path refers to, or nil.
func selectChild(parent any, element string) any {
	if key, isField := strings.CutPrefix(element, "f:"); isField {
		return asTree(parent)[key]
	}
	encodedKeys, isListItem := strings.CutPrefix(element, "k:")
	if !isListItem {
		return nil
	}
	var mergeKeys tree
	Expect(utiljson.Unmarshal([]byte(encodedKeys), &mergeKeys)).To(Succeed())
	for _, item := range asList(parent) {
		matches := true
		for key, value := range mergeKeys {
			// A manifest may omit a merge key that has a default.
			matches = matches && (asTree(item)[key] == nil || asTree(item)[key] == value)
		}
		if matches {
			return item
		}
	}
	return nil
}
