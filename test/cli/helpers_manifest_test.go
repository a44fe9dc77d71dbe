package cli_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
)

func configMapYAML(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %q}\ndata: {key: %q}\n", name, namespace, value)
}

func immutableConfigMapYAML(value string) string {
	return configMapYAML("a", value) + "immutable: true\n"
}

func secretYAML(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %q}\nstringData: {key: %q}\n", name, namespace, value)
}

// deploymentYAML returns the Deployment web, with containerFields appended to the flow mapping of its container.
func deploymentYAML(containerFields string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: ` + namespace + `}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web` + containerFields + `}]}
`
}

func crdYAML(group string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
`, group)
}

// incompressibleYAML returns the ConfigMaps bulk-<first> to bulk-<last> with random data, so that a few need several sources.
func incompressibleYAML(first, last int) string {
	var text strings.Builder
	for i := first; i <= last; i++ {
		randomBytes := make([]byte, 70<<10)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(randomBytes)
		text.WriteString(configMapYAML(fmt.Sprint("bulk-", i), base64.StdEncoding.EncodeToString(randomBytes)))
	}
	return text.String()
}
