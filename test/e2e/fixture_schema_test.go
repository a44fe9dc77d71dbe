package e2e_test

import (
	"cmp"
	"fmt"
	"strings"
)

// containerPointer is the JSON pointer of the first container of a workload.
const containerPointer = "/spec/template/spec/containers/0"

// workloadFields describes a workload with the container "app". kind defaults to Deployment, and image to "app:1". spec,
// pod and container are additional fields, each as a YAML flow mapping without the braces.
type workloadFields struct{ kind, image, spec, pod, container string }

func buildWorkload(name string, fields workloadFields) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata:
  name: %[2]s
spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: %q, %s}], %s}}, %s}
`, cmp.Or(fields.kind, "Deployment"), name, cmp.Or(fields.image, "app:1"), fields.container, fields.pod, fields.spec)
}

// buildManifest returns a manifest whose top-level fields after metadata are body.
func buildManifest(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, body)
}

// buildCRD returns a namespaced CRD for kind in the fixture's API group. Each of versions is a result of buildCRDVersion.
// The manifest ends in spec, so a caller can append fields to it.
func (f *fixture) buildCRD(kind string, versions ...string) string {
	plural := strings.ToLower(kind) + "s"
	return buildManifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+"."+f.apiGroup(),
		fmt.Sprintf("spec:\n  group: %s\n  scope: Namespaced\n  names: {kind: %s, plural: %s}\n  versions: [%s]",
			f.apiGroup(), kind, plural, strings.Join(versions, ", ")))
}

// storageVersionFields are the fields of a CRD's storage version.
const storageVersionFields = "name: v1, served: true, storage: true"

// buildCRDVersion returns an item of a CRD's spec.versions that has fields, and a schema with specProperties. Both are
// YAML flow mappings without the braces.
func buildCRDVersion(fields, specProperties string) string {
	return fmt.Sprintf("{%s, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}, "+
		"status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}", fields, specProperties)
}
