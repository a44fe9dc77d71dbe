package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A workload cluster that is restored from a backup", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	// waitForRecord waits until the text of the inventory ConfigMap satisfies matcher, and returns the ConfigMap.
	waitForRecord := func(set *testSet, matcher OmegaMatcher) *unstructured.Unstructured {
		GinkgoHelper()
		Eventually(set.readInventoryText).WithArguments(c).Should(matcher)
		set.waitUntilApplied()
		return c.getObject(buildInventoryConfigMap(set))
	}
	withManagerDown := func(restore func()) {
		manager.Kill()
		restore()
		Expect(manager.Restart(ctx)).To(Succeed())
	}
	withLinkClosed := func(restore func()) {
		c.link.Disconnect()
		restore()
		Expect(c.link.Resume()).To(Succeed())
	}
	outages := []TableEntry{Entry("while the manager is down", withManagerDown), Entry("while the cluster is unreachable", withLinkClosed)}

	DescribeTable("loses an object again that was pruned after the backup", func(runOutage func(func())) {
		obsolete := buildConfigMap("obsolete", "1")
		set := f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", buildConfigMap("kept", "1"), obsolete))
		record := waitForRecord(set, ContainSubstring("obsolete"))
		backup := []*unstructured.Unstructured{record, c.getObject(obsolete), c.getObject(buildConfigMap("kept", ""))}
		set.editSource("cni", buildConfigMap("kept", "2"))
		waitForRecord(set, Not(ContainSubstring("obsolete")))
		Expect(c.hasObject(obsolete)).To(BeFalse())

		runOutage(func() { Expect(c.server.RestoreObjects(ctx, backup...)).To(Succeed()) })
		Eventually(c.pollHasObject(obsolete)).Should(BeFalse())
		Eventually(c.pollValue("kept")).Should(Equal("2"))
	}, outages)

	It("keeps an object that was released after the backup", func() {
		retained, kept := buildConfigMap("retained", "1"), buildConfigMap("kept", "1")
		set := f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", kept, retained))
		backup := []*unstructured.Unstructured{waitForRecord(set, ContainSubstring("retained")), c.getObject(retained)}
		set.editSource("cni", kept, withPruneAnnotation(retained, "false"))
		set.editSource("cni", kept)
		waitForRecord(set, Not(ContainSubstring("retained")))

		withLinkClosed(func() { Expect(c.server.RestoreObjects(ctx, backup...)).To(Succeed()) })
		Eventually(func() bool {
			object := c.getObject(retained)
			return object == nil || len(object.GetLabels()) == 0
		}).Should(BeTrue())
		Expect(c.hasObject(retained)).To(BeTrue())
	})

	Context("and has lost ApplyOnce objects", func() {
		var (
			set    *testSet
			backup *unstructured.Unstructured
		)
		// installAroundBackup applies the ConfigMap "older", saves the record, and applies the ConfigMap "newer".
		installAroundBackup := func(sources ...addonsv1.Source) {
			GinkgoHelper()
			set = f.createSet("cni", applyOnceSpec, append(sources, f.applySource("first", buildConfigMap("older", "1")))...)
			backup = waitForRecord(set, ContainSubstring("older"))
			second := f.applySource("second", buildConfigMap("newer", "1"))
			set.updateSpec(func(s *setSpec) { s.Resources = append(s.Resources, second) })
			waitForRecord(set, ContainSubstring("newer"))
		}
		// The repair of the sentinel shows that the manager has checked the cluster after the outage.
		applySentinelSource := func() addonsv1.Source {
			source := f.applySource("sentinel", buildConfigMap("sentinel", "1"))
			source.Strategy = addonsv1.Reconcile
			return source
		}
		deleteConfigMaps := func(names ...string) {
			for _, name := range names {
				c.deleteObject(buildConfigMap(name, ""))
			}
		}
		restoreBackup := func() {
			deleteConfigMaps("older", "newer")
			Expect(c.server.RestoreObjects(ctx, backup)).To(Succeed())
		}
		expectOnlyNewerCreated := func() {
			GinkgoHelper()
			Eventually(c.pollValue("newer")).Should(Equal("1"))
			waitForRecord(set, ContainSubstring("newer"))
			Expect(c.getValue("older")).To(Equal(notFound))
		}

		DescribeTable("gets only those again that the restored record does not list, and only once", func(runOutage func(func())) {
			installAroundBackup(applySentinelSource())
			runOutage(restoreBackup)
			expectOnlyNewerCreated()

			withManagerDown(func() { deleteConfigMaps("newer", "sentinel") })
			Eventually(c.pollValue("sentinel")).Should(Equal("1"))
			Consistently(c.pollValue("newer")).Should(Equal(notFound))
		}, outages)

		It("gets them again after a restart if every source of the set is complete", func() {
			installAroundBackup()
			withManagerDown(restoreBackup)
			expectOnlyNewerCreated()
		})

		It("gets them again when Cluster API reaches the cluster again, if every source of the set is complete", func() {
			installAroundBackup()
			Eventually(c.link.OpenWatchCount).Should(BeZero())
			f.waitUntilIdle()
			restoreBackup()
			updateStatus(management.Server, c.object, func(cluster *clusterv1.Cluster) {
				meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
					Type: clusterv1.ClusterRemoteConnectionProbeCondition, Status: metav1.ConditionTrue, Reason: "ProbeSucceeded",
				})
			})
			expectOnlyNewerCreated()
		})

		DescribeTable("gets none again", func(damageRecord func(manifest string)) {
			installAroundBackup(applySentinelSource())
			withManagerDown(func() {
				restoreBackup()
				deleteConfigMaps("sentinel")
				damageRecord(buildInventoryConfigMap(set))
			})
			Eventually(c.pollValue("sentinel")).Should(Equal("1"))
			Consistently(func() []string { return []string{c.getValue("older"), c.getValue("newer")} }).Should(HaveEach(notFound))
		},
			Entry("if the record is missing", func(manifest string) { c.deleteObject(manifest) }),
			Entry("if the record is corrupt", func(manifest string) { c.setField(manifest, "/binaryData/record.v1.json.gz", "AAAA", "someone") }),
		)
	})
})
