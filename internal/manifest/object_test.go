package manifest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const exportedDeploymentYAML = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: 0d5e
  resourceVersion: "7"
  generation: 3
  selfLink: /x
  creationTimestamp: 2024-01-01T00:00:00Z
  deletionTimestamp: 2024-01-02T00:00:00Z
  managedFields: [{manager: kubectl}]
  ownerReferences: [{uid: deleted}]
  labels: {app: web, addons.cluster.x-k8s.io/managed: "true"}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    deployment.kubernetes.io/revision: "4"
spec:
  replicas:
  template:
    metadata: {creationTimestamp: null}
    spec:
      nodeSelector:
        node-role.kubernetes.io/control-plane:
status: {replicas: 1}
`

const podYAML = `apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  serviceAccountName: runner
  priorityClassName: high
  imagePullSecrets: [{name: pull}]
  volumes:
  - {name: a, configMap: {name: volume}}
  - {name: b, secret: {secretName: volume}}
  - {name: c, projected: {sources: [{secret: {name: projected}}, {configMap: {name: projected}}]}}
  initContainers:
  - envFrom: [{secretRef: {name: from}}, {configMapRef: {name: from}}]
  containers:
  - name: 'a"],b'
    example.com/odd: 1
    env:
    - {name: A, valueFrom: {secretKeyRef: {name: env}}}
    - {name: B, valueFrom: {configMapKeyRef: {name: env}}}
    - {name: C, valueFrom: {configMapKeyRef: {name: env}}}
    ports:
    - {containerPort: 53, extra: tcp}
    - {containerPort: 53, protocol: UDP, extra: udp}
`

func TestEncodeReturnsNormalizedContent(t *testing.T) {
	for name, test := range map[string]struct{ text, expected string }{
		"an exported object": {exportedDeploymentYAML, `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","labels":{"app":"web"}},
			"spec":{"template":{"metadata":{},"spec":{"nodeSelector":{"node-role.kubernetes.io/control-plane":""}}}}}`},
		"stringData": {
			"{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: b2xk, b: Yg==}, stringData: {a: new, c: }}",
			`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"data":{"a":"bmV3","b":"Yg==","c":""}}`,
		},
		"an aggregated role": {
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, aggregationRule: {}, rules: []}",
			`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"r"},"aggregationRule":{}}`,
		},
		"a custom resource under k8s.io": {
			"{apiVersion: a.k8s.io/v1, kind: A, metadata: {name: a}, spec: {values: {x: }}}",
			`{"apiVersion":"a.k8s.io/v1","kind":"A","metadata":{"name":"a"},"spec":{"values":{"x":null}}}`,
		},
		"nulls in a custom resource": {
			"{apiVersion: a.io/v1, kind: A, metadata: {name: a, labels: }, spec: {size: null, values: {x: }, metadata: {creationTimestamp: }}}",
			`{"apiVersion":"a.io/v1","kind":"A","metadata":{"name":"a"},"spec":{"values":{"x":null},"metadata":{}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(encodeBody(loadSingleObject(t, test.text))).To(MatchJSON(test.expected))
		})
	}
}

