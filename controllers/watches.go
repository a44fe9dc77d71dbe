package controllers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/source"
)

var sourceKinds = []string{addonsv1.ConfigMapKind, addonsv1.SecretKind}

func newSourceID(kind string, object client.Object) source.ID {
	return source.ID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// listSetTypes returns an empty object of each kind of set that is enabled.
func listSetTypes(reader management.Reader) []addonsv1.Set {
	if reader.GlobalSetsEnabled {
		return []addonsv1.Set{&addonsv1.ResourceSet{}, &expv1.GlobalResourceSet{}}
	}
	return []addonsv1.Set{&addonsv1.ResourceSet{}}
}

// listSetsWithDependencies returns the sets that could depend on a set in namespace, directly or through others.
func listSetsWithDependencies(ctx context.Context, reader management.Reader, namespace string) ([]management.SetKey, error) {
	sets, err := reader.ListSets(ctx, namespace)
	var keys []management.SetKey
	for _, set := range sets {
		if len(set.SetSpec().DependsOn) > 0 {
			keys = append(keys, management.KeyOfSet(set))
		}
	}
	return keys, err
}

// logHandlerError logs the error of an event handler or a map function, which cannot return it.
func logHandlerError(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Failed to handle a watch event")
	}
}

func newControllerOptions[K comparable](workerCount int) controller.TypedOptions[K] {
	return controller.TypedOptions[K]{
		MaxConcurrentReconciles: workerCount,
		RateLimiter:             scheduler.NewRateLimiter[K](),
		// The default of two minutes would stop a manager whose handlers need longer for a large initial list.
		CacheSyncTimeout: time.Hour,
		// The priority queue can deadlock if it is shut down during a Get, which would delay the release of the Lease.
		UsePriorityQueue: new(false),
	}
}

// setEventSource is a controller-runtime source through which in-memory caches enqueue sets. An informer event would
// not do: it can arrive before the cache that the reconcile reads is updated.
type setEventSource struct {
	queue          atomic.Pointer[workqueue.TypedRateLimitingInterface[management.SetKey]]
	bindingsSynced chan struct{}
}

func newSetEventSource() *setEventSource {
	return &setEventSource{bindingsSynced: make(chan struct{})}
}

// Start implements source.TypedSource.
func (s *setEventSource) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[management.SetKey]) error {
	s.queue.Store(&queue)
	return nil
}

// WaitForSync implements source.TypedSyncingSource. It keeps sets from being reconciled with an incomplete binding cache.
func (s *setEventSource) WaitForSync(ctx context.Context) error {
	select {
	case <-s.bindingsSynced:
		return nil
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			// The manager is stopping.
			return nil
		}
		return errors.Wrap(ctx.Err(), "failed to wait for the binding cache")
	}
}

func (s *setEventSource) markBindingsSynced() { close(s.bindingsSynced) }

// enqueue does nothing before Start, after which every existing set is reconciled anyway.
func (s *setEventSource) enqueue(key management.SetKey) {
	if queue := s.queue.Load(); queue != nil {
		(*queue).Add(key)
	}
}

func (s *setEventSource) String() string { return "binding cache and source cache" }

// setSourceSubscriber enqueues a set when a ConfigMap or Secret that it has read changes.
type setSourceSubscriber struct {
	events *setEventSource
	key    management.SetKey
}

func (s setSourceSubscriber) OnChange(source.ID) { s.events.enqueue(s.key) }
