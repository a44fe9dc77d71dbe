package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// getField returns the value at the JSON pointer in the live object, as compact JSON, or notFound. A string is returned
// without quotes.
func (c *testCluster) getField(manifest, pointer string) string {
	GinkgoHelper()
	object := c.getObject(manifest)
	if object == nil {
		return notFound
	}
	var value any = object.Object
	for _, token := range strings.Split(pointer, "/")[1:] {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[token]
		case []any:
			index := must(strconv.Atoi(token))
			if found = index < len(parent); found {
				value = parent[index]
			}
		}
		if !found {
			return notFound
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	return string(must(json.Marshal(value)))
}

// pollField returns a function that calls getField.
func (c *testCluster) pollField(manifest, pointer string) func() string {
	return func() string { return c.getField(manifest, pointer) }
}

// setField sets the field at the JSON pointer to the YAML value, in an update by fieldManager. A pointer that ends in
// "/-" appends to a list, and one that ends in an index inserts.
func (c *testCluster) setField(manifest, pointer, value, fieldManager string) {
	GinkgoHelper()
	patch := must(yaml.YAMLToJSON(fmt.Appendf(nil, "[{op: add, path: %q, value: %s}]", pointer, value)))
	Expect(c.server.Client.Patch(ctx, c.parseManifest(manifest), client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(fieldManager))).To(Succeed())
}

// mergeFields sends the YAML text as a merge patch by fieldManager.
func (c *testCluster) mergeFields(manifest, text, fieldManager string) {
	GinkgoHelper()
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(text))))
	Expect(c.server.Client.Patch(ctx, c.parseManifest(manifest), patch, client.FieldOwner(fieldManager))).To(Succeed())
}

// listDifferences compares each live object with the result of creating its manifest, and returns one line for each
// field that differs. It ignores metadata and status.
func (c *testCluster) listDifferences(manifests ...string) (differences []string) {
	GinkgoHelper()
	for _, manifest := range manifests {
		created, server := c.parseManifest(manifest), c.server
		name := created.GetKind() + "/" + created.GetName()
		if created.GetKind() == "CustomResourceDefinition" {
			server = management.Server // A CRD cannot be renamed, so its dry run needs a server that does not have it.
		} else {
			created.SetName(created.GetName() + "-dry-run")
		}
		Expect(server.Client.Create(ctx, created, client.DryRunAll)).To(Succeed())
		if live := c.getObject(manifest); live == nil {
			differences = append(differences, name+": "+notFound)
		} else {
			differences = append(differences, compareValues(name+": ", getContent(live), getContent(created))...)
		}
	}
	return differences
}

// pollDifferences returns a function that calls listDifferences.
func (c *testCluster) pollDifferences(manifests ...string) func() []string {
	return func() []string { return c.listDifferences(manifests...) }
}

func getContent(object *unstructured.Unstructured) map[string]any {
	content := maps.Clone(object.Object)
	delete(content, "metadata")
	delete(content, "status")
	return content
}

// compareValues returns one line for each field below pointer that differs between two decoded JSON values.
func compareValues(pointer string, actual, expected any) (differences []string) {
	actualMap, _ := actual.(map[string]any)
	expectedMap, _ := expected.(map[string]any)
	actualList, _ := actual.([]any)
	expectedList, _ := expected.([]any)
	switch {
	case reflect.DeepEqual(actual, expected):
		return nil
	case actualMap != nil && expectedMap != nil:
		for _, key := range sets.List(sets.KeySet(actualMap).Union(sets.KeySet(expectedMap))) {
			differences = append(differences, compareValues(pointer+"/"+key, actualMap[key], expectedMap[key])...)
		}
	case len(actualList) == len(expectedList):
		for i := range actualList {
			differences = append(differences, compareValues(fmt.Sprintf("%s/%d", pointer, i), actualList[i], expectedList[i])...)
		}
	}
	// The values are scalars or have different shapes, or one has a null field that the other lacks.
	if len(differences) == 0 {
		return []string{fmt.Sprintf("%s is %s, expected %s", pointer, must(json.Marshal(actual)), must(json.Marshal(expected)))}
	}
	return differences
}

// editSource replaces the documents of the set's source called name, and waits until the new revision is applied. It
// does not reset the request logs.
func (s *testSet) editSource(name string, documents ...string) {
	GinkgoHelper()
	oldRevision := s.getLatest().Status.Revision
	s.fixture.applySource(name, documents...)
	Eventually(func() string { return s.getLatest().Status.Revision }).ShouldNot(Equal(oldRevision))
	Eventually(s.getAppliedCondition).Should(haveCondition("True Applied"))
}

// pollWarnings returns a function that gets status.warnings of the set's binding to c.
func (s *testSet) pollWarnings(c *testCluster) func() []string {
	return func() []string {
		if binding := s.getBinding(c); binding != nil {
			return binding.Status.Warnings
		}
		return nil
	}
}
