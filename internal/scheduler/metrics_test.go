package scheduler

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// gatherSeries returns the controller_runtime_* series of the queue named t.Name(), by the rest of their name and their
// result label. The value of a histogram is its sum.
func gatherSeries(t *testing.T) map[string]float64 {
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Errorf("failed to gather the metrics: %v", err)
	}
	series := map[string]float64{}
	for _, family := range families {
		name, found := strings.CutPrefix(family.GetName(), "controller_runtime_")
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if found && labels["controller"] == t.Name() {
				series[strings.TrimSpace(name+" "+labels["result"])] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + metric.GetHistogram().GetSampleSum()
			}
		}
	}
	return series
}

func TestQueueExportsControllerRuntimeMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, before := NewWithT(t), gatherSeries(t)
		var during map[string]float64
		reconcileSlowly := func() (reconcile.Result, error) {
			during = gatherSeries(t)
			time.Sleep(5 * time.Second)
			return returnSuccess()
		}
		runSteps(t, returnError, raisePanic, returnError, returnRequeueAfter(time.Second), returnRequeueAfter(time.Second), reconcileSlowly)

		after := gatherSeries(t)
		g.Expect(during).To(HaveKeyWithValue("active_workers", 1.0))
		g.Expect(after).To(HaveKeyWithValue("active_workers", 0.0))
		g.Expect(after).To(HaveKeyWithValue("max_concurrent_reconciles", float64(workerCount)))
		for name, expectedIncrease := range map[string]float64{
			"reconcile_total success":       1,
			"reconcile_total requeue_after": 2,
			"reconcile_total error":         3,
			"reconcile_errors_total":        3,
			"reconcile_panics_total":        1,
			"reconcile_time_seconds":        5,
		} {
			g.Expect(after[name]-before[name]).To(Equal(expectedIncrease), name)
		}
	})
}

func TestShutdownWaitsForReconcileAndDoesNotCountItsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, before := NewWithT(t), gatherSeries(t)
		runSteps(t, func() (reconcile.Result, error) {
			time.Sleep(2 * queueRunDuration)
			return returnError()
		})
		after := gatherSeries(t)
		g.Expect(after).To(HaveKeyWithValue("active_workers", 0.0))
		g.Expect(after).To(HaveKeyWithValue("reconcile_errors_total", before["reconcile_errors_total"]))
	})
}
