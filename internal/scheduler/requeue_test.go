package scheduler

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// queueRunDuration is measured by the synctest clock.
const queueRunDuration = time.Hour

// reconcileStep is the body of one reconcile.
type reconcileStep func() (reconcile.Result, error)

func returnSuccess() (reconcile.Result, error) { return reconcile.Result{}, nil }
func returnError() (reconcile.Result, error)   { return reconcile.Result{}, errors.New("injected error") }
func raisePanic() (reconcile.Result, error)    { panic("injected panic") }

func returnRequeueAfter(delay time.Duration) reconcileStep {
	return func() (reconcile.Result, error) { return reconcile.Result{RequeueAfter: delay}, nil }
}

// runSteps adds one key at PriorityHigh to a queue named t.Name(), and runs the queue for queueRunDuration.
// Each reconcile runs the next step. It returns the delay before each reconcile, and its priority.
func runSteps(t *testing.T, steps ...reconcileStep) (delays []time.Duration, priorities []Priority) {
	ctx, cancel := context.WithTimeout(t.Context(), queueRunDuration)
	defer cancel()
	queue, lastTime := NewQueue[int](t.Name()), time.Now()
	queue.Add(PriorityHigh, 1)
	queue.Run(ctx, reconcile.TypedFunc[Request[int]](func(_ context.Context, request Request[int]) (reconcile.Result, error) {
		delays, priorities = append(delays, time.Since(lastTime)), append(priorities, request.Priority)
		lastTime = time.Now()
		if len(delays) > len(steps) {
			return returnSuccess()
		}
		return steps[len(delays)-1]()
	}))
	return delays, priorities
}

func convertMilliseconds(counts ...int) (durations []time.Duration) {
	for _, count := range counts {
		durations = append(durations, time.Duration(count)*time.Millisecond)
	}
	return durations
}

func TestErrorBackoffDoublesUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		delays, priorities := runSteps(t, slices.Repeat([]reconcileStep{returnError}, 10)...)
		g.Expect(delays).To(Equal(convertMilliseconds(0, 20, 40, 80, 160, 320, 640, 1280, 2560, 5000, 5000)))
		g.Expect(priorities[1:]).To(HaveEach(PriorityFanOut))
	})
}

func TestSuccessResetsErrorBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays, _ := runSteps(t, returnError, returnError, returnRequeueAfter(time.Second), returnError)
		NewWithT(t).Expect(delays).To(Equal(convertMilliseconds(0, 20, 40, 1000, 20)))
	})
}

func TestRequeueAfterDelaysOneReconcile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		delays, priorities := runSteps(t, returnRequeueAfter(time.Minute))
		g.Expect(delays).To(Equal([]time.Duration{0, time.Minute}))
		g.Expect(priorities).To(Equal([]Priority{PriorityHigh, PriorityFanOut}))
	})
}

func TestErrorOverridesRequeueAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays, _ := runSteps(t, func() (reconcile.Result, error) {
			return reconcile.Result{RequeueAfter: time.Minute}, errors.New("injected error")
		})
		NewWithT(t).Expect(delays).To(Equal(convertMilliseconds(0, 20)))
	})
}

func TestPanicIsRetriedLikeError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays, _ := runSteps(t, raisePanic, raisePanic)
		NewWithT(t).Expect(delays).To(Equal(convertMilliseconds(0, 20, 40)))
	})
}

func TestPanicReleasesWorkerSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		queue := NewQueue[int](t.Name())
		for key := range 2 * workerCount {
			queue.Add(PriorityHigh, key)
		}
		var reconcileCount atomic.Int64
		queue.Run(ctx, reconcile.TypedFunc[Request[int]](func(context.Context, Request[int]) (reconcile.Result, error) {
			reconcileCount.Add(1)
			return raisePanic()
		}))
		NewWithT(t).Expect(reconcileCount.Load()).To(BeEquivalentTo(2 * workerCount))
	})
}
