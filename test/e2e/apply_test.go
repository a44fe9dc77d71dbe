package e2e_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Applying a set", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	DescribeTable("writes only to the selected clusters, and records the hash of each source", func(strategy addonsv1.Strategy) {
		a, b := f.createCluster("a", serverWithControllers), f.createCluster("b", apiOnlyServer1)
		other := f.createCluster("other", apiOnlyServer2, func(c *testCluster) { c.object.Labels = nil })
		set := f.createSet("cni", setSpec{Strategy: strategy}, f.applySource("plain", buildConfigMap("one", "1")),
			f.applySecretSource("secret", buildConfigMap("two", "2")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "2/2"))
		for _, c := range []*testCluster{a, b} {
			Expect(c.getValue("one")).To(Equal("1"))
			Expect(c.getValue("two")).To(Equal("2"))
			binding := set.getBinding(c)
			Expect(binding.Spec.Sources).To(HaveExactElements(
				And(HaveField("Name", "plain"), HaveField("Hash", MatchRegexp("^sha256:[0-9a-f]{64}$"))), HaveField("Name", "secret")))
			Expect(binding.Spec.Revision).To(Equal(set.getLatest().Status.Revision))
			Expect(binding.OwnerReferences).To(ConsistOf(HaveField("UID", c.object.UID)))
			Expect(binding.ManagedFields).To(BeEmpty())
			Expect(binding.Labels).To(Equal(map[string]string{addonsv1.SetNameLabel: set.object.Name, clusterv1.ClusterNameLabel: c.object.Name}))
		}
		Expect(set.getLatest().Status.Clusters).To(Equal(addonsv1.ClusterCounts{Matched: 2, Applied: 2, Ready: 2, Healthy: 2}))
		Expect(other.link.Requests()).To(BeEmpty())

		other.setLabels(selectedLabels)
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "3/3"))
		Expect(other.getValue("one")).To(Equal("1"))
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("writes only the object that an edit changes", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("config", "1"), buildDeployment("agent", "agent:1"))).waitUntilApplied()
		oldHash := set.getBinding(c).Spec.Sources[0].Hash

		f.applySource("cni", buildConfigMap("config", "1"), buildDeployment("agent", "agent:2"))
		Eventually(func() string { return set.getBinding(c).Spec.Sources[0].Hash }).ShouldNot(Equal(oldHash))
		Expect(c.getDeployment("agent").Spec.Template.Spec.Containers[0].Image).To(Equal("agent:2"))
		Consistently(func() int { return len(c.link.Requests()) }).Should(BeNumerically("<=", 2))
		Expect(c.getObjectWrites().Paths()).To(ConsistOf(HaveSuffix("/deployments/agent")))
	})

	It("uses the strategy of each source", func() {
		c := f.createCluster("a", apiOnlyServer1)
		reconciledSource := f.applySource("live", buildConfigMap("live", "1"))
		reconciledSource.Strategy = addonsv1.Reconcile
		set := f.createSet("mixed", applyOnceSpec, f.applySource("once", buildConfigMap("once", "1")), reconciledSource).waitUntilApplied()

		f.applySource("once", buildConfigMap("once", "2"), buildConfigMap("later", "2"))
		f.applySource("live", buildConfigMap("live", "2"))
		Eventually(c.pollValue("live")).Should(Equal("2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "ApplyOnce strategy does not apply changes", "ConfigMap/once"))
		Expect(c.getObjectWrites().Paths()).To(ConsistOf(HaveSuffix("/configmaps/live")))
	})

	It("applies a source that is added later", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", applyOnceSpec, f.applySource("first", buildConfigMap("one", "1"))).waitUntilApplied()
		set.updateSpec(func(s *setSpec) { s.Resources = append(s.Resources, f.applySource("more", buildConfigMap("two", "2"))) })
		Eventually(c.pollValue("two")).Should(Equal("2"))
		Expect(c.getObjectWrites()).To(HaveLen(1))
	})

	It("does not update existing objects under ApplyOnce, even after edits and a restart, and keeps no connection open", func() {
		c := f.createCluster("a", apiOnlyServer1)
		c.applyManifests(buildConfigMap("found", "external"))
		set := f.createSet("cni", applyOnceSpec,
			f.applySource("cni", buildConfigMap("found", "desired"), buildConfigMap("edited", "1"), buildConfigMap("deleted", "1"))).waitUntilApplied()
		Expect(c.getValue("found")).To(Equal("external"))
		Eventually(c.link.OpenConnectionCount).Should(BeZero())

		c.setValue("edited", "external", "someone")
		c.deleteObject(buildConfigMap("deleted", ""))
		f.applySource("cni", buildConfigMap("found", "2"), buildConfigMap("edited", "2"), buildConfigMap("deleted", "2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True", "ApplyOnce strategy does not apply changes"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Consistently(c.link.Writes, "2s").Should(BeEmpty())
		Expect(c.getValue("edited")).To(Equal("external"))
		Expect(c.getValue("deleted")).To(Equal(notFound))
	})

	DescribeTable("applies a custom resource that is listed before its CRD and Namespace without a failed write", func(strategy addonsv1.Strategy) {
		c, namespace := f.createCluster("a", apiOnlyServer1), f.uniqueName("target")
		widget := withMetadata(f.buildWidget("one", "size: big"), "namespace: "+namespace)
		set := f.createSet("crs", setSpec{Strategy: strategy},
			f.applySourceData("first", map[string]string{"a.yaml": widget, "z.yaml": buildNamespace(namespace)}),
			f.applySource("later", f.buildWidgetCRD("size")))
		Eventually(func() string {
			Expect(set.getAppliedCondition()).NotTo(haveCondition("False"))
			return set.getReadyCondition()
		}).Should(haveCondition("True"))
		Expect(c.hasObject(widget)).To(BeTrue())
		Expect(c.getObjectWrites().Filter(func(r framework.Request) bool { return r.Status != http.StatusNotFound })).To(
			HaveExactElements(HaveField("Status", 201), HaveField("Status", 201), HaveField("Status", 201)))
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("applies independent objects concurrently", func() {
		const objectCount = 10
		received, unblock := make(chan struct{}, objectCount), make(chan struct{})
		f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if strings.Contains(r.URL.Path, "/configmaps/item-") {
					received <- struct{}{}
					<-unblock
				}
				forward.ServeHTTP(w, r)
			})
		})
		var documents []string
		for i := range objectCount {
			documents = append(documents, buildConfigMap(fmt.Sprint("item-", i), "1"))
		}
		set := f.createSet("many", setSpec{}, f.applySource("many", documents...))
		Eventually(received).Should(HaveLen(objectCount))
		close(unblock)
		set.waitUntilApplied()
	})

	It("does not block an edit on a write request that hangs", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/hanging") {
					<-r.Context().Done()
					return
				}
				forward.ServeHTTP(w, r)
			})
		})
		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("hanging", "1"), buildConfigMap("edited", "1")))
		Eventually(c.pollValue("edited")).Should(Equal("1"))
		f.applySource("cni", buildConfigMap("hanging", "1"), buildConfigMap("edited", "2"))
		Eventually(c.pollValue("edited")).Should(Equal("2"))
		Expect(c.link.Requests().WithPath("/readyz")).To(HaveLen(1), "the edit must be applied without a timeout and a reconnect")
	})

	It("skips a workload while the ConfigMap that it references is rejected", func() {
		c := f.createCluster("a", apiOnlyServer1)
		buildAgent := func(image string) string {
			return buildDeployment("agent", image) + "        envFrom: [{configMapRef: {name: config}}]\n"
		}
		set := f.createSet("cni", setSpec{},
			f.applySource("cni", buildConfigMap("config", "1"), buildAgent("agent:1"), buildDeployment("other", "other:1"))).waitUntilApplied()

		f.applySource("cni", withMetadata(buildConfigMap("config", "2"), "labels: {not a label: x}"), buildAgent("agent:2"),
			buildDeployment("other", "other:2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "ConfigMap/"+f.namespace+"/config", "not a label"))
		Expect(c.getDeployment("other").Spec.Template.Spec.Containers[0].Image).To(Equal("other:2"))
		Expect(c.getDeployment("agent").Spec.Template.Spec.Containers[0].Image).To(Equal("agent:1"))

		f.applySource("cni", buildConfigMap("config", "2"), buildAgent("agent:2"), buildDeployment("other", "other:2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(c.getDeployment("agent").Spec.Template.Spec.Containers[0].Image).To(Equal("agent:2"))
	})

	It("uses the new kubeconfig after a credential rotation", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		c.link.RotateToken()
		f.applySource("cni", buildConfigMap("one", "2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "401"))
		Expect(management.SetKubeconfig(ctx, c.object, c.link)).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(c.getValue("one")).To(Equal("2"))
	})

	It("sends no request for Cluster updates that do not affect the desired state", func() {
		c := f.createCluster("a", apiOnlyServer1)
		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		waitUntilIdle(managementLink)
		for i := range 10 {
			c.updateCluster(func(cluster *clusterv1.Cluster) { setAnnotation(cluster, "note", fmt.Sprint(i)) })
		}
		c.setLabels(map[string]string{"addons": "on", "team": "blue"})
		Consistently(func() framework.Requests {
			return append(managementLink.Requests().WithPath(f.namespace), c.link.Requests()...)
		}).Should(BeEmpty())
	})

	It("keeps the bindings and inventories correct when sets are created, edited and deleted concurrently", func() {
		c := f.createCluster("a", apiOnlyServer1)
		var sets []*testSet
		for i := range 10 {
			name := fmt.Sprint("s", i)
			sets = append(sets, f.createSet(name, setSpec{}, f.applySource(name, buildConfigMap(name, "1"))))
		}
		for i := range 5 {
			sets[i+5].delete()
			f.applySource(fmt.Sprint("s", i), buildConfigMap(fmt.Sprint("s", i), "2"))
		}
		for i := range 5 {
			Eventually(sets[i+5].exists).Should(BeFalse())
			Eventually(c.pollValue(fmt.Sprint("s", i))).Should(Equal("2"))
			Eventually(sets[i].getAppliedCondition).Should(haveCondition("True"))
			Expect(sets[i].getInventory(c)).To(ConsistOf(fmt.Sprint("s", i)))
		}
		var bindings addonsv1.ResourceSetBindingList
		Expect(management.Client.List(ctx, &bindings, client.InNamespace(f.namespace))).To(Succeed())
		Expect(bindings.Items).To(HaveLen(5))
	})

	It("delays objects that kubeadm would overwrite until its last phase has run", func() {
		server := must(testEnv.NewServer(ctx, framework.ServerOptions{}))
		DeferCleanup(server.Stop)
		c := f.createCluster("a", server, func(c *testCluster) {
			c.object.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "controlplane.cluster.x-k8s.io",
				Kind: "KubeadmControlPlane", Name: "a"}
		})
		coredns := withMetadata(buildConfigMap("coredns", "desired"), "namespace: kube-system")
		set := f.createSet("dns", setSpec{}, f.applySource("dns", coredns, buildConfigMap("other", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForObject", "coredns", "kubeadm"))
		Expect(c.getValue("other")).To(Equal("1"))
		Expect(c.hasObject(coredns)).To(BeFalse())

		must(server.RunKubectl(ctx, "create", "rolebinding", "-n", "kube-system", "kube-proxy", "--role=kube-proxy"))
		Eventually(c.pollHasObject(coredns)).Should(BeTrue())
	})

	It("adds only the move label to a source, and removes the label only if it added it", func() {
		const moveLabel = "clusterctl.cluster.x-k8s.io/move"
		pollLabels := func(name string) func() map[string]string {
			return func() map[string]string {
				return getLatest(management.Server, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name)}).Labels
			}
		}
		shared, prelabeled := f.applySource("shared", buildConfigMap("one", "1")), f.applySource("own", buildConfigMap("two", "1"))
		updateObject(management.Server, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("own")},
			func(c *corev1.ConfigMap) { c.Labels = map[string]string{moveLabel: "mine"} })
		a, b := f.createSet("a", setSpec{}, shared, prelabeled), f.createSet("b", setSpec{}, shared)
		Eventually(pollLabels("shared")).Should(Equal(map[string]string{moveLabel: ""}))

		a.delete()
		Eventually(a.exists).Should(BeFalse())
		Consistently(pollLabels("shared")).Should(HaveKey(moveLabel))
		b.updateSpec(func(s *setSpec) { s.Resources = nil })
		Eventually(pollLabels("shared")).Should(BeEmpty())
		Expect(pollLabels("own")()).To(Equal(map[string]string{moveLabel: "mine"}))
	})
})
