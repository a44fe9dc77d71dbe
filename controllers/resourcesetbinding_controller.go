package controllers

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// maxConcurrentBindingWrites limits the requests that write bindings.
const maxConcurrentBindingWrites = 8

// ResourceSetBindingReconciler syncs one set to one cluster, and records the result in their binding.
// It runs on a scheduler.Queue, because clusters that hang would occupy the workers of an ordinary controller.
type ResourceSetBindingReconciler struct {
	client   client.Client
	recorder events.EventRecorder
	// cachedReader reads from the manager's cache, and apiReader from the API server.
	cachedReader, apiReader management.Reader
	shared                  *sharedState

	pool           *remote.Pool
	writeSemaphore *scheduler.PrioritySemaphore
	states         stateMap[management.BindingKey, bindingState]
}

// bindingState is the in-memory state that one reconcile of a binding leaves for the next.
type bindingState struct {
	sync engine.SyncState
	// idleFingerprint, if not empty, identifies the inputs for which there was nothing left to do or to watch.
	idleFingerprint string
	// reachableSince is the last result of getReachableSince that was not zero.
	reachableSince time.Time
	// versionCheckedAt is the Cluster's resource version when the API server's version was last requested.
	versionCheckedAt string
	// abortedSyncCount counts the consecutive syncs that ended with an error.
	abortedSyncCount uint
	// applyStartTime is when the first sync of the current change began.
	applyStartTime   time.Time
	lastStatusUpdate time.Time
}

// bindingScope holds the variables of one reconcile.
type bindingScope struct {
	request    scheduler.Request[management.BindingKey]
	target     management.SetCluster
	resolver   desiredstate.Resolver
	lockHolder *lockHolder
	state      *bindingState
	// binding is nil until it is created.
	binding *addonsv1.ResourceSetBinding
}

// SetupWithManager runs the reconciler while mgr is the leader.
func (r *ResourceSetBindingReconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	r.writeSemaphore = scheduler.NewPrioritySemaphore(maxConcurrentBindingWrites)
	// The informers are created now, so that a manager on standby has synced caches.
	for _, watch := range r.newWatches(ctx) {
		if _, err := mgr.GetCache().GetInformer(ctx, watch.object); err != nil {
			return errors.Wrap(err, "failed to start a watch; verify that the CRDs of Cluster API and ResourceSet are installed")
		}
	}
	return errors.WithStack(mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return r.runWorkers(ctx, mgr.GetCache()) })))
}

func (r *ResourceSetBindingReconciler) runWorkers(ctx context.Context, informers cache.Informers) error {
	r.pool = remote.NewPool(ctrl.LoggerInto(ctx, ctrl.Log))
	if err := r.pool.RegisterMetrics(metrics.Registry); err != nil {
		return err
	}
	// No reconcile may start before the binding cache is complete, because a plan must know every set on its cluster.
	if err := startWatches(ctx, informers, r.newWatches(ctx)); err != nil {
		return err
	}
	r.shared.setEvents.markBindingsSynced()
	r.shared.bindingQueue.Run(ctx, r)
	return nil
}

// Reconcile applies a set to a cluster that it selects, or removes it from one that it no longer selects.
func (r *ResourceSetBindingReconciler) Reconcile(ctx context.Context, request scheduler.Request[management.BindingKey]) (ctrl.Result, error) {
	key := request.Key
	ctx = ctrl.LoggerInto(ctx, ctrl.LoggerFrom(ctx).WithValues(
		key.Set.Kind, klog.KRef(key.SetKey().Namespace, key.Set.Name), "Cluster", klog.KRef(key.Cluster.Namespace, key.Cluster.Name)))

	holder := r.shared.locks.registerReconcile(key)
	defer func() {
		r.shared.bindingQueue.Add(scheduler.PriorityWatchEvent, r.shared.locks.unregisterReconcile(holder)...)
	}()
	sources := r.shared.sources.OpenSession(ctx, bindingSourceSubscriber{r.shared.bindingQueue, key})
	defer sources.Close()

	target, err := r.cachedReader.GetSetCluster(ctx, key)
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &bindingScope{
		request: request, target: target, lockHolder: holder, state: r.states.getOrCreate(key), binding: r.shared.bindings.Get(key),
		resolver: desiredstate.Resolver{Reader: r.cachedReader, Sources: sources, Templates: &r.shared.templates},
	}
	switch {
	case s.binding == nil && target.Selection != management.Selected, s.binding != nil && management.IsBeingMoved(s.binding):
		r.dropState(s)
		return ctrl.Result{}, nil
	case target.Selection == management.SelectionUnknown:
		return ctrl.Result{}, r.reconcileUnknownSelection(ctx, s)
	case target.IsPaused():
		return ctrl.Result{}, r.reconcilePaused(ctx, s)
	case target.Selection == management.ClusterDeleting:
		return ctrl.Result{}, r.deleteBinding(ctx, s)
	case target.Selection == management.Deselected && !target.ShouldUninstall():
		return r.reconcileOrphanPolicy(ctx, s)
	}
	return r.reconcileSync(ctx, s)
}

func (r *ResourceSetBindingReconciler) reconcilePaused(ctx context.Context, s *bindingScope) error {
	r.dropState(s)
	if s.binding == nil {
		return nil
	}
	return r.updateStatus(ctx, s, status.NewPausedResult(s.target.PausedMessage, management.IsMovedOrRestored(s.binding)))
}

// dropState releases the connection and all in-memory state of the binding.
func (r *ResourceSetBindingReconciler) dropState(s *bindingScope) {
	r.releaseConnection(s)
	r.states.delete(s.target.Key)
}
