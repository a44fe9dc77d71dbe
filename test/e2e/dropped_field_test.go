package e2e_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// recordPodTemplates watches the Deployments in the fixture's namespace. The returned function ends the watch, and
// returns the distinct pod templates that each Deployment has had.
func (c *testCluster) recordPodTemplates() func() map[string][]string {
	GinkgoHelper()
	watcher := must(c.server.Client.Watch(ctx, &appsv1.DeploymentList{}, client.InNamespace(c.fixture.namespace)))
	DeferCleanup(watcher.Stop)
	templates, done := map[string][]string{}, make(chan struct{})
	go func() {
		defer close(done)
		for event := range watcher.ResultChan() {
			if deployment, ok := event.Object.(*appsv1.Deployment); ok {
				templates[deployment.Name] = slices.Compact(append(templates[deployment.Name], deployment.Spec.Template.String()))
			}
		}
	}()
	return func() map[string][]string {
		watcher.Stop()
		<-done
		return templates
	}
}

var _ = Describe("A field that is dropped from a manifest", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	full := workloadFields{
		spec: "minReadySeconds: 5",
		pod:  "nodeSelector: {pool: system}, volumes: [{name: config, configMap: {name: config}}]",
		container: "args: [--old], env: [{name: KEPT, value: a}, {name: DROPPED, value: b}], ports: [{containerPort: 80}, {containerPort: 81}], " +
			"livenessProbe: {httpGet: {port: 80}}, resources: {limits: {cpu: 1, memory: 1Gi}}",
	}
	reduced := workloadFields{container: "env: [{name: KEPT, value: a}], ports: [{containerPort: 80}], resources: {limits: {memory: 1Gi}}"}
	buildForInstallers := func(fields workloadFields) (manifests []string) {
		for _, tool := range allInstallers {
			manifests = append(manifests, buildWorkload(tool.name, fields))
		}
		return manifests
	}
	installWithEach := func(fields workloadFields) {
		for _, tool := range allInstallers {
			c.installManifests(tool, buildWorkload(tool.name, fields))
		}
	}

	It("is removed after adoption from any installer, in one change of the pod template", func() {
		installWithEach(full)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildForInstallers(full)...)).waitUntilApplied()
		listTemplates := c.recordPodTemplates()
		set.editSource("cni", buildForInstallers(reduced)...)
		Expect(c.listDifferences(buildForInstallers(reduced)...)).To(BeEmpty())
		f.waitUntilIdle()
		Expect(listTemplates()).To(And(HaveLen(len(allInstallers)), HaveEach(HaveLen(2))))
	})

	It("is removed from metadata, data and custom resources, also if the manager restarted after the adoption", func() {
		c.installCRD(f.buildWidgetCRD("size", "color"), f.buildWidget("sample", ""))
		before := []string{
			withMetadata(buildConfigMap("config", "1")+"  dropped: old\n", "labels: {dropped: old}\n  annotations: {dropped: old}"),
			buildManifest("v1", "Secret", "token", "stringData: {kept: a, dropped: b}"),
			f.buildWidget("one", "size: big, color: red"),
		}
		after := []string{buildConfigMap("config", "1"), buildManifest("v1", "Secret", "token", "stringData: {kept: a}"), f.buildWidget("one", "size: big")}
		c.installManifests(kubectlInstaller, before...)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", before...)).waitUntilApplied()
		Expect(manager.Restart(ctx)).To(Succeed())
		set.editSource("cni", after...)
		Expect(c.listDifferences(after...)).To(BeEmpty())
		Expect(c.getObject(after[0]).GetLabels()).NotTo(HaveKey("dropped"))
		Expect(c.getObject(after[0]).GetAnnotations()).NotTo(HaveKey("dropped"))
	})

	It("does not include the installer's fields that the set never applied", func() {
		installWithEach(workloadFields{spec: "minReadySeconds: 5", container: "args: [--old], workingDir: /a, env: [{name: FOREIGN, value: a}, {name: DROPPED, value: b}]"})
		applied := workloadFields{container: "args: [--old], env: [{name: DROPPED, value: b}]"}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildForInstallers(applied)...)).waitUntilApplied()
		set.editSource("cni", buildForInstallers(workloadFields{})...)
		expected := workloadFields{spec: "minReadySeconds: 5", container: "workingDir: /a, env: [{name: FOREIGN, value: a}]"}
		Expect(c.listDifferences(buildForInstallers(expected)...)).To(BeEmpty())
	})

	It("is removed after adoption from an orphaned set of another name", func() {
		old := f.createSet("old", setSpec{}, f.applySource("old", buildWorkload("agent", full))).waitUntilApplied()
		old.delete()
		Eventually(old.exists).Should(BeFalse())
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildWorkload("agent", full))).waitUntilApplied()
		set.editSource("cni", buildWorkload("agent", reduced))
		Expect(c.listDifferences(buildWorkload("agent", reduced))).To(BeEmpty())
	})

	It("stays until every set that shares the object has dropped it", func() {
		before, after := buildWorkload("agent", full), buildWorkload("agent", reduced)
		c.installManifests(helmInstaller, before)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", before)).waitUntilApplied()
		peer := f.createSet("peer", setSpec{}, f.applySource("peer", before)).waitUntilApplied()
		f.applySource("cni", after)
		Eventually(set.getAppliedCondition).Should(haveCondition("False Conflict"))
		Consistently(c.pollDifferences(before)).Should(BeEmpty())

		peer.editSource("peer", after)
		set.waitUntilApplied()
		Expect(c.listDifferences(after)).To(BeEmpty())
	})

	DescribeTable("is removed if it is a list that an operator has taken over", func(drift addonsv1.DriftPolicy) {
		crd := f.buildCRD("Widget", buildCRDVersion(storageVersionFields, poolProperties))
		widget := f.buildWidget("one", "registry: a, pools: [{cidr: 10.8.0.0/16}]")
		set := f.createSet("cni", setSpec{Drift: drift}, f.applySource("cni", crd, widget)).waitUntilApplied()
		c.setField(widget, "/spec/pools/0/blockSize", "26", "operator")
		f.waitUntilIdle()
		Expect(c.getField(widget, "/spec/pools/0/blockSize")).To(Equal("26"))
		set.editSource("cni", crd, f.buildWidget("one", "registry: a"))
		Expect(c.getField(widget, "/spec")).To(MatchJSON(`{"registry": "a"}`))
	}, Entry(nil, addonsv1.DriftRepair), Entry(nil, addonsv1.DriftIgnore))

	It("is removed if it is serviceAccountName, which the server copies to and from a deprecated field", func() {
		withAccount := workloadFields{pod: "serviceAccountName: agent"}
		c.installManifests(helmInstaller, buildWorkload("adopted", withAccount))
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildWorkload("adopted", withAccount), buildWorkload("created", withAccount))).waitUntilApplied()
		after := []string{buildWorkload("adopted", workloadFields{}), buildWorkload("created", workloadFields{})}
		set.editSource("cni", after...)
		Expect(c.listDifferences(after...)).To(BeEmpty())
	})

	It("is the only cause of extra requests: adoption restarts no pod, and an edit that drops nothing is one request to each object", func() {
		installWithEach(full)
		listTemplates := c.recordPodTemplates()
		set := f.createSet("cni", setSpec{}, f.applySource("cni", append(buildForInstallers(full), buildWorkload("created", full))...)).waitUntilApplied()
		Expect(listTemplates()).To(And(HaveLen(len(allInstallers)+1), HaveEach(HaveLen(1))))
		for _, tool := range allInstallers {
			Expect(c.getDeployment(tool.name).Generation).To(BeEquivalentTo(1), tool.name)
		}

		edited := full
		edited.image = "app:2"
		edited.container += ", workingDir: /added"
		manifests := append(buildForInstallers(edited), buildWorkload("created", edited))
		set.editSource("cni", manifests...)
		var expectedPaths []string
		for _, manifest := range manifests {
			expectedPaths = append(expectedPaths, "/apis/apps/v1/namespaces/"+f.namespace+"/deployments/"+c.parseManifest(manifest).GetName())
		}
		Consistently(func() []string { return c.link.Requests().WithPath("/deployments/").Paths() }).Should(ConsistOf(expectedPaths))
		Expect(c.listDifferences(manifests...)).To(BeEmpty())
	})
})
