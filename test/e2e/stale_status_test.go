package e2e_test

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// blockBindingWrites delays the manager's writes of the set's binding to c until unblock is called.
func (s *testSet) blockBindingWrites(c *testCluster) (unblock func()) {
	path, unblocked := "/resourcesetbindings/"+s.getBinding(c).Name, make(chan struct{})
	managementLink.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if framework.NewRequest(r).IsWrite() && strings.Contains(r.URL.Path, path) {
			<-unblocked
		}
		forward.ServeHTTP(w, r)
	})
	unblock = sync.OnceFunc(func() { close(unblocked) })
	DeferCleanup(unblock)
	return unblock
}

var _ = Describe("A status that predates a change", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})

	DescribeTable("is InProgress for kstatus until the first reconcile", func(apiVersion, kind, extraFields string) {
		// The response to the create request is the set before any reconcile.
		set := c.parseManifest(buildManifest(apiVersion, kind, f.uniqueName("new"),
			"spec: {clusterSelector: {matchLabels: {matches: nothing}}, resources: [{kind: ConfigMap, name: new}], "+extraFields+"}"))
		Expect(management.Client.Create(ctx, set)).To(Succeed())
		DeferCleanup(func() { Expect(management.Client.Delete(ctx, set)).To(Succeed()) })
		Expect(kstatus.Compute(set)).To(HaveField("Status", kstatus.InProgressStatus))
		Expect(set.Object).To(HaveKeyWithValue("status", HaveKeyWithValue("observedGeneration", BeEquivalentTo(-1))))
	},
		Entry("of a ResourceSet", addonsv1.GroupVersion.String(), "ResourceSet", ""),
		Entry("of a GlobalResourceSet", addonsv1.GroupVersion.String(), "GlobalResourceSet", "sourceNamespace: default, namespaceSelector: {matchLabels: {matches: nothing}}"))

	setZone := func(zone string) {
		c.updateCluster(func(cluster *clusterv1.Cluster) { setAnnotation(cluster, "zone", zone) })
	}
	setPhase := func(phase string) {
		updateStatus(management.Server, c.object, func(cluster *clusterv1.Cluster) { cluster.Status.Phase = phase })
	}
	DescribeTable("is Unknown before the binding reports, if a variable reads the edited Cluster field", func(expression string, setField func(string), oldValue, newValue string) {
		setField(oldValue)
		spec := withVariables(setSpec{}, addonsv1.Variable{Name: "FIELD", Expression: expression})
		set := f.createSet("cni", spec, f.applySource("cni", buildConfigMap("settings", "${FIELD}"))).waitUntilApplied()
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		waitUntilIdle(managementLink)

		unblock := set.blockBindingWrites(c)
		setField(newValue)
		// The timeout is below that of the blocked write, whose failure would also enqueue the set.
		Eventually(set.getReadyCondition, "8s").Should(haveCondition("Unknown"))
		Expect(set.getAppliedCondition()).To(haveCondition("Unknown"))
		unblock()
		Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		Expect(c.getValue("settings")).To(Equal(newValue))
	},
		Entry("in spec", podCIDRVariable.Expression, func(cidr string) { c.setPodCIDRs(cidr) }, "10.1.0.0/16", "10.2.0.0/16"),
		Entry("in metadata", "cluster.metadata.annotations.zone", setZone, "east", "west"),
		Entry("in status", "cluster.status.phase", setPhase, "Provisioning", "Provisioned"))

	It("does not satisfy a dependency while that is applied to a rebuilt workload cluster", func() {
		dependency := f.createSet("base", applyOnceSpec, f.applySource("base", buildConfigMap("base", "1")))
		spec := setSpec{DependsOn: []addonsv1.Dependency{{Name: dependency.object.Name}}}
		f.createSet("app", spec, f.applySource("app", buildConfigMap("app", "1"))).waitUntilApplied()
		rebuilt := &testCluster{link: must(apiOnlyServer2.NewLink(0)), object: c.object, server: apiOnlyServer2, fixture: f}
		f.clusters = append(f.clusters, rebuilt)
		rebuilt.createNamespace()
		release := make(chan struct{})
		rebuilt.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/configmaps/base") {
				select {
				case <-release:
				case <-r.Context().Done():
				}
			}
			forward.ServeHTTP(w, r)
		})
		Expect(management.SetKubeconfig(ctx, c.object, rebuilt.link)).To(Succeed())
		Eventually(func() framework.Requests { return rebuilt.link.Writes().WithPath("/configmaps/base") }).ShouldNot(BeEmpty())
		Expect(dependency.getBindingCondition(c, addonsv1.ReadyCondition)).To(haveCondition("Unknown"))
		f.applySource("app", buildConfigMap("app", "2"))
		Consistently(rebuilt.pollValue("app")).Should(Equal(notFound))
		close(release)
		Eventually(rebuilt.pollValue("app")).Should(Equal("2"))
	})

	DescribeTable("does not satisfy a dependency after the workload cluster is rebuilt", func(switchServer func(rebuilt *testCluster)) {
		dependency := f.createSet("base", applyOnceSpec, f.applySource("base", buildConfigMap("base", "1")))
		spec := setSpec{DependsOn: []addonsv1.Dependency{{Name: dependency.object.Name}}}
		dependent := f.createSet("app", spec, f.applySource("app", buildConfigMap("app", "1"))).waitUntilApplied()
		rebuilt := &testCluster{link: must(apiOnlyServer2.NewLink(0)), object: c.object, server: apiOnlyServer2, fixture: f}
		f.clusters = append(f.clusters, rebuilt)
		rebuilt.createNamespace()

		unblock := dependency.blockBindingWrites(c)
		switchServer(rebuilt)
		Eventually(func(g Gomega) {
			Expect(rebuilt.getValue("app")).To(Equal(notFound), "the dependent was installed before its dependency")
			g.Expect(dependent.getBindingCondition(c, addonsv1.ResourcesAppliedCondition)).To(haveCondition("Unknown WaitingForDependency", dependency.object.Name))
		}).Should(Succeed())
		Consistently(rebuilt.pollValue("app")).Should(Equal(notFound))

		unblock()
		Eventually(rebuilt.pollValue("app")).Should(Equal("1"))
		Expect(rebuilt.getValue("base")).To(Equal("1"))
	},
		Entry("with a new kubeconfig", func(rebuilt *testCluster) {
			Expect(management.SetKubeconfig(ctx, c.object, rebuilt.link)).To(Succeed())
		}),
		Entry("with the same kubeconfig", func(rebuilt *testCluster) {
			config := rebuilt.link.Config()
			proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host)))
			proxy.Transport, proxy.ErrorHandler = must(rest.TransportFor(config)), func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				r.Header.Del("Authorization")
				proxy.ServeHTTP(w, r)
			})
			c.link.CloseConnections()
		}))
})
