package cli_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

const invalidManifests = `apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: old}
---
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  containers:
  - name: c
    imagePullPolice: Always
    env: [{name: A}, {name: A}]
    ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
---
apiVersion: a.example.com/v1
kind: Widget
metadata: {name: w}
spec:
  size: 1
  "col\e[31mour": red
---
not a manifest
---
{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: default}}
---
{apiVersion: a.example.com/v2, kind: Widget, metadata: {name: v}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {port: 80}}
---
{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: psp}}
---
{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: typo}}
---
{apiVersion: flowcontrol.apiserver.k8s.io/v1beta1, kind: FlowSchema, metadata: {name: f}}
`

var _ = Describe("check", func() {
	It("lists every error in a directory with its file and line, without a cluster", func() {
		directory := filepath.Dir(writeTempFile("a.yaml", invalidManifests))
		Expect(os.WriteFile(filepath.Join(directory, "crd.yml"), []byte(crdYAML("a.example.com")), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(directory, "README.md"), []byte("not read"), 0o600)).To(Succeed())
		Expect(runOffline("", "check", "-f", directory)).To(exitWith(1,
			`a.yaml:1: CronJob/old: batch/v1beta1 CronJob was removed in Kubernetes 1.25; use batch/v1\n`,
			`a.yaml:11: Pod/p: .spec.containers\[0\].imagePullPolice: unknown field\n`,
			`a.yaml:12: warning: Pod/p: .spec.containers\[0\].env\[1\]: duplicate entries for key name=A;`,
			`a.yaml:20: Widget/w: .spec.col\\x1b\[31mour: unknown field\n`,
			`a.yaml:22: this is not a manifest`,
			`a.yaml:24: Pod/default/p: the object differs from its copy in .*a.yaml:5\n`,
			`a.yaml:26: Widget/v: its CRD does not serve v2; it serves v1\n`,
			`a.yaml:28: ConfigMap/c: .data: expected string, got number\n`,
			`a.yaml:30: .*removed in Kubernetes 1.25; nothing replaces it\n`,
			`a.yaml:32: .*Deploymnet is not a type`,
			`a.yaml:34: .*; use flowcontrol.apiserver.k8s.io/v1\n`,
			`10 problems and 1 warning`))
	})

	It("validates against the version in --kubernetes-version", func() {
		const old = "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: old}}"
		Expect(runOffline(old, "check", "-f", "-", "--kubernetes-version", "v1.24.3")).To(exitWith(0, "0 problems in 1 object"))
		checkResult := runOffline(old, "check", "-f", "-", "--kubernetes-version", "1.25", "-o", "json")
		Expect(checkResult.Code).To(Equal(1))
		Expect(checkResult.Out).To(MatchJSON(`{"items": [{"rule": "NotServed", "file": "stdin", "line": 1,
			"message": "CronJob/old: batch/v1beta1 CronJob was removed in Kubernetes 1.25; use batch/v1"}]}`))
		Expect(runOffline(old, "check", "-f", "-", "--kubernetes-version", "latest")).To(exitWith(2, "is not a version"))
		Expect(runOffline("", "check", "-f", "missing.yaml")).To(exitWith(2, "missing.yaml: no such file"))
	})

	It("accepts a value that contains a variable, and validates the rest of the object", func() {
		const variables = `, resources: {limits: {memory: "${SIZE}Gi"}}, args: ["echo ${HOME}"]`
		withReplicas := func(replicas, containerFields string) string {
			return deploymentYAML(variables+containerFields) + "  replicas: " + replicas + "\n"
		}
		const token = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {token: '${TOKEN}'}}"
		Expect(runOffline(withReplicas("${N}", "")+token, "check", "-f", "-")).To(exitWith(0))
		Expect(runOffline(withReplicas(`"${N}"`, ""), "check", "-f", "-")).To(exitWith(1, `\.spec.replicas: expected int32, got string`))
		Expect(runOffline(withReplicas("${N}", ", tty: maybe"), "check", "-f", "-")).To(exitWith(1, `\.tty: expected bool, got string`))
		Expect(runOffline(withReplicas("${N}", ", tyy: true"), "check", "-f", "-")).To(exitWith(1, `\.tyy: unknown field`))
	})

	It("reports a reference that an existing set does not substitute", func() {
		Expect(runWithStdin(deploymentYAML("")+"  replicas: ${N}\n", "create", namespace, "-f", "-", "-l", "addon=yes")).To(exitWith(0))
		Expect(runCLI("check", namespace)).To(exitWith(1, `\.spec.replicas: expected int32, got string`))
	})

	It("accepts the examples", func() {
		Expect(runOffline("", "check", "-f", must(tools.CheckoutPath("examples")))).To(exitWith(0))
	})

	It("validates an existing set with the sources that would be enabled after an upgrade", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		Expect(management.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("later"), Data: map[string]string{
			"job.yaml": "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: old}}",
		}})).To(Succeed())
		mergePatch(management.Server, getSet(), `{"spec": {"resources": [{"kind": "ConfigMap", "name": "`+namespace+`"},
			{"kind": "ConfigMap", "name": "later", "when": "kubernetesVersion.minor >= 40"}]}}`)
		Expect(runCLI("check", namespace, "--kubernetes-version", "1.39")).To(exitWith(0))
		Expect(runCLI("check", namespace, "--kubernetes-version", "1.40")).To(exitWith(1, `ConfigMap/later key "job.yaml".*CronJob/old: .*removed.*\(on one\)`))
	})
})
