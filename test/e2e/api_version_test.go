package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var _ = Describe("A change of an object's API version", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	const oldProperties = "size: {type: string}, owner: {type: string}"
	buildOldVersion := func(fields string) string { return buildCRDVersion("name: v1beta1, "+fields, oldProperties) }
	newVersion := buildCRDVersion(storageVersionFields, oldProperties+", policy: {type: string}")
	// The objects differ in who else has a managedFields entry for the old version.
	buildWidgets := func(version, spec string) (manifests []string) {
		for _, name := range []string{"created", "updated", "applied", "adopted"} {
			manifests = append(manifests, buildManifest(f.apiGroup()+"/"+version, "Widget", name, "spec: {"+spec+"}"))
		}
		return manifests
	}
	installOldVersion := func() *testSet {
		GinkgoHelper()
		crd, widgets := f.buildCRD("Widget", buildOldVersion("served: true, storage: true")), buildWidgets("v1beta1", "size: a")
		c.installCRD(crd, widgets[0])
		c.installManifests(helmInstaller, widgets[3])
		set := f.createSet("cni", setSpec{}, f.applySource("cni", append(widgets, crd)...)).waitUntilApplied()
		c.setField(widgets[1], "/spec/owner", "blue", "operator")
		c.applyAsManager(buildWidgets("v1beta1", "owner: blue")[2], "operator")
		return set
	}
	expectSpecs := func(spec string) {
		GinkgoHelper()
		plain, withOwner := buildWidgets("v1", spec), buildWidgets("v1", spec+", owner: blue")
		Expect(c.listDifferences(plain[0], withOwner[1], withOwner[2], plain[3])).To(BeEmpty())
	}

	It("applies and later drops a field that only the new version has", func() {
		set := installOldVersion()
		crd := f.buildCRD("Widget", buildOldVersion("served: true, storage: false"), newVersion)
		for _, spec := range []string{"size: b, policy: closed", "size: c, policy: open", "size: c"} {
			set.editSource("cni", append(buildWidgets("v1", spec), crd)...)
			expectSpecs(spec)
		}
	})

	DescribeTable("keeps edits and repairs working, and other managers' fields", func(oldVersions ...string) {
		set := installOldVersion()
		crd := f.buildCRD("Widget", buildOldVersion("served: true, storage: false"), newVersion)
		set.editSource("cni", append(buildWidgets("v1", "size: b"), crd)...)
		f.waitUntilIdle()
		// A storage migration rewrites each object, and then removes the old version from storedVersions.
		for _, widget := range buildWidgets("v1", "") {
			c.mergeFields(widget, "{}", "migrator")
		}
		updateStatus(c.server, c.parseManifest(crd), func(u *unstructured.Unstructured) {
			Expect(unstructured.SetNestedStringSlice(u.Object, []string{"v1"}, "status", "storedVersions")).To(Succeed())
		})

		crd = f.buildCRD("Widget", append(oldVersions, newVersion)...)
		for _, spec := range []string{"size: c", "size: d"} {
			set.editSource("cni", append(buildWidgets("v1", spec), crd)...)
			expectSpecs(spec)
			f.waitUntilIdle()
		}
		for _, widget := range buildWidgets("v1", "") {
			c.setField(widget, "/spec/size", "external", "someone")
			Eventually(c.pollField(widget, "/spec/size")).Should(Equal("d"))
		}
	}, Entry("if the old version is removed"), Entry("if the old version is no longer served", buildOldVersion("served: false, storage: false")))

	It("drops a field of an adopted built-in object", func() {
		build := func(version, fields string) string {
			return buildManifest("autoscaling/"+version, "HorizontalPodAutoscaler", "agent",
				"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}, "+fields+"}")
		}
		c.installManifests(helmInstaller, build("v1", "minReplicas: 2, maxReplicas: 3"))
		set := f.createSet("cni", setSpec{}, f.applySource("cni", build("v1", "minReplicas: 2, maxReplicas: 3"))).waitUntilApplied()
		set.editSource("cni", build("v2", "maxReplicas: 4"))
		Expect(c.listDifferences(build("v2", "maxReplicas: 4"))).To(BeEmpty())
	})
})
