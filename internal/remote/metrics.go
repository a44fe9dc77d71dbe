package remote

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	clientmetrics "k8s.io/client-go/tools/metrics"
)

// The metrics have the names that Cluster API's ClusterCache and client-go use, but no label names a cluster or an
// address, so that the number of series does not grow with the number of clusters.

// workloadHostLabel is the host label of all requests to workload clusters in rest_client_requests_total.
const workloadHostLabel = "workload"

// The values of the status label of capi_cluster_cache_healthchecks_total.
const (
	healthCheckSuccess = "success"
	healthCheckError   = "error"
)

// RegisterMetrics registers the pool's connection metrics with registerer.
func (p *Pool) RegisterMetrics(registerer prometheus.Registerer) error {
	return errors.Wrap(registerer.Register(p.metrics), "failed to register the connection metrics")
}

// poolMetrics is a prometheus.Collector. It computes the gauges on each scrape, so they cannot diverge from the pool.
type poolMetrics struct {
	countConnections func() (up, down int)
	connectionsUp    *prometheus.Desc
	connectionsDown  *prometheus.Desc
	healthChecks     *prometheus.CounterVec
}

func newPoolMetrics(countConnections func() (up, down int)) *poolMetrics {
	m := &poolMetrics{
		countConnections: countConnections,
		connectionsUp: prometheus.NewDesc("capi_cluster_cache_connection_up",
			"Number of open connections to workload clusters. Absent while no cluster needs a connection.", nil, nil),
		connectionsDown: prometheus.NewDesc("resourceset_connections_down",
			"Number of workload clusters that need a connection and have none.", nil, nil),
		healthChecks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "capi_cluster_cache_healthchecks_total",
			Help: "Number of connection probes and identity checks of workload clusters, by status.",
		}, []string{"status"}),
	}
	// Both series start at 0, so that rate() includes their first increment.
	m.healthChecks.WithLabelValues(healthCheckSuccess)
	m.healthChecks.WithLabelValues(healthCheckError)
	return m
}

// Describe implements prometheus.Collector.
func (m *poolMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.connectionsUp
	descriptions <- m.connectionsDown
	m.healthChecks.Describe(descriptions)
}

// Collect implements prometheus.Collector.
func (m *poolMetrics) Collect(metrics chan<- prometheus.Metric) {
	up, down := m.countConnections()
	// An empty pool omits the series, so that an alert on the value 0 does not fire for an idle manager.
	if up+down > 0 {
		metrics <- prometheus.MustNewConstMetric(m.connectionsUp, prometheus.GaugeValue, float64(up))
	}
	metrics <- prometheus.MustNewConstMetric(m.connectionsDown, prometheus.GaugeValue, float64(down))
	m.healthChecks.Collect(metrics)
}

// recordHealthCheck counts a probe or an identity check that ended with err. It ignores one that was cancelled.
func (m *poolMetrics) recordHealthCheck(err error) {
	switch {
	case err == nil:
		m.healthChecks.WithLabelValues(healthCheckSuccess).Inc()
	case !errors.Is(err, context.Canceled):
		m.healthChecks.WithLabelValues(healthCheckError).Inc()
	}
}

// recordRequest counts request in rest_client_requests_total, which controller-runtime registers. response is nil
// after a transport error.
func recordRequest(request *http.Request, response *http.Response) {
	code := "<error>" // client-go uses the same value.
	if response != nil {
		code = strconv.Itoa(response.StatusCode)
	}
	clientmetrics.RequestResult.Increment(request.Context(), code, request.Method, workloadHostLabel)
}
