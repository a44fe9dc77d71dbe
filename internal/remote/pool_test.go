package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	upSeries      = "capi_cluster_cache_connection_up"
	downSeries    = "resourceset_connections_down"
	successSeries = "capi_cluster_cache_healthchecks_total status=success"
	errorSeries   = "capi_cluster_cache_healthchecks_total status=error"
)

// stubServer returns fixed responses to the requests that open a connection.
type stubServer struct {
	config *rest.Config
	// namespaceCode is the status code for kube-system. 0 means success.
	namespaceCode atomic.Int32
}

func startStubServer(t *testing.T) *stubServer {
	stub := &stubServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch code := stub.namespaceCode.Load(); {
		case r.URL.Path == "/abort":
			panic(http.ErrAbortHandler)
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusConflict)
		case strings.HasSuffix(r.URL.Path, "/kube-system") && code != 0:
			w.WriteHeader(int(code))
			_, _ = io.WriteString(w, `{"kind":"Status","message":"server-text"}`)
		default:
			_, _ = io.WriteString(w, `{"kind":"APIGroupDiscoveryList","metadata":{"uid":"cluster-uid"}}`)
		}
	}))
	t.Cleanup(server.Close)
	stub.config = &rest.Config{Host: server.URL}
	return stub
}

// poolFixture is a pool with its own metrics registry and log.
type poolFixture struct {
	t        *testing.T
	pool     *Pool
	registry *prometheus.Registry

	mu       sync.Mutex
	logLines []string
}

func newPoolFixture(t *testing.T) *poolFixture {
	f := &poolFixture{t: t, registry: prometheus.NewPedanticRegistry()}
	log := funcr.New(func(_, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.logLines = append(f.logLines, line)
	}, funcr.Options{Verbosity: 10})
	f.pool = NewPool(logr.NewContext(t.Context(), log))
	NewWithT(t).Expect(f.pool.RegisterMetrics(f.registry)).To(Succeed())
	return f
}

func (f *poolFixture) acquireConnection(name string, server *stubServer) (*Connection, error) {
	subscriber := Subscriber{Name: "set", OnChange: func() {}, Prefetch: Request{Path: "/prefetch"}}
	return f.pool.Acquire(types.NamespacedName{Namespace: "ns", Name: name}, server.config, subscriber)(f.t.Context())
}

func (f *poolFixture) releaseConnection(name string) {
	f.pool.Release(types.NamespacedName{Namespace: "ns", Name: name}, "set")
}

func (f *poolFixture) readLog() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.logLines)
}

func (f *poolFixture) readMetrics() map[string]int { return gatherSeries(f.t, f.registry) }

// gatherSeries returns the values of all counters and gauges, by "name label=value ...".
func gatherSeries(t *testing.T, gatherer prometheus.Gatherer) map[string]int {
	families, err := gatherer.Gather()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	values := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			series := family.GetName()
			for _, label := range metric.GetLabel() {
				series += fmt.Sprintf(" %s=%s", label.GetName(), label.GetValue())
			}
			values[series] = int(metric.GetCounter().GetValue() + metric.GetGauge().GetValue())
		}
	}
	return values
}

func TestConnectionGaugesFollowThePool(t *testing.T) {
	g, f, healthy, failing := NewWithT(t), newPoolFixture(t), startStubServer(t), startStubServer(t)
	failing.namespaceCode.Store(http.StatusForbidden)
	g.Expect(f.readMetrics()).To(Equal(map[string]int{downSeries: 0, successSeries: 0, errorSeries: 0}))

	g.Expect(f.acquireConnection("a", failing)).Error().To(HaveOccurred())
	g.Expect(f.readMetrics()).To(And(HaveKeyWithValue(upSeries, 0), HaveKeyWithValue(downSeries, 1)))

	g.Expect(f.acquireConnection("b", healthy)).NotTo(BeNil())
	conn, err := f.acquireConnection("c", healthy)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(f.readMetrics()).To(And(HaveLen(4), HaveKeyWithValue(upSeries, 2), HaveKeyWithValue(downSeries, 1)))

	healthy.namespaceCode.Store(http.StatusForbidden)
	conn.Close()
	g.Expect(f.readMetrics()).To(And(HaveKeyWithValue(upSeries, 1), HaveKeyWithValue(downSeries, 2)))

	for _, name := range []string{"a", "b", "c"} {
		f.releaseConnection(name)
	}
	g.Expect(f.readMetrics()).To(And(Not(HaveKey(upSeries)), HaveKeyWithValue(downSeries, 0)))
}

