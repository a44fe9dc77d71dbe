package e2e_test

import (
	"fmt"
	"net"
	"net/http/httputil"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("An APIService in a source", func() {
	It("does not break discovery while it is unavailable, and has its objects applied once it is available", func() {
		// An API server resolves an ExternalName Service only if aggregator routing is off, and no other type of
		// Service can point at the loopback address.
		server := must(testEnv.NewServer(ctx, framework.ServerOptions{Flags: []string{"--enable-aggregator-routing=false"}}))
		DeferCleanup(server.Stop)
		f := newFixture()
		c := f.createCluster("a", server)
		// The aggregated API server is a proxy to another API server, on which a CRD serves the group.
		backend := f.createCluster("backend", apiOnlyServer2, func(c *testCluster) { c.object.Labels = nil })
		backend.applyManifests(f.buildWidgetCRD("size"))
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(apiOnlyServer2.Config.Host)))
		proxy.Transport = must(rest.TransportFor(apiOnlyServer2.Config))
		aggregated := newFakePodServer(proxy)
		_, port, _ := net.SplitHostPort(aggregated.server.Listener.Addr().String())
		service := "apiVersion: v1\nkind: Service\nmetadata: {name: api}\nspec: {type: ExternalName, externalName: 127.0.0.1}"
		apiService := fmt.Sprintf(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s}
spec: {group: %[1]s, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true,
  service: {namespace: %[2]s, name: api, port: %[3]s}}`, f.apiGroup(), f.namespace, port)
		widget := f.buildWidget("one", "size: big")
		set := f.createSet("api", setSpec{}, f.applySource("api", widget, apiService, service, buildConfigMap("config", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForObject", "Widget/one", "waiting for the APIService of "+f.apiGroup()))
		Expect(c.getValue("config")).To(Equal("1"))

		By("running discovery again on a new connection")
		c.link.CloseConnections()
		other := f.createSet("other", setSpec{}, f.applySource("other", buildDeployment("hook", "hook:1")))
		Eventually(other.getAppliedCondition).Should(haveCondition("True Applied"))

		aggregated.ready.Store(true)
		// The API server checks availability again when the Service changes, as it does when a pod becomes ready.
		c.applyManifests(strings.Replace(service, "spec: {", "spec: {ports: [{port: "+port+"}], ", 1))
		Eventually(set.getAppliedCondition, "90s").Should(haveCondition("True Applied"))
		Expect(backend.hasObject(widget)).To(BeTrue())
		Expect(c.link.Writes().WithPath("/widgets/one").Filter(framework.Request.Succeeded)).To(HaveLen(1))

		By("creating an ApplyOnce object with a POST, which needs no resourceVersion")
		c.link.ResetRequests()
		once := f.createSet("once", applyOnceSpec, f.applySource("once", f.buildWidget("two", "size: big")))
		Eventually(once.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.link.Writes().WithPath("/widgets")).To(ConsistOf(HaveField("Method", "POST")))
	})
})
