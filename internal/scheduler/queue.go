// Package scheduler runs reconciles by priority, and prevents slow ones from blocking the others.
//
// A controller-runtime controller has a fixed number of workers, and clusters that hang would occupy all of them.
// Here a reconcile has a worker slot for at most workerSlotTimeout, and then continues without one.
package scheduler

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Priority orders the keys in a Queue.
type Priority int

// Priorities, from lowest to highest.
const (
	// PriorityLow is for the initial reconcile after a start, and for the status updates after a fan-out.
	PriorityLow Priority = iota
	// PriorityFanOut is for a change that affects many clusters.
	PriorityFanOut
	// PriorityWatchEvent is for an event from one workload cluster.
	PriorityWatchEvent
	// PriorityHigh is for a change that affects one cluster.
	PriorityHigh
)

const (
	workerCount = 32
	// workerSlotTimeout is how long a reconcile may occupy a worker slot.
	workerSlotTimeout = time.Second
	// unloggedErrorCount is how many consecutive errors of a key are not logged, because ordinary conflicts cause them.
	unloggedErrorCount = 2
)

// NewRateLimiter returns the backoff for keys whose reconcile returned an error.
func NewRateLimiter[K comparable]() workqueue.TypedRateLimiter[K] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[K](20*time.Millisecond, 5*time.Second)
}

// Queue is a priority work queue and its workers. It never reconciles one key twice at the same time.
type Queue[K comparable] struct {
	name    string
	keys    priorityqueue.PriorityQueue[K]
	metrics reconcileMetrics

	mu sync.Mutex
	// running has the keys that are being reconciled, each with the highest priority at which it has been added since,
	// or nil. They are kept out of keys, which would iterate over all of them whenever it returns another.
	running map[K]*Priority
}

// NewQueue returns an empty queue. name is the controller's name in logs and metrics.
func NewQueue[K comparable](name string) *Queue[K] {
	keys := priorityqueue.New(name, func(options *priorityqueue.Opts[K]) { options.RateLimiter = NewRateLimiter[K]() })
	return &Queue[K]{name: name, keys: keys, metrics: newReconcileMetrics(name), running: map[K]*Priority{}}
}

// Add enqueues keys.
func (q *Queue[K]) Add(priority Priority, keys ...K) {
	var notRunning []K
	q.mu.Lock()
	for _, key := range keys {
		if requeuePriority, isRunning := q.running[key]; !isRunning {
			notRunning = append(notRunning, key)
		} else if requeuePriority == nil || *requeuePriority < priority {
			q.running[key] = &priority
		}
	}
	q.mu.Unlock()
	q.addAfter(0, priority, notRunning...)
}

func (q *Queue[K]) addAfter(delay time.Duration, priority Priority, keys ...K) {
	q.keys.AddWithOpts(priorityqueue.AddOpts{After: delay, Priority: new(int(priority))}, keys...)
}

// Run reconciles keys until ctx is done, and then waits for the running reconciles. Of a reconcile's result it uses
// only RequeueAfter. Requeues and retries have PriorityFanOut.
func (q *Queue[K]) Run(ctx context.Context, reconciler reconcile.TypedReconciler[Request[K]]) {
	// A ShutDown during a Get can deadlock the priority queue, so a dummy key ends that Get instead.
	context.AfterFunc(ctx, func() { q.addAfter(0, PriorityHigh, *new(K)) })
	defer q.keys.ShutDown()
	slots := make(chan struct{}, workerCount)
	var reconciles sync.WaitGroup
	defer reconciles.Wait()
	for {
		slots <- struct{}{}
		key, priority, _ := q.keys.GetWithPriority()
		if ctx.Err() != nil {
			return
		}
		q.markRunning(key)
		request := Request[K]{Key: key, Priority: Priority(priority), slot: &workerSlot{release: sync.OnceFunc(func() { <-slots })}}
		reconciles.Go(func() {
			defer request.slot.release()
			defer time.AfterFunc(workerSlotTimeout, request.slot.release).Stop()
			defer q.markDone(key)
			q.processRequest(ctx, request, reconciler)
		})
	}
}

func (q *Queue[K]) markRunning(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[key] = nil
}

func (q *Queue[K]) markDone(key K) {
	q.mu.Lock()
	requeuePriority := q.running[key]
	delete(q.running, key)
	q.mu.Unlock()
	if requeuePriority != nil {
		q.addAfter(0, *requeuePriority, key)
	}
	q.keys.Done(key)
}

func (q *Queue[K]) processRequest(ctx context.Context, request Request[K], reconciler reconcile.TypedReconciler[Request[K]]) {
	logger := log.FromContext(ctx).WithValues("controller", q.name)
	observeResult := q.metrics.startReconcile()
	result, err := q.reconcileWithRecovery(log.IntoContext(ctx, logger), request, reconciler)
	if ctx.Err() != nil {
		err = nil
	}
	observeResult(result, err)
	if err != nil {
		if q.keys.NumRequeues(request.Key) >= unloggedErrorCount {
			logger.Error(errors.Cause(err), "Reconciler error", "key", request.Key, "detail", err.Error())
		}
		q.keys.AddWithOpts(priorityqueue.AddOpts{RateLimited: true, Priority: new(int(PriorityFanOut))}, request.Key)
		return
	}
	q.keys.Forget(request.Key)
	if result.RequeueAfter > 0 {
		q.addAfter(result.RequeueAfter, PriorityFanOut, request.Key)
	}
}

func (q *Queue[K]) reconcileWithRecovery(ctx context.Context, request Request[K], reconciler reconcile.TypedReconciler[Request[K]]) (result reconcile.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			q.metrics.panics.Inc()
			err = errors.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return reconciler.Reconcile(ctx, request)
}
