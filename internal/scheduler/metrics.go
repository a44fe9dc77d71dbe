package scheduler

import (
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	_ "sigs.k8s.io/controller-runtime/pkg/controller" // It registers the collectors that lookupCollector finds.
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// reconcileMetrics are one queue's series of controller-runtime's reconcile metrics, which Cluster API's dashboards show.
type reconcileMetrics struct {
	successes, requeues, failures prometheus.Counter
	errors, panics                prometheus.Counter
	duration                      prometheus.Observer
	activeWorkers                 prometheus.Gauge
}

func newReconcileMetrics(controller string) reconcileMetrics {
	const prefix = "controller_runtime_"
	labels := []string{"controller"}
	lookupCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return lookupCollector(prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels))
	}
	lookupGauge := func(name, help string) prometheus.Gauge {
		return lookupCollector(prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)).WithLabelValues(controller)
	}
	total := lookupCounter("reconcile_total", "Total number of reconciliations per controller", "controller", "result")
	duration := lookupCollector(prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "reconcile_time_seconds", Help: "Length of time per reconciliation per controller",
	}, labels))
	lookupGauge("max_concurrent_reconciles", "Maximum number of concurrent reconciles per controller").Set(workerCount)
	return reconcileMetrics{
		successes:     total.WithLabelValues(controller, "success"),
		requeues:      total.WithLabelValues(controller, "requeue_after"),
		failures:      total.WithLabelValues(controller, "error"),
		errors:        lookupCounter("reconcile_errors_total", "Total number of reconciliation errors per controller", labels...).WithLabelValues(controller),
		panics:        lookupCounter("reconcile_panics_total", "Total number of reconciliation panics per controller", labels...).WithLabelValues(controller),
		duration:      duration.WithLabelValues(controller),
		activeWorkers: lookupGauge("active_workers", "Number of currently used workers per controller"),
	}
}

// lookupCollector returns the registered collector that has the name, help and labels of description. controller-runtime
// does not export its collectors. It panics if a new version has changed one, which every test of a Queue then shows.
func lookupCollector[C prometheus.Collector](description C) C {
	var registered prometheus.AlreadyRegisteredError
	if err := metrics.Registry.Register(description); !errors.As(err, &registered) {
		panic(errors.Errorf("a reconcile metric differs from controller-runtime's: %v", err))
	}
	return registered.ExistingCollector.(C)
}

// startReconcile counts a running reconcile until the returned function is called with its result.
func (m reconcileMetrics) startReconcile() (observeResult func(reconcile.Result, error)) {
	start := time.Now()
	m.activeWorkers.Inc()
	return func(result reconcile.Result, err error) {
		m.activeWorkers.Dec()
		m.duration.Observe(time.Since(start).Seconds())
		switch {
		case err != nil:
			m.failures.Inc()
			m.errors.Inc()
		case result.RequeueAfter > 0:
			m.requeues.Inc()
		default:
			m.successes.Inc()
		}
	}
}
