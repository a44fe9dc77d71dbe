package controllers

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/source"
)

const (
	// moveLabel makes clusterctl move an object. An owner reference would too, but would delete it with the set.
	moveLabel = "clusterctl.cluster.x-k8s.io/move"
	// moveLabelManager owns the labels that the controller adds, so that one that a user added is never removed.
	moveLabelManager = "resourceset-move-label"
	// moveLabelGracePeriod is how long a labelled source may exist without a set. A move or a restore creates them in
	// any order.
	moveLabelGracePeriod = time.Minute
	moveLabelWorkerCount = 4
)

// MoveLabelReconciler removes the move label that ResourceSetReconciler added, once no set uses the source.
type MoveLabelReconciler struct {
	client       client.Client
	cachedReader management.Reader
}

// SetupWithManager adds the reconciler to mgr.
func (r *MoveLabelReconciler) SetupWithManager(mgr manager.Manager) error {
	b := builder.TypedControllerManagedBy[source.ID](mgr).
		Named("movelabel").
		WithOptions(newControllerOptions[source.ID](moveLabelWorkerCount))
	for _, kind := range sourceKinds {
		b = b.Watches(source.ID{Kind: kind}.NewMetadata(), enqueueAfterGracePeriod(kind), builder.WithPredicates(predicate.NewPredicateFuncs(ownsMoveLabel[client.Object])))
	}
	for _, set := range listSetTypes(r.cachedReader) {
		b = b.Watches(set, handler.TypedEnqueueRequestsFromMapFunc(r.setToLabelledSources), builder.WithPredicates(mayReleaseSources()))
	}
	return errors.Wrap(b.Complete(r), "failed to set up the move label controller")
}

// Reconcile removes the label from a source that no set of any shard could refer to.
func (r *MoveLabelReconciler) Reconcile(ctx context.Context, id source.ID) (ctrl.Result, error) {
	object := id.NewMetadata()
	if err := r.cachedReader.Client.Get(ctx, id.ObjectKey(), object); err != nil || !ownsMoveLabel(object) {
		return ctrl.Result{}, errors.WithStack(client.IgnoreNotFound(err))
	}
	sets, err := r.cachedReader.ListSets(ctx, id.Namespace)
	needsLabel := func(set addonsv1.Set) bool { return set.GetNamespace() != "" && source.MayRead(set, id) }
	if err != nil || slices.ContainsFunc(sets, needsLabel) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, applySourceLabels(ctx, r.client, id, object.UID, nil)
}

// applySourceLabels sets the labels that moveLabelManager owns. The request has the UID, so that it cannot recreate an
// object that has just been deleted.
func applySourceLabels(ctx context.Context, writer client.Writer, id source.ID, uid types.UID, labels map[string]string) error {
	object := id.NewMetadata()
	object.UID, object.Labels = uid, labels
	body, err := json.Marshal(object)
	if err != nil {
		return errors.WithStack(err)
	}
	err = writer.Patch(source.WithoutBodyLogging(ctx), object, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(moveLabelManager))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrapf(err, "failed to label %s", id)
}

func enqueueAfterGracePeriod(kind string) handler.TypedEventHandler[client.Object, source.ID] {
	type queue = workqueue.TypedRateLimitingInterface[source.ID]
	return handler.TypedFuncs[client.Object, source.ID]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			q.AddAfter(newSourceID(kind, e.Object), moveLabelGracePeriod)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			q.AddAfter(newSourceID(kind, e.ObjectNew), moveLabelGracePeriod)
		},
	}
}

// mayReleaseSources accepts the updates and deletions of sets, except those that a move causes.
func mayReleaseSources() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return hasSetChanged(e.ObjectOld.(addonsv1.Set), e.ObjectNew.(addonsv1.Set)) && !management.IsBeingMoved(e.ObjectNew)
		},
		DeleteFunc: func(e event.DeleteEvent) bool { return !management.IsBeingMoved(e.Object) },
	}
}

func (r *MoveLabelReconciler) setToLabelledSources(ctx context.Context, set client.Object) []source.ID {
	var ids []source.ID
	for _, kind := range sourceKinds {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
		logHandlerError(ctx, r.cachedReader.Client.List(ctx, list, client.InNamespace(set.GetNamespace())))
		for i := range list.Items {
			if ownsMoveLabel(&list.Items[i]) {
				ids = append(ids, newSourceID(kind, &list.Items[i]))
			}
		}
	}
	return ids
}
