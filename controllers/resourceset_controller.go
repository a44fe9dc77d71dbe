package controllers

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/retry"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/status"
)

const (
	// setWorkerCount is high because a request that hangs in an admission webhook occupies its worker, and the status of
	// the other sets would become stale. An idle worker costs one goroutine.
	setWorkerCount = 256

	// The minimum interval between two reconciles of a set is this multiple of the time spent on its members, which
	// bounds its share of the CPU. The next step of a rollout waits for the interval, so there it is shorter.
	intervalFactor, rolloutIntervalFactor = 20, 5
	// defaultMaxInterval bounds how long a condition can remain True after it has become false.
	defaultMaxInterval = time.Second
	// maxIntervalPerWaitingCluster raises that bound while the conditions are not True. A change and an aggregation both
	// take time in proportion to the number of clusters, so aggregating every second would cost its square.
	maxIntervalPerWaitingCluster = 3 * time.Millisecond
)

// ResourceSetReconciler reconciles ResourceSets and GlobalResourceSets. It never connects to a workload cluster.
type ResourceSetReconciler struct {
	client   client.Client
	recorder events.EventRecorder
	// cachedReader reads from the manager's cache, and apiReader from the API server.
	cachedReader, apiReader management.Reader
	shared                  *sharedState

	states stateMap[management.SetKey, setState]
}

// setState is the in-memory state that one reconcile of a set leaves for the next.
type setState struct {
	nextReconcileTime, lastStatusUpdate time.Time
	// rolloutResumeTime is when this manager began or resumed advancing the rollout.
	rolloutResumeTime time.Time
	// historyDeletedFor is the UID of the set whose history has been deleted because it has no rollout.
	historyDeletedFor types.UID
	// namesSaltedFor is the UID of the set whose stored revisions have been checked for unsalted names.
	namesSaltedFor types.UID
	digests        desiredstate.DigestCache
}

// setScope holds the variables of one reconcile.
type setScope struct {
	set      addonsv1.Set
	resolver desiredstate.Resolver
	state    *setState
	members  []setMember
	// summary collects the input for the status.
	summary status.SetSummary
	// validSnapshot is the current content, or nil if the spec or a source is invalid.
	validSnapshot *revision.Snapshot
	// memberDuration is the time spent listing the members.
	memberDuration time.Duration
	result         ctrl.Result
}

// SetupWithManager adds the reconciler to mgr.
func (r *ResourceSetReconciler) SetupWithManager(mgr manager.Manager) error {
	b := builder.TypedControllerManagedBy[management.SetKey](mgr).
		Named("resourceset").
		WithOptions(newControllerOptions[management.SetKey](setWorkerCount)).
		WatchesRawSource(r.shared.setEvents).
		Watches(&clusterv1.Cluster{}, handler.TypedEnqueueRequestsFromMapFunc(r.clusterToSets), builder.WithPredicates(newChangedPredicate(hasClusterChanged))).
		Watches(&clusterv1.Cluster{}, handler.TypedEnqueueRequestsFromMapFunc(r.clusterToReadingSets), builder.WithPredicates(newChangedPredicate(hasNewVersion)))
	for _, set := range listSetTypes(r.cachedReader) {
		b = b.Watches(set, handler.TypedEnqueueRequestsFromMapFunc(setToSelf)).
			Watches(set, handler.TypedEnqueueRequestsFromMapFunc(r.setToDependents), builder.WithPredicates(newChangedPredicate(hasSetChanged)))
	}
	if r.cachedReader.GlobalSetsEnabled {
		b = b.Watches(management.NewNamespaceMetadata(), handler.TypedEnqueueRequestsFromMapFunc(r.namespaceToSets),
			builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return errors.Wrap(b.Complete(r), "failed to set up the ResourceSet controller")
}

// Reconcile maintains a set's finalizer, rollout and status.
func (r *ResourceSetReconciler) Reconcile(ctx context.Context, key management.SetKey) (ctrl.Result, error) {
	ctx = ctrl.LoggerInto(ctx, ctrl.LoggerFrom(ctx).WithValues(key.Kind, klog.KRef(key.Namespace, key.Name)))
	state := r.states.getOrCreate(key)
	if delay := time.Until(state.nextReconcileTime); delay > 0 {
		return ctrl.Result{RequeueAfter: delay}, nil
	}
	sources := r.shared.sources.OpenSession(ctx, setSourceSubscriber{r.shared.setEvents, key})
	defer sources.Close()

	set, err := r.cachedReader.GetSet(ctx, key)
	if err != nil {
		return ctrl.Result{}, err
	}
	if set == nil || !r.cachedReader.MatchesWatchFilter(set) {
		return r.reconcileNotFound(key), nil
	}
	s := &setScope{set: set, state: state, resolver: desiredstate.Resolver{Reader: r.cachedReader, Sources: sources, Templates: &r.shared.templates}}
	if err := r.reconcileSet(ctx, s); err != nil && ctx.Err() == nil {
		return ctrl.Result{}, err
	}
	return s.result, nil
}

func (r *ResourceSetReconciler) reconcileSet(ctx context.Context, s *setScope) error {
	if done, err := r.reconcileFinalizer(ctx, s); done || err != nil {
		return err
	}
	if err := r.validateSet(ctx, s); err != nil {
		return err
	}
	if err := r.loadMembers(ctx, s); err != nil {
		return err
	}
	if err := r.reconcileRollout(ctx, s); err != nil {
		return err
	}
	r.labelSourcesForMove(ctx, s)
	counts, err := r.updateStatus(ctx, s)
	if err != nil {
		return err
	}
	s.state.nextReconcileTime = time.Now().Add(computeMinInterval(s.set, s.memberDuration, counts.Waiting))
	return nil
}

// computeMinInterval returns the minimum time until the next reconcile of set.
func computeMinInterval(set addonsv1.Set, memberDuration time.Duration, waitingCount int32) time.Duration {
	if set.SetSpec().Rollout != nil {
		return min(rolloutIntervalFactor*memberDuration, defaultMaxInterval)
	}
	return min(intervalFactor*memberDuration, max(defaultMaxInterval, time.Duration(waitingCount)*maxIntervalPerWaitingCluster))
}

// requeueAfter requests the next reconcile after delay at the latest. It ignores a delay that is not positive.
func (s *setScope) requeueAfter(delay time.Duration) {
	s.result.RequeueAfter = retry.ShortestDelay(s.result.RequeueAfter, delay)
}

// addFailure reports err, unless it is nil, as a failure of the set itself.
func (s *setScope) addFailure(reason string, err error) {
	if err != nil {
		s.summary.Issues = append(s.summary.Issues, plan.Issue{Reason: reason, Message: err.Error(), Failed: true})
	}
}

func (s *setScope) copySet() addonsv1.Set {
	return s.set.DeepCopyObject().(addonsv1.Set) // A copy has the same type.
}
