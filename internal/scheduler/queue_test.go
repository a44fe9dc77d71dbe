package scheduler

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type reconcileFunc = reconcile.TypedFunc[Request[int]]

// startQueue runs a queue on the test's clock, and returns a function that lists the keys reconciled so far.
func startQueue(t *testing.T, fill func(*Queue[int]), run func(context.Context, Request[int])) (*Queue[int], func() []int) {
	ctx, stop := context.WithCancel(t.Context())
	queue := NewQueue[int](t.Name())
	fill(queue)
	var mu sync.Mutex
	var reconciled []int
	var running sync.WaitGroup
	running.Go(func() {
		queue.Run(ctx, reconcileFunc(func(ctx context.Context, request Request[int]) (reconcile.Result, error) {
			mu.Lock()
			reconciled = append(reconciled, request.Key)
			mu.Unlock()
			run(ctx, request)
			return reconcile.Result{}, nil
		}))
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return queue, func() []int {
		synctest.Wait()
		mu.Lock()
		defer mu.Unlock()
		return reconciled
	}
}

func TestHighPriorityKeyIsNotBlockedByHangingReconciles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		queue, reconciled := startQueue(t, func(queue *Queue[int]) {
			for key := range 10 * workerCount {
				queue.Add(PriorityFanOut, key)
			}
		}, func(ctx context.Context, _ Request[int]) { <-ctx.Done() })
		g.Expect(reconciled()).To(HaveLen(workerCount))

		queue.Add(PriorityHigh, -1)
		time.Sleep(workerSlotTimeout)
		g.Expect(reconciled()).To(And(HaveLen(2*workerCount), ContainElement(-1)))
	})
}

func TestKeyIsNeverReconciledConcurrentlyAndNoAddIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		queue, reconciled := startQueue(t, func(queue *Queue[int]) { queue.Add(PriorityFanOut, 1) }, func(context.Context, Request[int]) { time.Sleep(10 * workerSlotTimeout) })
		g.Expect(reconciled()).To(HaveLen(1))
		queue.Add(PriorityHigh, 1, 1, 1)
		time.Sleep(5 * workerSlotTimeout)
		g.Expect(reconciled()).To(HaveLen(1))
		time.Sleep(100 * workerSlotTimeout)
		g.Expect(reconciled()).To(HaveLen(2))
	})
}

func TestKeyAddedWhileRunningIsRequeuedAtItsHighestPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, priorities := NewWithT(t), make(chan Priority, 2)
		queue, reconciled := startQueue(t, func(queue *Queue[int]) { queue.Add(PriorityHigh, 1) }, func(_ context.Context, request Request[int]) {
			priorities <- request.Priority
			time.Sleep(workerSlotTimeout)
		})
		g.Expect(reconciled()).To(HaveLen(1))
		for _, priority := range []Priority{PriorityLow, PriorityWatchEvent, PriorityFanOut} {
			queue.Add(priority, 1)
		}
		g.Expect(queue.keys.Len()).To(BeZero(), "a running key in the queue slows down every Get")
		g.Expect([]Priority{<-priorities, <-priorities}).To(Equal([]Priority{PriorityHigh, PriorityWatchEvent}))
		time.Sleep(workerSlotTimeout)
	})
}

func TestSemaphoreAdmitsByPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore, order := NewPrioritySemaphore(1), make(chan int, 4)
		queue, _ := startQueue(t, func(*Queue[int]) {}, func(_ context.Context, request Request[int]) {
			if request.Key == 1 {
				request.ReleaseWorker()
			}
			semaphore.Acquire(request.Priority)
			defer semaphore.Release()
			order <- request.Key
			time.Sleep(time.Minute)
		})
		for key, priority := range []Priority{PriorityFanOut, PriorityFanOut, PriorityFanOut, PriorityHigh} {
			queue.Add(priority, key)
			synctest.Wait()
		}
		NewWithT(t).Expect([]int{<-order, <-order, <-order, <-order}).To(Equal([]int{0, 3, 2, 1}))
	})
}

func TestReleaseWorkerFreesSlotAndLowersOnlyFanOutPriority(t *testing.T) {
	for before, after := range map[Priority]Priority{PriorityFanOut: PriorityLow, PriorityWatchEvent: PriorityWatchEvent, PriorityHigh: PriorityHigh} {
		synctest.Test(t, func(t *testing.T) {
			g, priorities := NewWithT(t), make(chan Priority, 2*workerCount)
			_, reconciled := startQueue(t, func(queue *Queue[int]) {
				for key := range 2 * workerCount {
					queue.Add(before, key)
				}
			}, func(ctx context.Context, request Request[int]) {
				request.ReleaseWorker()
				priorities <- request.Priority
				<-ctx.Done()
			})
			g.Expect(reconciled()).To(HaveLen(2 * workerCount))
			g.Expect(<-priorities).To(Equal(after))
		})
	}
}

func TestCancelStopsBusyQueue(t *testing.T) {
	g := NewWithT(t)
	for range 3000 {
		ctx, stop := context.WithCancel(t.Context())
		queue, stopped := NewQueue[int](""), make(chan struct{})
		for key := range 2 * workerCount {
			queue.Add(PriorityFanOut, key)
		}
		go func() {
			defer close(stopped)
			queue.Run(ctx, reconcileFunc(func(ctx context.Context, request Request[int]) (reconcile.Result, error) {
				if request.Key == workerCount-1 {
					stop()
				}
				<-ctx.Done()
				return reconcile.Result{}, nil
			}))
		}()
		select {
		case <-stopped:
		case <-time.After(time.Minute):
			g.Expect(stopped).To(BeClosed())
		}
	}
}
