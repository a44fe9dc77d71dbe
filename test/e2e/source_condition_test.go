package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func withCondition(expression string, source addonsv1.Source) addonsv1.Source {
	source.When = expression
	return source
}

var _ = Describe("A when expression on a source", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	DescribeTable("switches sources only on the upgraded cluster, and transfers the objects that both sources contain", func(strategy addonsv1.Strategy) {
		withOldVersion := func(c *testCluster) { c.link.SetVersion("v1.32.4") }
		a, b := f.createCluster("a", apiOnlyServer1, withOldVersion), f.createCluster("b", apiOnlyServer2, withOldVersion)
		set := f.createSet("ccm", setSpec{Strategy: strategy, Prune: true},
			withCondition("kubernetesVersion.minor < 33",
				f.applySource("old", buildConfigMap("same", "1"), buildConfigMap("common", "old"), buildConfigMap("old", "1"))),
			withCondition("kubernetesVersion.minor >= 33",
				f.applySource("new", buildConfigMap("same", "1"), buildConfigMap("common", "new"), buildConfigMap("new", "1")))).waitUntilApplied()
		Expect(set.getInventory(a)).To(ConsistOf("same", "common", "old"))
		uid := a.getObject(buildConfigMap("common", "")).GetUID()

		a.simulateUpgrade("v1.33.0")
		Eventually(set.pollInventory(a)).Should(ConsistOf("same", "common", "new"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(a.getValue("common")).To(Equal("new"))
		Expect(a.getObject(buildConfigMap("common", "")).GetUID()).To(Equal(uid))
		Expect(a.link.Requests().Deletes().Paths()).To(ConsistOf(HaveSuffix("/configmaps/old")))
		Expect(a.link.Writes().WithPath("/configmaps/same")).To(BeEmpty())
		Expect(b.link.Writes()).To(BeEmpty())
		Expect(b.getValue("common")).To(Equal("old"))
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("selects by label, ClusterClass and infrastructure kind, and does not require an unselected source to exist", func() {
		topologyCluster := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.object.Spec.Topology = clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: "edge"}, Version: "v1.34.0"}
		})
		dockerCluster := f.createCluster("b", apiOnlyServer2, func(c *testCluster) {
			c.object.Labels["gpu"] = "true"
			c.object.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: "infrastructure.cluster.x-k8s.io",
				Kind: "DockerCluster", Name: "b"}
		})
		set := f.createSet("conditional", setSpec{},
			withCondition("'gpu' in cluster.metadata.labels", f.applySource("label", buildConfigMap("label", "1"))),
			withCondition("cluster.spec.?topology.classRef.name.orValue('') == 'edge'", f.applySource("class", buildConfigMap("class", "1"))),
			withCondition("cluster.spec.?infrastructureRef.kind.orValue('') == 'DockerCluster'", f.applySource("kind", buildConfigMap("kind", "1"))),
			withCondition("cluster.metadata.name == 'c'", addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: "absent"})).waitUntilApplied()
		Expect(set.getInventory(topologyCluster)).To(ConsistOf("class"))
		Expect(set.getInventory(dockerCluster)).To(ConsistOf("label", "kind"))
	})

	It("prunes no object that depends on the Cluster's status when the status is dropped, and prunes a removed object", func() {
		c := f.createCluster("a", apiOnlyServer1)
		setPhase := func(phase string) {
			GinkgoHelper()
			updateStatus(management.Server, c.object, func(cluster *clusterv1.Cluster) { cluster.Status.Phase = phase })
		}
		setPhase("Provisioned")
		f.applySource("in-provisioned", buildConfigMap("from-provisioned", "1"))
		f.applySource("in-none", buildConfigMap("from-none", "1"))
		spec := setSpec{Strategy: addonsv1.Reconcile, Prune: true}
		spec.Variables = []addonsv1.Variable{{Name: "PHASE", Expression: "cluster.?status.phase.orValue('none').lowerAscii()"}}
		set := f.createSet("phase", spec,
			withCondition("[cluster].exists(c, c.?status.phase.hasValue())", f.applySource("conditional", buildConfigMap("conditional", "1"))),
			addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: "in-${PHASE}"},
			f.applySource("names", buildConfigMap("phase-${PHASE}", "1"), buildConfigMap("removed", "1"))).waitUntilApplied()

		setPhase("")
		Eventually(set.pollInventory(c)).Should(ContainElements("phase-none", "from-none"))
		f.applySource("names", buildConfigMap("phase-${PHASE}", "1"))
		Eventually(c.pollValue("removed")).Should(Equal(notFound))
		Expect(c.link.Requests().Deletes().Paths()).To(ConsistOf(HaveSuffix("/configmaps/removed")))
		Expect(set.getInventory(c)).To(ContainElements("conditional", "from-provisioned", "phase-provisioned"))
	})

	It("reports an evaluation error instead of treating it as false", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.object.Labels["tier"] = "gold" })
		set := f.createSet("tier", setSpec{Prune: true},
			withCondition("cluster.metadata.labels.tier == 'gold'", f.applySource("gold", buildConfigMap("gold", "1")))).waitUntilApplied()
		c.setLabels(selectedLabels)
		Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed", "cluster a", "ConfigMap/gold", "when", "tier"))
		Consistently(c.getObjectWrites).Should(BeEmpty())
		c.setLabels(map[string]string{"addons": "on", "tier": "tin"})
		Eventually(c.pollValue("gold")).Should(Equal(notFound))
	})
})
