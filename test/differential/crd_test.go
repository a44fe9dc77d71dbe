package differential_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	customKind = "Widget"
	oldVersion = "v1alpha1"
	newVersion = "v1"
	// newField is in the spec of newVersion only.
	newField = "addedInV1"

	addCRDVersion    = "add CRD version"
	removeCRDVersion = "remove CRD version"
)

// customType is a generated CRD.
type customType struct {
	group   string
	spec    fieldType
	history *history
	// The CRD gains newVersion in addStep and loses oldVersion in removeStep. If they are 0, it always has both.
	addStep, removeStep int
}

func isCustomResource(o *object) bool { return o.GetKind() == customKind }

func generateCustomType(random *rand.Rand, name string, removesOldVersion bool) *customType {
	fields := generateFields(random, 7, 2)
	fields["settings"] = newMapType(newStringType())
	t := &customType{group: name + ".example.com", spec: newObjectType(fields)}
	// The CRD must outlive the installation of its custom resources, so an earlier set is not among its installers.
	h := &history{name: name, origin: "generated", random: random, installer: pickItem(random, filter(installers, func(i installer) bool { return i != earlierSet }))}
	t.history = h
	if !removesOldVersion {
		h.contents[0] = t.buildCRD(oldVersion, newVersion)
	} else {
		h.contents[0] = t.buildCRD(oldVersion)
		t.addStep = 1 + random.IntN(2)
		t.removeStep = t.addStep + 1 + random.IntN(stepCount-t.addStep)
	}
	for step := 1; step <= stepCount; step++ {
		switch step {
		case t.addStep:
			h.contents[step], h.edits[step] = t.buildCRD(oldVersion, newVersion), edit{addCRDVersion, newVersion}
		case t.removeStep:
			h.contents[step], h.edits[step] = t.buildCRD(newVersion), edit{removeCRDVersion, oldVersion}
		default:
			h.contents[step] = h.contents[step-1]
		}
	}
	return t
}

// buildCRD returns the CRD with the given versions. The last one is the storage version.
func (t *customType) buildCRD(versionNames ...string) *object {
	var versions []any
	for i, name := range versionNames {
		spec := tree{}
		mergeTree(spec, t.spec.schema)
		if name == newVersion {
			getTree(spec, "properties")[newField] = tree{"type": "string"}
		}
		properties := tree{"spec": spec, "status": tree{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
		versions = append(versions, tree{
			"name": name, "served": true, "storage": i == len(versionNames)-1, "subresources": tree{"status": tree{}},
			"schema": tree{"openAPIV3Schema": tree{"type": "object", "properties": properties}},
		})
	}
	plural := strings.ToLower(customKind) + "s"
	return &object{Object: tree{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": tree{"name": plural + "." + t.group},
		"spec": tree{"group": t.group, "scope": "Namespaced", "names": tree{"kind": customKind, "plural": plural}, "versions": versions},
	}}
}

func (t *customType) generateSubject(random *rand.Rand) subject {
	return subject{"generated", &object{Object: tree{
		"apiVersion": t.group + "/" + oldVersion, "kind": customKind,
		"metadata": tree{"namespace": namespace, "labels": tree{"app": "widget"}}, "spec": t.spec.generateValue(random),
	}}}
}

func (t *customType) listResources(server *workloadServer, version string) ([]object, error) {
	list, err := server.getResource(&object{Object: tree{"apiVersion": t.group + "/" + version, "kind": customKind}}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("failed to list %s/%s: %w", t.group, version, err)
	}
	return list.Items, nil
}

func (t *customType) waitUntilServed(server *workloadServer) {
	Eventually(func() ([]object, error) { return t.listResources(server, oldVersion) }).Should(BeEmpty())
}

// migrateStorage does what a storage version migrator does, without which the server refuses to remove oldVersion.
func (t *customType) migrateStorage() {
	const fieldManager = "storage-migrator"
	for _, resource := range must(t.listResources(historyServer, newVersion)) {
		Expect(historyServer.patchObject(&resource, tree{}, fieldManager)).To(Succeed())
	}
	patch := nestValue([]any{newVersion}, "status", "storedVersions")
	Expect(historyServer.patchObject(t.history.contents[0], patch, fieldManager, "status")).To(Succeed())
}