func TestEncodeOptionsDoNotModifyObject(t *testing.T) {
	g := NewWithT(t)
	o := loadSingleObject(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b, labels: {app: web}}}")
	before := encodeBody(o)
	g.Expect(o.Encode(manifest.EncodeOptions{Labels: map[string]string{"x": "y"}, ResourceVersion: "4"})).
		To(MatchJSON(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","resourceVersion":"4","labels":{"app":"web","x":"y"}}}`))
	g.Expect(encodeBody(o)).To(Equal(before))
}

func TestHashExcludesOnlyNamespace(t *testing.T) {
	g := NewWithT(t)
	hash := loadSingleObject(t, exportedDeploymentYAML).Hash
	g.Expect(hash).To(MatchRegexp(`^[0-9a-f]{16}$`))
	g.Expect(loadSingleObject(t, strings.Replace(exportedDeploymentYAML, "shop", "other", 1)).Hash).To(Equal(hash))
	for _, edit := range [][2]string{{"app: web", "app: db"}, {"replicas:\n", "replicas: 2\n"}, {"apps/v1", "apps/v2"}} {
		g.Expect(loadSingleObject(t, strings.Replace(exportedDeploymentYAML, edit[0], edit[1], 1)).Hash).NotTo(Equal(hash))
	}
}

func TestObjectDependencies(t *testing.T) {
	g := NewWithT(t)
	listReferences := func(text string) (keys []string) {
		for _, key := range loadSingleObject(t, text).References {
			keys = append(keys, key.String())
		}
		return keys
	}
	g.Expect(listReferences(podYAML)).To(ConsistOf("ServiceAccount/runner", "PriorityClass/high",
		"ConfigMap/volume", "ConfigMap/projected", "ConfigMap/from", "ConfigMap/env",
		"Secret/volume", "Secret/projected", "Secret/from", "Secret/env", "Secret/pull"))
	g.Expect(listReferences("{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {spec: {template: {spec: {}}}}}}")).
		To(ConsistOf("ServiceAccount/default"))
	g.Expect(listReferences(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
 metadata: {name: s, annotations: {kubernetes.io/service-account.name: robot}}}`)).To(ConsistOf("ServiceAccount/robot"))

	binding := loadSingleObject(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: r},
 subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s, namespace: ns}]}`)
	g.Expect(binding.References).To(ConsistOf(manifest.Key{Group: "rbac.authorization.k8s.io", Kind: "Role", Name: "r"}))
	g.Expect(binding.Subjects).To(ConsistOf(manifest.Key{Kind: "ServiceAccount", Namespace: "ns", Name: "s"}))

	g.Expect(loadSingleObject(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.a.io}, spec: {group: a.io,
 scope: Cluster, names: {kind: A, plural: as}, versions: [{name: v0, served: false}, {name: v1, served: true}]}}`).CRD).
		To(Equal(&manifest.CRDInfo{Group: "a.io", Kind: "A", Plural: "as", Versions: []string{"v1"}}))
	g.Expect(loadSingleObject(t, "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {ttlSecondsAfterFinished: 0}}").Expires).To(BeTrue())
	g.Expect(loadSingleObject(t, "{apiVersion: batch/v1, kind: Job, metadata: {name: j}}").Expires).To(BeFalse())
}

func TestWithoutField(t *testing.T) {
	const container = `.spec.containers[name="a\"],b"]`
	o := loadSingleObject(t, podYAML)
	locator := manifest.NewLocator(newSource(podYAML).Files[0])
	for _, test := range []struct {
		path, removedJSON string
		line              int
	}{
		{".spec.priorityClassName", `"priorityClassName":"high",`, 6},
		{".spec.volumes[1].secret.secretName", `"secretName":"volume"`, 10},
		{container + ".example.com/odd", `"example.com/odd":1,`, 16},
		{container + `.ports[containerPort=53,protocol="TCP"].extra`, `,"extra":"tcp"`, 22},
		{container + `.ports[containerPort=53,protocol="UDP"].extra`, `,"extra":"udp"`, 23},
	} {
		g := NewWithT(t)
		trimmed, ok := o.WithoutField(test.path)
		g.Expect(ok).To(BeTrue(), test.path)
		g.Expect(encodeBody(o)).To(ContainSubstring(test.removedJSON))
		g.Expect(encodeBody(trimmed)).To(Equal(strings.Replace(encodeBody(o), test.removedJSON, "", 1)))
		g.Expect(trimmed.Hash).To(Equal(o.Hash))
		g.Expect(locator.LocateField(o, test.path).Line).To(Equal(test.line), test.path)
	}
	for _, path := range []string{"", ".", ".spec.priority", ".spec.volumes[9].name", `.spec.volumes[name="z"].secret`, ".spec.volumes[0]", ".kind"} {
		_, ok := o.WithoutField(path)
		NewWithT(t).Expect(ok).To(BeFalse(), path)
	}
}
