package controllers

import (
	"context"

	"github.com/pkg/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/internal/scheduler"
)

// informerWatch is an event handler for one kind, for a reconciler that does not use controller-runtime's builder.
type informerWatch struct {
	object  client.Object
	handler toolscache.ResourceEventHandler
}

// informerEvent is the creation, update or deletion of an object.
type informerEvent[T client.Object] struct {
	object T
	// oldObject is set if isUpdate.
	oldObject          T
	isUpdate, isDelete bool
	// isFinalStateUnknown is true for a deletion that the watch missed, so that object may not be the last version.
	isFinalStateUnknown bool
	// isInInitialList is true for an object that existed when the manager started.
	isInInitialList bool
}

// priorityOrLow returns priority, or PriorityLow for the initial list.
func (e informerEvent[T]) priorityOrLow(priority scheduler.Priority) scheduler.Priority {
	if e.isInInitialList {
		return scheduler.PriorityLow
	}
	return priority
}

func newInformerWatch[T client.Object](ctx context.Context, object T, handle func(context.Context, informerEvent[T]) error) informerWatch {
	dispatch := func(cached any, event informerEvent[T]) {
		if tombstone, ok := cached.(toolscache.DeletedFinalStateUnknown); ok {
			cached, event.isFinalStateUnknown = tombstone.Obj, true
		}
		event.object, _ = cached.(T)
		logHandlerError(ctx, handle(ctx, event))
	}
	return informerWatch{object, toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(added any, isInInitialList bool) {
			dispatch(added, informerEvent[T]{isInInitialList: isInInitialList})
		},
		DeleteFunc: func(deleted any) { dispatch(deleted, informerEvent[T]{isDelete: true}) },
		UpdateFunc: func(before, after any) {
			oldObject, _ := before.(T)
			dispatch(after, informerEvent[T]{oldObject: oldObject, isUpdate: true})
		},
	}}
}

// startWatches adds the handlers, and returns once each has received the initial list.
func startWatches(ctx context.Context, informers cache.Informers, watches []informerWatch) error {
	var checkers []toolscache.DoneChecker
	for _, watch := range watches {
		informer, err := informers.GetInformer(ctx, watch.object)
		if err != nil {
			return errors.WithStack(err)
		}
		registration, err := informer.AddEventHandler(watch.handler)
		if err != nil {
			return errors.WithStack(err)
		}
		checkers = append(checkers, registration.HasSyncedChecker())
	}
	toolscache.WaitFor(ctx, "", checkers...)
	return nil
}
