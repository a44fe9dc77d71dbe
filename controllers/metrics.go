package controllers

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

// controllerMetrics are the metrics about sets. No label has a value for each cluster.
type controllerMetrics struct {
	applyDuration     prometheus.Histogram
	failures, repairs *prometheus.CounterVec

	// clusters is the sum of setClusters, and exists even if there is no set.
	clusters, setClusters, rolloutPhase *prometheus.GaugeVec
	mu                                  sync.Mutex
	recorded                            map[management.SetKey]recordedStatus
}

// recordedStatus is what the gauges show of a set.
type recordedStatus struct {
	counts addonsv1.ClusterCounts
	phase  addonsv1.RolloutPhase
}

// newControllerMetrics registers the metrics with registry.
func newControllerMetrics(registry prometheus.Registerer) *controllerMetrics {
	factory := promauto.With(registry)
	withSetLabels := func(names ...string) []string {
		return append([]string{"set_kind", "set_namespace", "set_name"}, names...)
	}
	m := &controllerMetrics{
		applyDuration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "resourceset_apply_duration_seconds", Buckets: prometheus.ExponentialBuckets(0.05, 2, 14),
			Help: "Time from the first pass over a change on a reachable cluster until all of it is applied there.",
		}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "resourceset_failures_total", Help: "New failures of a set on a cluster, by reason.",
		}, withSetLabels("reason")),
		repairs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "resourceset_repairs_total", Help: "Objects that had drifted and were repaired.",
		}, withSetLabels()),
		clusters: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "resourceset_clusters", Help: "Selected clusters by state, summed over all sets.",
		}, []string{"state"}),
		setClusters: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "resourceset_set_clusters", Help: "Selected clusters of a set, by state.",
		}, withSetLabels("state")),
		rolloutPhase: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "resourceset_rollout_phase", Help: "1 for the current phase of a set's rollout.",
		}, withSetLabels("phase")),
		recorded: map[management.SetKey]recordedStatus{},
	}
	m.deleteSet(management.SetKey{})
	return m
}

func indexByState(counts addonsv1.ClusterCounts) map[string]int32 {
	return map[string]int32{
		"applied": counts.Applied, "ready": counts.Ready, "waiting": counts.Waiting, "failed": counts.Failed,
		"healthy": counts.Healthy, "unhealthy": counts.Unhealthy,
	}
}

func (m *controllerMetrics) countFailure(set management.SetKey, reason string) {
	m.failures.WithLabelValues(set.Kind, set.Namespace, set.Name, reason).Inc()
}

func (m *controllerMetrics) countRepairs(set management.SetKey, count int) {
	m.repairs.WithLabelValues(set.Kind, set.Namespace, set.Name).Add(float64(count))
}

// recordStatus replaces the gauges of one set.
func (m *controllerMetrics) recordStatus(set management.SetKey, status addonsv1.ResourceSetStatus) {
	next := recordedStatus{counts: status.Clusters}
	if status.Rollout != nil {
		next.phase = status.Rollout.Phase
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	previous := m.recorded[set]
	m.recorded[set] = next
	previousCounts := indexByState(previous.counts)
	for state, count := range indexByState(next.counts) {
		m.clusters.WithLabelValues(state).Add(float64(count - previousCounts[state]))
		m.setClusters.WithLabelValues(set.Kind, set.Namespace, set.Name, state).Set(float64(count))
	}
	if next.phase != "" {
		m.rolloutPhase.WithLabelValues(set.Kind, set.Namespace, set.Name, string(next.phase)).Set(1)
	}
	if next.phase != previous.phase {
		m.rolloutPhase.DeleteLabelValues(set.Kind, set.Namespace, set.Name, string(previous.phase))
	}
}

// deleteSet removes every series of set.
func (m *controllerMetrics) deleteSet(set management.SetKey) {
	m.recordStatus(set, addonsv1.ResourceSetStatus{})
	labels := prometheus.Labels{"set_kind": set.Kind, "set_namespace": set.Namespace, "set_name": set.Name}
	for _, vector := range []*prometheus.MetricVec{m.failures.MetricVec, m.repairs.MetricVec, m.setClusters.MetricVec} {
		vector.DeletePartialMatch(labels)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.recorded, set)
}
