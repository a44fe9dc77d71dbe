package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("An object whose managedFields or generation mislead", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	ownAndRecreateSpec := setSpec{Adoption: addonsv1.AdoptionOwn, OnImmutableChange: addonsv1.ImmutableRecreate}

	It("is not recreated if it is a Job with empty template metadata, and an edit drops a label", func() {
		job := "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: setup\n" +
			"spec: {template: {metadata: {creationTimestamp: null}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}\n"
		labeled := withMetadata(job, "labels: {stage: one}")
		c.installManifests(helmInstaller, labeled)
		uid := c.getObject(job).GetUID()
		f.createSet("cni", ownAndRecreateSpec, f.applySource("cni", labeled)).waitUntilApplied().editSource("cni", job)
		Expect(c.getObject(job).GetLabels()).NotTo(HaveKey("stage"))
		Expect(c.getObject(job).GetUID()).To(Equal(uid))
	})

	It("is neither recreated nor given a root owner by adoption: Own while another set manages it", func() {
		secret, configMap := buildManifest("v1", "Secret", "token", "type: example.com/one"), buildConfigMap("config", "1")
		for _, manifest := range []string{secret, configMap} {
			c.applyAsManager(manifest, "resourceset.orphaned")
			c.applyAsManager(manifest, "kubectl")
		}
		spec := ownAndRecreateSpec
		spec.RootOwner = true
		set := f.createSet("cni", spec, f.applySource("cni", strings.Replace(secret, "/one", "/two", 1), configMap))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "another set manages it"))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())
		Expect(c.getObject(configMap).GetOwnerReferences()).To(BeEmpty())
	})

	It("is compared again if it is a PriorityClass, whose generation never changes", func() {
		class := buildManifest("scheduling.k8s.io/v1", "PriorityClass", f.uniqueName("class"), "value: 1\ndescription: original")
		set := f.createSet("cni", setSpec{Drift: addonsv1.DriftReport}, f.applySource("cni", class)).waitUntilApplied()
		c.setField(class, "/description", "changed", "someone")
		Eventually(set.getAppliedCondition).Should(haveCondition("False Drifted", "/description"))
		c.setField(class, "/description", "original", "someone")
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
	})

	It("is repaired if its atomic value lacks an empty string after a restore", func() {
		buildRole := func(groups string) string {
			return buildManifest("rbac.authorization.k8s.io/v1", "Role", "reader", "rules: [{apiGroups: ["+groups+"], resources: [pods], verbs: [get]}]")
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildRole("apps"))).waitUntilApplied()
		backup := c.getObject(buildRole(""))
		set.editSource("cni", buildRole("apps, ''"))
		Expect(c.server.RestoreObjects(ctx, backup)).To(Succeed())
		Eventually(c.pollField(buildRole(""), "/rules/0/apiGroups")).Should(MatchJSON(`["apps", ""]`))
	})

	It("is installed and stays idle if a list item has no key", func() {
		manifests := []string{buildManifest("v1", "ServiceAccount", "agent", "secrets: [{}]"), buildDeployment("agent", "a") + "      imagePullSecrets: [null]\n"}
		f.createSet("cni", setSpec{}, f.applySource("cni", manifests...)).waitUntilApplied()
		Expect(manifests).To(HaveEach(Satisfy(c.hasObject)))
		Consistently(c.link.Writes).Should(BeEmpty())
	})
})
