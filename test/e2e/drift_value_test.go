package e2e_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A changed value that leaves the set's managedFields entry intact", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	// runChange calls change, while the manager is stopped if managerDown is true.
	runChange := func(managerDown bool, change func()) {
		GinkgoHelper()
		if managerDown {
			manager.Kill()
		}
		change()
		if managerDown {
			Expect(manager.Restart(ctx)).To(Succeed())
		}
	}
	managerStates := []TableEntry{Entry("while the manager runs", false), Entry("while the manager is down", true)}
	buildSecret := func(value string) string {
		return buildManifest("v1", "Secret", "token", "stringData: {token: "+value+"}")
	}

	DescribeTable("is repaired after a restore of the object from before an edit", func(managerDown bool) {
		plain, withArgs := workloadFields{}, workloadFields{container: "args: [a]"}
		before := []string{
			withMetadata(buildWorkload("label", plain), "labels: {version: old}"), withMetadata(buildWorkload("dropped-label", plain), "labels: {version: old}"),
			buildWorkload("value", plain), buildWorkload("added", plain), buildWorkload("dropped", withArgs),
			buildConfigMap("config", "1"), buildSecret("old"), f.buildWidget("one", "size: small"),
		}
		after := []string{
			withMetadata(buildWorkload("label", plain), "labels: {version: new}"), buildWorkload("dropped-label", plain),
			buildWorkload("value", workloadFields{image: "app:2"}), buildWorkload("added", withArgs), buildWorkload("dropped", plain),
			buildConfigMap("config", "2"), buildSecret("new"), f.buildWidget("one", "size: big"),
		}
		set := f.createSet("cni", setSpec{}, f.applySource("crd", f.buildWidgetCRD("size")), f.applySource("cni", before...)).waitUntilApplied()
		var backup []*unstructured.Unstructured
		for _, manifest := range before {
			backup = append(backup, c.getObject(manifest))
		}
		set.editSource("cni", after...)
		f.waitUntilIdle()

		runChange(managerDown, func() { Expect(c.server.RestoreObjects(ctx, backup...)).To(Succeed()) })
		Eventually(c.pollDifferences(after...)).Should(BeEmpty())
		Eventually(c.pollField(after[0], "/metadata/labels/version")).Should(Equal("new"))
		Eventually(c.pollField(after[1], "/metadata/labels/version")).Should(Equal(notFound))
		set.waitUntilApplied()
	}, managerStates)

	DescribeTable("is repaired after another manager applies stringData", func(managerDown bool) {
		f.createSet("cni", setSpec{}, f.applySource("cni", buildSecret("desired"))).waitUntilApplied()
		runChange(managerDown, func() { c.applyAsManager(buildSecret("external"), "kubectl") })
		Eventually(c.pollDifferences(buildSecret("desired"))).Should(BeEmpty())
	}, managerStates)

	DescribeTable("is repaired after a write under the set's own field manager", func(managerDown bool) {
		build := func(value string) []string {
			return []string{buildConfigMap("config", value), buildWorkload("agent", workloadFields{image: value}), f.buildWidget("one", "size: "+value)}
		}
		set := f.createSet("cni", setSpec{}, f.applySource("crd", f.buildWidgetCRD("size")), f.applySource("cni", build("desired")...)).waitUntilApplied()
		runChange(managerDown, func() {
			for _, manifest := range build("stale") {
				c.applyAsManager(withMetadata(manifest, "labels: {"+addonsv1.ManagedLabel+`: "true"}`), set.object.Reference().FieldManager())
			}
		})
		Eventually(c.pollDifferences(build("desired")...)).Should(BeEmpty())
	}, managerStates)
})

var _ = Describe("An object whose applied values are unchanged", func() {
	var (
		f                                   *fixture
		c                                   *testCluster
		deployment, service, widget, gadget string
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
		deployment, service = buildWorkload("agent", workloadFields{}), buildService("agent", "type: LoadBalancer, ports: [{port: 80}]")
		widget, gadget = f.buildWidget("one", "size: big"), buildManifest(f.apiGroup()+"/v1", "Gadget", "one", "spec: {size: big}")
		c.installManifests(helmInstaller, buildConfigMap("adopted", "1"))
		f.createSet("cni", setSpec{}, f.applySource("cni", deployment, service, widget, gadget,
			buildConfigMap("adopted", "1"), buildConfigMap("sentinel", "1"), buildManifest("v1", "Secret", "token", "stringData: {a: b}"),
			f.buildCRD("Widget", buildCRDVersion(storageVersionFields+", subresources: {status: {}}", "size: {type: string}")),
			f.buildCRD("Gadget", buildCRDVersion(storageVersionFields, "size: {type: string}")))).waitUntilApplied()
	})

	It("causes no request when its status is updated", func() {
		patchStatus := func(manifest, status string) {
			patch := client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))
			Expect(c.server.Client.Status().Patch(ctx, c.parseManifest(manifest), patch, client.FieldOwner("controller"))).To(Succeed())
		}
		for i := 1; i <= 3; i++ {
			patchStatus(deployment, fmt.Sprintf(`{"replicas": %d}`, i))
			patchStatus(service, fmt.Sprintf(`{"loadBalancer": {"ingress": [{"ip": "127.0.0.%d"}]}}`, i))
			patchStatus(widget, fmt.Sprintf(`{"count": %d}`, i))
			// A Gadget has no status subresource, so this increments its generation.
			c.mergeFields(gadget, fmt.Sprintf("status: {count: %d}", i), "controller")
		}
		Consistently(c.link.Requests).Should(BeEmpty())
	})

	It("is neither read nor written after a restart", func() {
		manager.Kill()
		// The repair of the sentinel shows that the restarted manager has checked the set.
		c.setValue("sentinel", "external", "someone")
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("sentinel")).Should(Equal("1"))
		Consistently(func() framework.Requests {
			requests := c.link.Requests().WithoutPath("/sentinel")
			return slices.Concat(requests.WithPath("/namespaces/"+f.namespace+"/"), requests.WithPath("/customresourcedefinitions/"), requests.Writes())
		}).Should(BeEmpty())
	})
})
