package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("apply and delete", func() {
	It("apply in dependency order, repair drift, prune and uninstall without a management cluster", func() {
		group := namespace + ".example.com"
		manifests := "---\n{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: w}}\n" + crdYAML(group) + configMapYAML("a", "1") + configMapYAML("existing", "1")
		Expect(workload.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("existing")})).To(Succeed())
		Expect(runOnWorkload(manifests+configMapYAML("dropped", "1"), "apply", namespace, "-f", "-")).To(exitWith(0, "Widget/"+namespace+"/w created", "/existing configured", "5 objects changed"))
		Expect(runOnWorkload(manifests+configMapYAML("dropped", "1"), "apply", namespace, "-f", "-")).To(exitWith(0, "0 objects changed, 5 in the inventory"))

		mergePatch(workload, &corev1.ConfigMap{ObjectMeta: newObjectMeta("a")}, `{"data": {"key": "edited"}}`)
		Expect(runOnWorkload(manifests, "apply", namespace, "-f", "-", "--prune")).To(exitWith(0, "/a configured", "/dropped deleted"))
		Expect(getWorkloadValue("a")).To(Equal("1"))

		Expect(runOnWorkload(configMapYAML("a", "1"), "apply", namespace+"-other", "-f", "-")).To(exitWith(0))
		Expect(runOnWorkload("", "delete", namespace)).To(exitWith(0, "/w deleted", "CustomResourceDefinition/.* released", "/existing released", "/a released"))
		Expect([]string{getWorkloadValue("a"), getWorkloadValue("existing")}).To(HaveEach("1"))
		Expect(runOnWorkload("", "delete", namespace)).To(exitWith(2, "is not installed"))
	})

	It("create objects that a set of the same name adopts without a write and can uninstall", func() {
		bundle := configMapYAML("a", "1") + secretYAML("s", "1") + deploymentYAML("")
		Expect(runOnWorkload(bundle, "apply", namespace, "-f", "-")).To(exitWith(0))
		link := addCluster("one")
		createSetAndWait(bundle, "--deletion-policy=Delete")
		Consistently(listObjectWrites).WithArguments(link).Should(BeEmpty())
		Expect(management.Client.Delete(ctx, getSet())).To(Succeed())
		Eventually(getWorkloadValue).WithArguments("a").Should(ContainSubstring("not found"))
	})

	It("do not change objects that a set has applied or adopted, except with --force", func() {
		Expect(runOnWorkload(configMapYAML("a", "1")+configMapYAML("b", "1"), "apply", namespace, "-f", "-")).To(exitWith(0))
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1") + configMapYAML("b", "1"))
		Eventually(func(g Gomega) {
			var inventory corev1.ConfigMap
			g.Expect(workload.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "resourceset." + namespace}, &inventory)).To(Succeed())
			g.Expect(inventory.Data["sources"]).To(HavePrefix("ConfigMap/" + namespace))
		}).Should(Succeed())
		manager.Kill()
		for _, args := range [][]string{{"delete", namespace}, {"apply", namespace, "-f", "-", "--prune"}, {"apply", namespace, "-f", "-"}} {
			Expect(runOnWorkload(configMapYAML("a", "2"), args...)).To(exitWith(2, "is the inventory of ResourceSet/"+namespace, "--force"))
		}
		Expect([]string{getWorkloadValue("a"), getWorkloadValue("b")}).To(HaveEach("1"))

		Expect(runOnWorkload(configMapYAML("a", "2"), "apply", namespace, "-f", "-", "--prune", "--force")).To(exitWith(0, "/a configured", "/b deleted"))
		Expect(runOnWorkload("", "delete", namespace)).To(exitWith(0, "/a deleted"))
	})

	It("apply the valid objects and report the invalid ones without printing a secret value", func() {
		invalidYAML := "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {a: 'hunter2 !'}}}\n---\n{apiVersion: apps/v1beta2, kind: Deployment, metadata: {name: old}}\n"
		applyResult := runOnWorkload(configMapYAML("a", "1")+invalidYAML, "apply", namespace, "-f", "-")
		Expect(applyResult).To(exitWith(1, "Secret/.*/s: metadata.labels: Invalid value", "Deployment/old: .*apps/v1 instead"))
		Expect(applyResult.Err).NotTo(ContainSubstring("hunter2"))
		Expect(getWorkloadValue("a")).To(Equal("1"))
	})

	It("accept null fields, and drop unknown fields with --unknown-fields=drop", func() {
		group := namespace + ".example.com"
		bundle := crdYAML(group) + "---\n{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: w, labels: }, spec: {size: }}\n" +
			deploymentYAML(", resources: , ports: [{containerPort: 53, tcp: 1}, {containerPort: 53, protocol: UDP, udp: 1}], env: [{name: a.b, c.d: 1}]")
		Expect(runOnWorkload(bundle, "apply", namespace, "-f", "-")).To(exitWith(1, "Widget/.* created", "field not declared in schema"))
		Expect(runOnWorkload(bundle, "apply", namespace, "-f", "-", "--unknown-fields=drop")).To(exitWith(0, "/web created",
			`protocol="TCP"\].tcp: the unknown field was dropped`, `protocol="UDP"\].udp: the unknown field`, `env\[name="a.b"\].c.d: the unknown field`))
	})

	It("recreate an object whose immutable field changes only with --on-immutable-change=Recreate", func() {
		Expect(runOnWorkload(immutableConfigMapYAML("1"), "apply", namespace, "-f", "-")).To(exitWith(0))
		Expect(runOnWorkload(immutableConfigMapYAML("2"), "apply", namespace, "-f", "-")).To(exitWith(1, "immutable"))
		Expect(getWorkloadValue("a")).To(Equal("1"))
		Expect(runOnWorkload(immutableConfigMapYAML("2"), "apply", namespace, "-f", "-", "--on-immutable-change=Recreate")).To(exitWith(0, "/a recreated"))
		Expect(getWorkloadValue("a")).To(Equal("2"))
	})

	It("wait until objects are healthy with --wait", func() {
		Expect(runOnWorkload(deploymentYAML(""), "apply", namespace, "-f", "-", "--wait", "--timeout=300ms")).To(exitWith(1, "Deployment/.*/web: ", "timed out"))
		session := startCLI(workload.KubeconfigFile, deploymentYAML("")+configMapYAML("a", "1"), "apply", namespace, "-f", "-", "--wait")
		Eventually(session).Should(gbytes.Say("/a created"))
		Consistently(session).ShouldNot(gexec.Exit())

		web := &appsv1.Deployment{}
		Expect(workload.Client.Get(ctx, newObjectKey("web"), web)).To(Succeed())
		web.Status = appsv1.DeploymentStatus{
			ObservedGeneration: web.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
			Conditions: []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
			},
		}
		Expect(workload.Client.Status().Update(ctx, web)).To(Succeed())
		Eventually(session).Should(gexec.Exit(0))
	})
})
