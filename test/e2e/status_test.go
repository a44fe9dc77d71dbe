package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Status", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("shows in kubectl get that no cluster matches", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True NoClustersMatched"))
		table := must(management.RunKubectl(ctx, "get", "-n", f.namespace, "rsset"))
		Expect(table).To(MatchRegexp(`MATCHED +APPLIED +READY +FAILED +REASON.*\n\S+ +Reconcile +0 +0 +0 +0 +NoClustersMatched`))
	})

	It("is updated while the requests of many other sets hang in the management cluster", func() {
		const hangingSetCount = 100
		f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()

		var hangingCount atomic.Int32
		unblock := make(chan struct{})
		defer close(unblock)
		managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/hanging") {
				hangingCount.Add(1)
				<-unblock
			}
			forward.ServeHTTP(w, r)
		})
		hangingSource := f.applySource("hanging", buildConfigMap("two", "1"))
		for i := range hangingSetCount {
			f.createSet(fmt.Sprint("other-", i), setSpec{ClusterSelector: newSelector("unused", "label")}, hangingSource)
		}
		Eventually(hangingCount.Load).Should(BeNumerically(">=", hangingSetCount), "each set must be sending its move label patch")

		f.deleteSource("cni")
		Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed"))
	})

	It("reports a missing source while the others are applied, and recovers when the source is created", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, addonsv1.Source{Kind: "ConfigMap", Name: "late"}, f.applySource("present", buildConfigMap("one", "1")))
		Eventually(set.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "ConfigMap/late", "not found"))
		Eventually(func() addonsv1.ClusterCounts { return set.getLatest().Status.Clusters }).Should(HaveField("Failed", int32(1)))
		Expect(set.getLatest().Status.Failures).To(ConsistOf(HaveField("Message", "ConfigMap/late: not found")))
		Expect(c.getValue("one")).To(Equal("1"))

		f.applySource("late", buildConfigMap("two", "2"))
		set.waitUntilApplied()
		Expect(c.getValue("two")).To(Equal("2"))

		f.deleteSource("late")
		Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/late"))
		Consistently(c.link.Writes).Should(BeEmpty())
	})

	It("reports the source, key and line of invalid YAML, even if no cluster matches", func() {
		set := f.createSet("cni", setSpec{}, f.applySourceData("cni", map[string]string{"broken.yaml": buildConfigMap("one", "1") + "oops: [\n"}))
		Eventually(set.getAppliedCondition).Should(haveCondition("False SourceFailed", "ConfigMap/cni", "broken.yaml", "line"))
	})

	It("reports the cluster, object and cause of a rejected write, while all other objects are applied", func() {
		f.createCluster("a", serverWithControllers)
		f.createCluster("c", apiOnlyServer2)
		rejecting := f.createCluster("b", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/configmaps/two") && r.Method == http.MethodPatch {
					framework.RespondWithError(w, http.StatusForbidden, "exceeded quota: small")
					return
				}
				forward.ServeHTTP(w, r)
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"), buildConfigMap("two", "2")))
		Eventually(set.getAppliedCondition).
			Should(Equal("False ApplyFailed: the set is applied to 2/3 clusters; cluster b: ConfigMap/" + f.namespace + "/two: exceeded quota: small"))
		Expect(rejecting.getValue("one")).To(Equal("1"))
		Expect(set.getBinding(rejecting).Spec.Sources).To(BeEmpty())

		rejecting.link.SetHook(nil)
		Eventually(set.getAppliedCondition).Should(haveCondition("True", "3/3"))
	})

	It("reports WaitingForCluster until the API server is reachable and ready", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.link.Disconnect() })
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForCluster", "cluster a", "unreachable", "connection refused"))

		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.URL.Path == "/readyz" {
				http.Error(w, "[-]poststarthook/rbac failed", http.StatusInternalServerError)
				return
			}
			forward.ServeHTTP(w, r)
		})
		Expect(c.link.Resume()).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForCluster", "not ready"))
		Expect(c.link.Writes()).To(BeEmpty())

		c.link.SetHook(nil)
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
	})

	It("reports WaitingForCluster until the kubeconfig Secret exists", func() {
		c := f.createCluster("a", apiOnlyServer1)
		Expect(management.Client.Delete(ctx, &corev1.Secret{ObjectMeta: f.newObjectMeta("a-kubeconfig")})).To(Succeed())
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForCluster", "Secret/a-kubeconfig"))
		Expect(management.SetKubeconfig(ctx, c.object, c.link)).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
	})

	It("reports a cluster that becomes unreachable, even if no write is pending", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		c.link.Disconnect()
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "cluster a", "connection refused"))
		waitUntilIdle(managementLink)
		Expect(c.link.Resume()).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(c.link.Writes()).To(BeEmpty())
	})

	It("counts a healthy cluster as applied, and stays Unknown, while more clusters hang than there are workers", func() {
		const hangingCount = 40
		hangingLink := must(apiOnlyServer1.NewLink(0))
		DeferCleanup(hangingLink.Disconnect)
		hangingLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch {
				<-r.Context().Done()
				return
			}
			forward.ServeHTTP(w, r)
		})
		for i := range hangingCount {
			Expect(management.AddCluster(ctx, framework.NewCluster(f.namespace, fmt.Sprint("unresponsive-", i), selectedLabels), hangingLink)).To(Succeed())
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(hangingLink.Writes).Should(HaveLen(hangingCount))

		c := f.createCluster("healthy", apiOnlyServer2)
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown", fmt.Sprintf("1/%d", hangingCount+1)))
		Expect(c.getValue("one")).To(Equal("1"))
		Expect(hangingLink.Writes()).To(HaveLen(hangingCount), "the initial writes must still be in flight")
	})

	It("reports an API server that stops responding during an update", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		c.link.Hang()
		f.applySource("cni", buildConfigMap("one", "2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown Applying"))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "did not respond"))
		Expect(c.link.Resume()).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
		Expect(c.getValue("one")).To(Equal("2"))
	})

	It("reports an invalid selector, which deselects no cluster", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{DeletionPolicy: addonsv1.DeletionDelete}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		set.updateSpec(func(s *setSpec) {
			s.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "ring", Operator: "Within"}}
		})
		Eventually(set.getAppliedCondition).Should(haveCondition("False InvalidSpec", "spec.clusterSelector", "Within"))
		Consistently(c.link.Writes).Should(BeEmpty())
	})

	Describe("the CRD schema", func() {
		dryRunCreate := func(name string, spec setSpec) (*addonsv1.ResourceSet, error) {
			set := &addonsv1.ResourceSet{ObjectMeta: f.newObjectMeta(name), Spec: spec}
			return set, management.Client.Create(ctx, set, client.DryRunAll)
		}

		It("sets safe defaults", func() {
			Expect(must(dryRunCreate("ok", setSpec{AllClusters: true})).Spec).To(Equal(setSpec{
				AllClusters: true, Content: addonsv1.Content{DefaultNamespace: "default"}, Strategy: addonsv1.ApplyOnce,
				UnknownFields: addonsv1.UnknownFieldsReject, Drift: addonsv1.DriftRepair,
				DeletionPolicy: addonsv1.DeletionOrphan, OnImmutableChange: addonsv1.ImmutableFail,
			}))
		})

		DescribeTable("rejects", func(name string, spec setSpec, message string) {
			_, err := dryRunCreate(name, spec)
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
			Entry("an empty selector", "a", setSpec{}, "allClusters: true"),
			Entry("a selector combined with allClusters", "a", setSpec{AllClusters: true, ClusterSelector: newSelector("a", "b")}, "allClusters: true"),
			Entry("a long name", strings.Repeat("a", 64), setSpec{AllClusters: true}, "63 characters"),
			Entry("an unsupported strategy", "a", setSpec{AllClusters: true, Strategy: "Always"}, "Unsupported value"),
			Entry("an unsupported source kind", "a",
				setSpec{AllClusters: true, Content: addonsv1.Content{Resources: []addonsv1.Source{{Kind: "Pod", Name: "a"}}}}, "Unsupported value"),
		)

		It("documents fields for kubectl explain", func() {
			Eventually(func() (string, error) {
				return management.RunKubectl(ctx, "explain", "resourcesets.spec.resources.strategy")
			}).
				Should(ContainSubstring("overrides the set's strategy"))
		})
	})

	It("allClusters selects every cluster in the set's namespace, and no others", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) { c.object.Labels = nil })
		otherNamespaceCluster := newFixture().createCluster("b", apiOnlyServer2)
		f.createSet("cni", setSpec{AllClusters: true}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		Expect(c.getValue("one")).To(Equal("1"))
		Expect(otherNamespaceCluster.link.Requests()).To(BeEmpty())
	})
})
