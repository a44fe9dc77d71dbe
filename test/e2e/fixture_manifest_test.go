package e2e_test

import (
	"fmt"
	"strings"
)

func joinDocuments(documents ...string) string { return strings.Join(documents, "\n---\n") }

// buildConfigMap returns the manifest of a ConfigMap with value in data.value.
func buildConfigMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: %q\n", name, value)
}

// buildDeployment returns the manifest of a Deployment with one replica. The manifest ends with the container "app", so
// a caller can append fields to that container.
func buildDeployment(name, image string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: app
        image: %[2]s
`, name, image)
}

func buildNamespace(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + name + "\n"
}

const pvcManifest = `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

// apiGroup returns the API group of the fixture's Widget CRD.
func (f *fixture) apiGroup() string { return f.namespace + ".example.com" }

// buildWidgetCRD returns the manifest of the Widget CRD. Each of fields is a string property of its spec.
func (f *fixture) buildWidgetCRD(fields ...string) string {
	var properties []string
	for _, field := range fields {
		properties = append(properties, field+": {type: string}")
	}
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.%[1]s
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[2]s}}}}
`, f.apiGroup(), strings.Join(properties, ", "))
}

// buildWidget returns the manifest of a Widget. spec is a YAML flow mapping without the braces.
func (f *fixture) buildWidget(name, spec string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: Widget\nmetadata:\n  name: %s\nspec: {%s}\n", f.apiGroup(), name, spec)
}

// buildInventoryConfigMap returns a manifest that identifies the inventory ConfigMap of set in a workload cluster.
func buildInventoryConfigMap(set *testSet) string {
	return withMetadata(buildConfigMap("resourceset."+set.object.Name, ""), "namespace: kube-system")
}

// withMetadata returns manifest with line added to its metadata.
func withMetadata(manifest, line string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  "+line+"\n", 1)
}

func withPruneAnnotation(manifest, value string) string {
	return withMetadata(manifest, fmt.Sprintf("annotations: {addons.cluster.x-k8s.io/prune: %q}", value))
}
