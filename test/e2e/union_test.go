package e2e_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// unionProperties declares a union with oneOf, one with a CEL rule, and one with a CEL rule and a discriminator.
const unionProperties = `source: {type: object, properties: {git: {type: string}, oci: {type: string}}, oneOf: [{required: [git]}, {required: [oci]}]},
    backend: {type: object, properties: {disk: {type: string}, bucket: {type: string}},
      x-kubernetes-validations: [{rule: "has(self.disk) != has(self.bucket)", message: set exactly one backend}]},
    auth: {type: object, properties: {type: {type: string}, token: {type: string}},
      x-kubernetes-validations: [{rule: "self.type == 'Token' || !has(self.token)"}]}`

// buildUnionManifests returns two lists of the same objects, which differ only in the member of one union.
func (f *fixture) buildUnionManifests() (before, after []string) {
	addPair := func(first, second string) { before, after = append(before, first), append(after, second) }
	for name, pair := range map[string][2]workloadFields{
		"default-strategy":  {{}, {spec: "strategy: {type: Recreate}"}},
		"explicit-strategy": {{spec: "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2}}"}, {spec: "strategy: {type: Recreate}"}},
		"stateful-set":      {{kind: "StatefulSet"}, {kind: "StatefulSet", spec: "updateStrategy: {type: OnDelete}"}},
		"daemon-set":        {{kind: "DaemonSet"}, {kind: "DaemonSet", spec: "updateStrategy: {type: OnDelete}"}},
		"to-value-from":     {{container: "env: [{name: A, value: a}]"}, {container: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]"}},
		"to-value":          {{container: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]"}, {container: "env: [{name: A, value: a}]"}},
		"key-reference": {
			{container: "env: [{name: A, valueFrom: {configMapKeyRef: {name: a, key: a}}}]"},
			{container: "env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}]"},
		},
		"probe":          {{container: "readinessProbe: {httpGet: {port: 80}}"}, {container: "readinessProbe: {tcpSocket: {port: 80}}"}},
		"lifecycle":      {{container: "lifecycle: {preStop: {exec: {command: [a]}}}"}, {container: "lifecycle: {preStop: {httpGet: {port: 80}}}"}},
		"from-empty-dir": {{pod: "volumes: [{name: a, emptyDir: {}}]"}, {pod: "volumes: [{name: a, hostPath: {path: /a}}]"}},
		"to-empty-dir":   {{pod: "volumes: [{name: a, configMap: {name: a}}]"}, {pod: "volumes: [{name: a, emptyDir: {}}]"}},
	} {
		addPair(buildWorkload(name, pair[0]), buildWorkload(name, pair[1]))
	}
	addPair(buildManifest("policy/v1", "PodDisruptionBudget", "budget", "spec: {minAvailable: 1}"),
		buildManifest("policy/v1", "PodDisruptionBudget", "budget", "spec: {maxUnavailable: 1}"))
	// The CRD has one version, so the server never calls the conversion webhook.
	crd := f.buildCRD("Gadget", buildCRDVersion(storageVersionFields, "size: {type: string}"))
	addPair(crd+"  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1/'}}}\n",
		crd+"  conversion: {strategy: None}\n")
	addPair(f.buildWidget("one-of", "source: {git: a}"), f.buildWidget("one-of", "source: {oci: a}"))
	addPair(f.buildWidget("rule", "backend: {disk: a}"), f.buildWidget("rule", "backend: {bucket: a}"))
	addPair(f.buildWidget("discriminator", "auth: {type: Token, token: a}"), f.buildWidget("discriminator", "auth: {type: None}"))
	return before, after
}

var _ = Describe("A switch to another member of a union", func() {
	var (
		f             *fixture
		c             *testCluster
		before, after []string
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
		c.installCRD(f.buildCRD("Widget", buildCRDVersion(storageVersionFields, unionProperties)), f.buildWidget("sample", ""))
		before, after = f.buildUnionManifests()
	})
	addForeignLabels := func() {
		for _, manifest := range before {
			c.mergeFields(manifest, "metadata: {labels: {team: blue}}", "labeler")
		}
	}
	expectSwitched := func(set *testSet) {
		GinkgoHelper()
		Eventually(c.pollDifferences(after...)).WithPolling(300 * time.Millisecond).Should(BeEmpty())
		set.waitUntilApplied()
		for _, manifest := range after {
			Expect(c.getObject(manifest).GetLabels()).To(HaveKey("team"), manifest)
		}
	}

	DescribeTable("clears the other member on adoption", func(tool installer) {
		c.installManifests(tool, before...)
		addForeignLabels()
		expectSwitched(f.createSet("cni", setSpec{}, f.applySource("cni", after...)))
	}, Entry("from kubectl", kubectlInstaller), Entry("from a server-side apply", installer{fieldManager: "kustomize-controller", serverSide: true}))

	DescribeTable("clears the other member on an edit", func(adopted bool) {
		if adopted {
			c.installManifests(helmInstaller, before...)
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", before...)).waitUntilApplied()
		addForeignLabels()
		f.applySource("cni", after...)
		expectSwitched(set)
	}, Entry("of a created object", false), Entry("of an adopted object", true))

	It("is reverted by a repair if someone else made it", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", after...)).waitUntilApplied()
		addForeignLabels()
		for _, manifest := range before {
			c.setField(manifest, "/spec", string(must(json.Marshal(c.parseManifest(manifest).Object["spec"]))), "kubectl-edit")
		}
		expectSwitched(set)
	})

	It("preserves foreign fields next to the union", func() {
		build := func(handler, strategy string) string {
			return buildWorkload("agent", workloadFields{spec: strategy, container: "readinessProbe: {" + handler + "}"})
		}
		c.installManifests(helmInstaller, build("httpGet: {port: 80}, timeoutSeconds: 9", "minReadySeconds: 5"))
		f.createSet("cni", setSpec{}, f.applySource("cni", build("tcpSocket: {port: 80}", "strategy: {type: Recreate}")))
		Eventually(c.pollDifferences(build("tcpSocket: {port: 80}, timeoutSeconds: 9", "strategy: {type: Recreate}, minReadySeconds: 5"))).Should(BeEmpty())
	})

	It("clears nothing if the manifest is invalid", func() {
		installed := workloadFields{container: "env: [{name: A, value: a}]"}
		valid := []string{buildWorkload("other-error", installed), buildWorkload("both-members", installed), f.buildWidget("one", "source: {git: a}")}
		c.installManifests(helmInstaller, valid...)
		set := f.createSet("cni", setSpec{}, f.applySource("cni",
			buildWorkload("other-error", workloadFields{spec: "replicas: -1, strategy: {type: Recreate}",
				container: "env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]"}),
			buildWorkload("both-members", workloadFields{spec: "strategy: {type: Recreate, rollingUpdate: {maxSurge: 2}}"}),
			f.buildWidget("one", "source: {git: a, oci: b}")))
		Eventually(set.getFailureMessages).Should(HaveLen(len(valid)))
		Consistently(c.pollDifferences(valid...)).Should(BeEmpty())
	})
})