func TestHealthCheckCounterCountsProbesAndIdentityChecks(t *testing.T) {
	g, f, server := NewWithT(t), newPoolFixture(t), startStubServer(t)
	conn, err := f.acquireConnection("a", server)
	g.Expect(err).NotTo(HaveOccurred())
	conn.verifyIdentity()
	g.Expect(f.readMetrics()).To(And(HaveKeyWithValue(successSeries, 2), HaveKeyWithValue(errorSeries, 0)))

	f.pool.metrics.recordHealthCheck(errors.WithStack(context.Canceled))
	g.Expect(f.readMetrics()).To(HaveKeyWithValue(errorSeries, 0), "a cancelled check has no result")

	server.namespaceCode.Store(http.StatusForbidden)
	conn.verifyIdentity()
	g.Expect(conn.Err()).To(HaveOccurred())
	g.Expect(f.readMetrics()).To(And(HaveKeyWithValue(successSeries, 2), HaveKeyWithValue(errorSeries, BeNumerically(">=", 1))))
}

func TestIdentityCheckClosesTheConnectionToADifferentClusterAndIsReportedOnce(t *testing.T) {
	g := NewWithT(t)
	conn, err := Connect(t.Context(), startStubServer(t).config)
	g.Expect(err).NotTo(HaveOccurred())
	var results []error
	conn.ClusterUID, conn.onIdentityCheck = "previous-uid", func(err error) { results = append(results, err) }
	conn.verifyIdentity()
	conn.verifyIdentity()
	g.Expect(conn.Err()).To(MatchError(ContainSubstring("a different cluster")))
	g.Expect(results).To(HaveExactElements(MatchError(conn.Err())))
}

func TestRequestsAreCountedWithAConstantHost(t *testing.T) {
	g := NewWithT(t)
	conn, err := Connect(t.Context(), startStubServer(t).config)
	g.Expect(err).NotTo(HaveOccurred())
	for _, tc := range []struct {
		request        Request
		expectedLabels string
	}{
		{Request{Method: http.MethodPatch, Path: "/object"}, "code=200 host=workload method=PATCH"},
		{Request{Method: http.MethodDelete, Path: "/object"}, "code=409 host=workload method=DELETE"},
		{Request{Method: http.MethodPost, Path: "/abort"}, "code=<error> host=workload method=POST"},
	} {
		series := "rest_client_requests_total " + tc.expectedLabels
		previousCount := gatherSeries(t, ctrlmetrics.Registry)[series]
		_, _ = conn.Do(t.Context(), tc.request)
		g.Expect(gatherSeries(t, ctrlmetrics.Registry)).To(HaveKeyWithValue(series, previousCount+1))
	}
}

func TestPoolLogsOnlyChangesOfConnectionState(t *testing.T) {
	g, f, server := NewWithT(t), newPoolFixture(t), startStubServer(t)
	server.namespaceCode.Store(http.StatusForbidden)
	g.Expect(f.acquireConnection("a", server)).Error().To(HaveOccurred())
	g.Eventually(f.readMetrics, "5s").Should(HaveKeyWithValue(errorSeries, BeNumerically(">=", 3)))
	g.Expect(f.readLog()).To(HaveLen(1))

	server.namespaceCode.Store(http.StatusBadGateway)
	g.Eventually(f.readLog, "5s").Should(HaveLen(2))
	server.namespaceCode.Store(0)
	g.Eventually(f.readLog, "5s").Should(HaveLen(3))
	f.releaseConnection("a")

	const clusterKey = `"Cluster"={"name"="a" "namespace"="ns"}`
	const failurePrefix = `"level"=2 "msg"="Failed to connect to cluster" ` + clusterKey + ` "cause"="failed to read Namespace/kube-system: `
	g.Eventually(f.readLog, "5s").Should(HaveExactElements(
		failurePrefix+`the server responded with 403"`,
		failurePrefix+`the server responded with 502"`,
		`"level"=2 "msg"="Connected to cluster" `+clusterKey,
		HavePrefix(`"level"=2 "msg"="Disconnected from cluster" `+clusterKey+` "cause"="the connection was released`),
	))
}

func TestConnectionLoggerRepeatsAnErrorAfterASuccessfulProbe(t *testing.T) {
	var lines []string
	logger := &connectionLogger{log: funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})}
	logger.logProbeResult(io.EOF)
	logger.logProbeResult(nil)
	logger.logDisconnect(io.EOF)
	logger.logProbeResult(io.EOF)
	NewWithT(t).Expect(lines).To(HaveExactElements(
		ContainSubstring("Failed"), ContainSubstring("Connected"), HaveSuffix(`"Disconnected from cluster" "cause"="EOF"`), ContainSubstring("Failed")))
}

func TestFailedIdentityCheckIsNotMistakenForResponseToRequest(t *testing.T) {
	for _, code := range []int32{http.StatusNotFound, http.StatusForbidden, http.StatusConflict} {
		g, server := NewWithT(t), startStubServer(t)
		conn, err := Connect(t.Context(), server.config)
		g.Expect(err).NotTo(HaveOccurred())
		server.namespaceCode.Store(code)
		conn.verifyIdentity()

		_, err = conn.Do(t.Context(), Request{Path: "/api/v1/namespaces/default/configmaps/a"})
		g.Expect(err).To(MatchError(ContainSubstring("kube-system")))
		g.Expect(extractStatusCode(err)).To(BeZero(), "a 404 for kube-system would count as the deletion of every object")
	}
}
