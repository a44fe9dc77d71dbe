package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Dependencies", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })
	withDependencies := func(spec setSpec, names ...string) setSpec {
		for _, name := range names {
			spec.DependsOn = append(spec.DependsOn, addonsv1.Dependency{Name: f.uniqueName(name)})
		}
		return spec
	}

	DescribeTable("block a set on each cluster until they are Ready on that cluster", func(strategy addonsv1.Strategy) {
		a, b := f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
		app := f.createSet("app", withDependencies(setSpec{Strategy: strategy}, "cni"), f.applySource("app", buildConfigMap("app", "1")))
		f.createSet("cni", setSpec{Strategy: strategy}, f.applySource("cni", buildDeployment("agent", "agent:1"))).waitUntilApplied()
		Eventually(app.getAppliedCondition).Should(haveCondition("Unknown WaitingForDependency", "0/2", "ResourceSet/"+f.uniqueName("cni")))
		Expect(a.getValue("app")).To(Equal(notFound))

		a.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(app.getAppliedCondition).Should(haveCondition("Unknown WaitingForDependency", "1/2", "cluster b"))
		Expect(a.getValue("app")).To(Equal("1"))
		Expect(b.getValue("app")).To(Equal(notFound))
		// Once the dependency is Ready, the apply must take at most four round trips, including the write.
		writeTime := a.getObjectWrites().WithPath("/configmaps/app")[0].Time
		Expect(len(a.link.Requests().Filter(func(r framework.Request) bool { return !r.Time.After(writeTime) }))).To(BeNumerically("<=", 4))
	}, Entry(nil, addonsv1.Reconcile), Entry(nil, addonsv1.ApplyOnce))

	It("block an edit while they are being updated, but do not block drift repair", func() {
		c := f.createCluster("a", apiOnlyServer2)
		f.createSet("cni", setSpec{}, f.applySource("cni", buildDeployment("agent", "agent:1")))
		c.setDeploymentStatus("agent", deploymentAvailable)
		app := f.createSet("app", withDependencies(setSpec{}, "cni"),
			f.applySource("app", buildConfigMap("app", "1"), buildConfigMap("steady", "1"))).waitUntilApplied()

		manager.Kill()
		f.applySource("cni", buildDeployment("agent", "agent:2"))
		f.applySource("app", buildConfigMap("app", "2"), buildConfigMap("steady", "1"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(app.getAppliedCondition).Should(haveCondition("Unknown WaitingForDependency"))
		c.deleteObject(buildConfigMap("steady", ""))
		Eventually(c.pollValue("steady")).Should(Equal("1"))
		Expect(c.getValue("app")).To(Equal("1"))

		Eventually(func() int64 { return c.getDeployment("agent").Generation }).Should(BeEquivalentTo(2))
		c.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(c.pollValue("app")).Should(Equal("2"))
	})

	It("do not block a rollback", func() {
		rf := newRolloutFixture(setSpec{Rollout: &addonsv1.Rollout{OnFailure: addonsv1.FailureRollback}}, "a")
		base := rf.fixture.createSet("base", setSpec{}, rf.fixture.applySource("base", buildDeployment("base", "base:1")))
		rf.getCluster("a").setDeploymentStatus("base", deploymentAvailable)
		rf.set.updateSpec(func(s *setSpec) { s.DependsOn = []addonsv1.Dependency{{Name: base.object.Name}} })
		rf.applyVersion("2")
		rf.waitForVersions("2")
		rf.getCluster("a").setDeploymentStatus("base", deploymentFailed)
		Eventually(base.getReadyCondition).Should(haveCondition("False Unhealthy"))
		rf.setDeploymentStatus("a", deploymentFailed)
		rf.waitForVersions("1")
	})

	It("can refer to a GlobalResourceSet, which also supports rollouts", func() {
		a, b := f.createCluster("a", apiOnlyServer1), f.createCluster("b", apiOnlyServer2)
		namespaceSelector := newSelector(corev1.LabelMetadataName, f.namespace)
		global := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: f.uniqueName("cni")}}
		global.Spec.SourceNamespace, global.Spec.NamespaceSelector = f.namespace, namespaceSelector
		global.Spec.ResourceSetSpec = setSpec{AllClusters: true, Strategy: addonsv1.Reconcile, Rollout: &addonsv1.Rollout{}, Content: addonsv1.Content{
			DefaultNamespace: f.namespace, Resources: []addonsv1.Source{f.applySource("cni", buildDeployment("agent", "agent:1"), buildConfigMap("cni", "1"))},
		}}
		Expect(management.Client.Create(ctx, global)).To(Succeed())
		DeferCleanup(func() { Expect(client.IgnoreNotFound(management.Client.Delete(ctx, global))).To(Succeed()) })
		app := f.createSet("app", setSpec{DependsOn: []addonsv1.Dependency{{Kind: addonsv1.GlobalResourceSetKind, Name: global.Name}}},
			f.applySource("app", buildConfigMap("app", "1")))
		Eventually(app.getAppliedCondition).Should(haveCondition("Unknown WaitingForDependency", "GlobalResourceSet/"+global.Name))
		a.setDeploymentStatus("agent", deploymentAvailable)
		b.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(app.getAppliedCondition).Should(haveCondition("True Applied", "2/2"))

		f.applySource("cni", buildDeployment("agent", "agent:2"), buildConfigMap("cni", "2"))
		Eventually(func() int64 { return a.getDeployment("agent").Generation }).Should(BeEquivalentTo(2))
		Consistently(b.pollValue("cni")).Should(Equal("1"))
		a.setDeploymentStatus("agent", deploymentAvailable)
		Eventually(b.pollValue("cni")).Should(Equal("2"))

		By("deleting the set, which also deletes its history from a previous source namespace")
		listHistory := rolloutFixture{fixture: f, set: &testSet{object: &addonsv1.ResourceSet{ObjectMeta: f.newObjectMeta(global.Name)}}}.listHistory
		Expect(listHistory()).To(HaveLen(3))
		updateObject(management.Server, global, func(set *expv1.GlobalResourceSet) { set.Spec.SourceNamespace = "default" })
		Expect(management.Client.Delete(ctx, global)).To(Succeed())
		Eventually(listHistory).Should(BeEmpty())
	})

	It("are reported by name when they are missing, or do not select the cluster", func() {
		c := f.createCluster("a", apiOnlyServer2)
		app := f.createSet("app", withDependencies(setSpec{}, "cni", "dns"), f.applySource("app", buildConfigMap("app", "1")))
		Eventually(app.getAppliedCondition).
			Should(haveCondition("False DependencyFailed", f.uniqueName("cni")+", which does not exist", f.uniqueName("dns")+", which does not exist"))

		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("cni", "1")))
		dns := f.createSet("dns", setSpec{ClusterSelector: newSelector("no", "match")}, f.applySource("dns", buildConfigMap("dns", "1")))
		Eventually(app.getAppliedCondition).
			Should(haveCondition("False DependencyFailed", "cluster a", f.uniqueName("dns")+", which does not select this cluster"))
		Expect(c.getValue("app")).To(Equal(notFound))
		dns.updateSpec(func(s *setSpec) { s.ClusterSelector.MatchLabels = selectedLabels })
		Eventually(app.getAppliedCondition).Should(haveCondition("True Applied"))
	})

	It("are reported by name when they form a cycle", func() {
		c := f.createCluster("a", apiOnlyServer2)
		one := f.createSet("one", withDependencies(setSpec{}, "two"), f.applySource("one", buildConfigMap("one", "1")))
		f.createSet("two", withDependencies(setSpec{}, "three"), f.applySource("two", buildConfigMap("two", "1")))
		three := f.createSet("three", withDependencies(setSpec{}, "one"), f.applySource("three", buildConfigMap("three", "1")))
		formatSetName := func(set string) string { return "ResourceSet/" + f.uniqueName(set) }
		Eventually(one.getAppliedCondition).
			Should(haveCondition("False DependencyFailed",
				"cycle: "+formatSetName("one")+" -> "+formatSetName("two")+" -> "+formatSetName("three")+" -> "+formatSetName("one")))
		Expect(c.getObjectWrites()).To(BeEmpty())

		three.updateSpec(func(s *setSpec) { s.DependsOn = nil })
		one.waitUntilApplied()
		Expect(c.getValue("one")).To(Equal("1"))
	})

	It("do not deadlock when an object moves from a dependent set to a third set with the same dependency", func() {
		c, pruneSpec := f.createCluster("a", apiOnlyServer2), setSpec{Prune: true}
		base := f.createSet("base", pruneSpec, f.applySource("base", buildConfigMap("base", "1"), buildConfigMap("base-kept", "1")))
		app := f.createSet("app", withDependencies(pruneSpec, "base"),
			f.applySource("app", buildConfigMap("moved", "1"), buildConfigMap("app-kept", "1"))).waitUntilApplied()
		uid := c.getObject(buildConfigMap("moved", "")).GetUID()

		manager.Kill()
		f.applySource("base", buildConfigMap("base-kept", "1"))
		f.applySource("app", buildConfigMap("app-kept", "1"))
		newOwner := f.createSet("new-owner", withDependencies(pruneSpec, "base"), f.applySource("new-owner", buildConfigMap("moved", "2")))
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("moved")).Should(Equal("2"))
		for _, set := range []*testSet{base, app, newOwner} {
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		}
		Expect(c.getValue("base")).To(Equal(notFound))
		Expect(c.getObject(buildConfigMap("moved", "")).GetUID()).To(Equal(uid))
	})

	DescribeTable("have their objects deleted after those of the sets that depend on them", func(spec setSpec, triggerRemoval func(*testCluster)) {
		c := f.createCluster("a", apiOnlyServer2)
		base := f.createSet("base", spec, f.applySource("base", buildConfigMap("base", "1"), buildConfigMap("base-kept", "1")))
		f.createSet("app", withDependencies(spec, "base"), f.applySource("app", buildConfigMap("app", "1"), buildConfigMap("app-kept", "1"))).waitUntilApplied()
		setFinalizers := func(finalizers ...string) {
			updateObject(apiOnlyServer2, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("app")}, func(m *corev1.ConfigMap) { m.Finalizers = finalizers })
		}
		setFinalizers("example.com/finalizer")

		manager.Kill()
		triggerRemoval(c)
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(func() []string { return c.link.Writes().Deletes().Paths() }).Should(ContainElement(HaveSuffix("/configmaps/app")))
		Eventually(base.pollBindingApplied(c)).Should(haveCondition("Unknown Removing", f.uniqueName("app")))
		Consistently(c.pollValue("base")).Should(Equal("1"))
		setFinalizers()
		Eventually(c.pollValue("base")).Should(Equal(notFound))
	},
		Entry("when pruning", setSpec{Prune: true}, func(*testCluster) {
			f.applySource("base", buildConfigMap("base-kept", "1"))
			f.applySource("app", buildConfigMap("app-kept", "1"))
		}),
		Entry("when the cluster is deselected", setSpec{DeletionPolicy: addonsv1.DeletionDelete}, func(c *testCluster) { c.setLabels(nil) }),
	)
})
