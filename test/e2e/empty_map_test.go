package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A map that an edit empties is stored as on a first install", func(adopted bool) {
	const properties = `object: {type: object, properties: {min: {type: integer}}},
    labels: {type: object, additionalProperties: {type: string}},
    nullable: {type: object, nullable: true, properties: {min: {type: integer}}},
    preserved: {type: object, x-kubernetes-preserve-unknown-fields: true},
    nested: {type: object, properties: {options: {type: object, properties: {level: {type: string}}}}},
    items: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
      items: {type: object, required: [name], properties: {name: {type: string}, limits: {type: object, additionalProperties: {type: string}}}}}`
	f := newFixture()
	c := f.createCluster("a", apiOnlyServer1)
	c.installCRD(f.buildCRD("Widget", buildCRDVersion(storageVersionFields, properties)), f.buildWidget("sample", ""))
	before := []string{
		buildManifest("networking.k8s.io/v1", "NetworkPolicy", "policy", "spec: {podSelector: {matchLabels: {a: b}}}"),
		buildWorkload("agent", workloadFields{pod: "volumes: [{name: a, emptyDir: {medium: Memory}}]", container: "securityContext: {runAsUser: 1}"}),
	}
	after := []string{
		buildManifest("networking.k8s.io/v1", "NetworkPolicy", "policy", "spec: {podSelector: {}}"),
		buildWorkload("agent", workloadFields{pod: "volumes: [{name: a, emptyDir: {}}]", container: "securityContext: {}"}),
	}
	for name, specs := range map[string][2]string{
		"object":           {"object: {min: 1}", "object: {}"},
		"labels":           {"labels: {a: b}", "labels: {}"},
		"nullable":         {"nullable: {min: 1}", "nullable: {}"},
		"preserved":        {"preserved: {a: b}", "preserved: {}"},
		"preserved-nested": {"preserved: {a: {b: c}}", "preserved: {a: {}}"},
		"nested":           {"nested: {options: {level: a}}", "nested: {options: {}}"},
		"nested-null":      {"nested: {options: {level: a}}", "nested: {options: null}"},
		"list-item":        {"items: [{name: a, limits: {a: b}}]", "items: [{name: a, limits: {}}]"},
		"whole-spec":       {"object: {min: 1}", ""},
	} {
		before, after = append(before, f.buildWidget(name, specs[0])), append(after, f.buildWidget(name, specs[1]))
	}
	if adopted {
		c.installManifests(helmInstaller, before...)
	}
	set := f.createSet("cni", setSpec{}, f.applySource("cni", before...)).waitUntilApplied()
	set.editSource("cni", after...)
	Expect(c.listDifferences(after...)).To(BeEmpty())
	f.waitUntilIdle()

	set.editSource("cni", before...)
	Expect(c.listDifferences(before...)).To(BeEmpty())
}, Entry("in a created object", false), Entry("in an adopted object", true))
