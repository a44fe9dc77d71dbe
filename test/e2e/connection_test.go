package e2e_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// setKubeconfigHost points the cluster's kubeconfig at host, which replaces the manager's connection.
func (c *testCluster) setKubeconfigHost(host string) {
	GinkgoHelper()
	config := c.link.Config()
	config.Host = host
	Expect(management.Apply(ctx, framework.NewKubeconfigSecret(c.object, must(framework.EncodeKubeconfig(config))))).To(Succeed())
}

// routeThroughTLSProxy puts a proxy in front of the link, which keeps responding to handshakes and pings while the
// link hangs. It accepts only the HTTP version protoMajor.
func (c *testCluster) routeThroughTLSProxy(protoMajor int) {
	GinkgoHelper()
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(c.link.Config().Host)))
	proxy.Transport = &http.Transport{TLSClientConfig: must(rest.TLSConfigFor(c.link.Config())), ForceAttemptHTTP2: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != protoMajor {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	certificate, _ := testEnv.Certificate()
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}}, protoMajor == 2
	server.Config.ErrorLog = proxy.ErrorLog
	server.StartTLS()
	DeferCleanup(func() {
		c.link.Disconnect() // Close waits for the open watches.
		server.Close()
	})
	c.setKubeconfigHost(server.URL)
}

// forceReconnect ends the open watches and aborts the identity check that follows. hook handles the later requests.
func (c *testCluster) forceReconnect(hook framework.Hook) {
	var aborted atomic.Bool
	c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !aborted.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		hook(w, r, forward)
	})
	c.link.CloseConnections()
}

var _ = Describe("The connection to a workload cluster", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("reports an idle API server that hangs behind a TLS proxy within a minute, and checks a healthy one at most twice", func() {
		http1, http2 := f.createCluster("http1", apiOnlyServer1), f.createCluster("http2", apiOnlyServer2)
		healthy := f.createCluster("healthy", serverWithControllers)
		http1.routeThroughTLSProxy(1)
		http2.routeThroughTLSProxy(2)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()

		http1.link.Hang()
		http2.link.Hang()
		Eventually(func() []string { return []string{set.pollBindingApplied(http1)(), set.pollBindingApplied(http2)()} }, "60s", "250ms").
			Should(HaveEach(haveCondition("False ClusterUnreachable", "did not respond")))
		Eventually(set.getReadyCondition).Should(haveCondition("False ClusterUnreachable"))
		Expect(healthy.link.Requests().Paths()).To(HaveEach("/api/v1/namespaces/kube-system"))
		Expect(len(healthy.link.Requests())).To(BeNumerically("<=", 2))

		Expect(http1.link.Resume()).To(Succeed())
		Expect(http2.link.Resume()).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True", "3/3"))
	})

	It("keeps its watches and discovery when the token rotates, and finished sets send no request", func() {
		c := f.createCluster("a", apiOnlyServer1)
		f.createSet("once", applyOnceSpec, f.applySource("once", buildConfigMap("once", "1"))).waitUntilApplied()
		set := f.createSet("live", setSpec{}, f.applySource("live", buildConfigMap("live", "1"))).waitUntilApplied()
		Expect(management.RotateCredentials(ctx, c.object, c.link)).To(Succeed())
		Consistently(c.link.Requests).Should(BeEmpty())

		c.setValue("live", "external", "someone")
		Eventually(c.pollValue("live")).Should(Equal("1"))
		Expect(c.link.Requests().WithPath("/readyz")).To(BeEmpty())

		By("checking the finished set's record once after a reconnect")
		c.forceReconnect(func(w http.ResponseWriter, r *http.Request, forward http.Handler) { forward.ServeHTTP(w, r) })
		Eventually(func() framework.Requests { return c.link.Requests().WithPath("resourceset.once-") }).ShouldNot(BeEmpty())
		set.waitUntilApplied().delete()
		Eventually(c.link.OpenConnectionCount).Should(BeZero())
		c.link.ResetRequests()
		Expect(management.RotateCredentials(ctx, c.object, c.link)).To(Succeed())
		Consistently(c.link.Requests).Should(BeEmpty())
	})

	It("fails no set for two failed probes, and reports no edit as applied during them", func() {
		c := f.createCluster("a", apiOnlyServer1)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		var probeCount atomic.Int32
		unblock := make(chan struct{})
		c.forceReconnect(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.URL.Path == "/readyz" && probeCount.Add(1) <= 2 {
				framework.RespondWithError(w, http.StatusInternalServerError, "injected error")
				return
			}
			select {
			case <-unblock:
				forward.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		})
		Eventually(probeCount.Load).Should(BeNumerically(">", 2))
		set.updateSpec(func(s *setSpec) { s.Resources = append(s.Resources, f.applySource("copy", buildConfigMap("one", "1"))) })
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown Applying"))
		close(unblock)
		set.waitUntilApplied()
		Expect(f.pollWarningEvents("ResourceSetBinding")()).To(BeEmpty())
	})

	It("honours Retry-After on probes, discovery, the record and watches, with no failure and no repeated error in the log", func() {
		const retryAfterSeconds = 2
		logOffset := len(manager.ReadLog())
		isRecord := func(r framework.Request) bool { return strings.Contains(r.Path, "/kube-system/configmaps") }
		predicates := map[string]func(framework.Request) bool{
			"readiness":    func(r framework.Request) bool { return r.Path == "/readyz" },
			"discovery":    func(r framework.Request) bool { return r.Path == "/apis" },
			"record-read":  func(r framework.Request) bool { return isRecord(r) && !r.IsWrite() },
			"record-write": func(r framework.Request) bool { return isRecord(r) && r.IsWrite() },
			"watch":        framework.Request.IsWatch,
		}
		var sets []*testSet
		for name, isThrottled := range predicates {
			var rejected atomic.Bool
			labels := map[string]string{"throttled": name}
			f.createCluster(name, apiOnlyServer1, func(c *testCluster) {
				c.object.Labels = labels
				c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
					if !isThrottled(framework.NewRequest(r)) || rejected.Swap(true) {
						forward.ServeHTTP(w, r)
						return
					}
					w.Header().Set("Retry-After", fmt.Sprint(retryAfterSeconds))
					framework.RespondWithError(w, http.StatusTooManyRequests, "too many requests")
				})
			})
			var spec setSpec
			spec.ClusterSelector.MatchLabels = labels
			sets = append(sets, f.createSet(name, spec, f.applySource(name, buildConfigMap(name, "1"))))
		}
		for i, c := range f.clusters {
			listRequests := func() framework.Requests { return c.link.Requests().Filter(predicates[c.object.Name]) }
			Eventually(func() int { return len(listRequests()) }).Should(BeNumerically(">", 1), c.object.Name)
			requests := listRequests()
			Expect(requests[1].Time.Sub(requests[0].Time)).To(BeNumerically(">=", retryAfterSeconds*time.Second), c.object.Name)
			Eventually(sets[i].getReadyCondition).Should(haveCondition("True"))
		}
		Expect(f.pollWarningEvents("ResourceSetBinding")()).To(BeEmpty())
		Expect(manager.ReadLog()[logOffset:]).NotTo(MatchRegexp("Reconciler error.*" + f.namespace))
	})
})
