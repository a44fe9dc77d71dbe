package revision

import (
	"context"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// gcAction is what GarbageCollect does with one Secret.
type gcAction string

const (
	gcSkip     gcAction = "Skip"
	gcDelete   gcAction = "Delete"
	gcSetOwner gcAction = "SetOwner"
)

// planGCAction returns the action for a Secret whose SetNameLabel is the name of set. A nil state means that set has
// no rollout, and needs no history.
func planGCAction(set addonsv1.Set, state *rollout.State, secret metav1.Object) gcAction {
	// The label does not distinguish a ResourceSet from a GlobalResourceSet of the same name, but the name prefix does.
	suffix, belongsToSet := strings.CutPrefix(secret.GetName(), set.Reference().FieldManager()+".")
	revision, _, isChunk := strings.Cut(suffix, ".")
	switch {
	case !belongsToSet:
		return gcSkip
	case state == nil:
		return gcDelete
	case isChunk && state.ObservedContentChange && !state.HasRevision(state.ResolveName(revision)):
		// Before the first content change, an unlisted revision may belong to an earlier state that is yet to be restored.
		return gcDelete
	case !slices.Equal(secret.GetOwnerReferences(), newOwnerReferences(set)):
		return gcSetOwner
	}
	return gcSkip
}

// GarbageCollect deletes the revisions that state does not list, and sets the owner reference of the other history
// Secrets, which a restore removes. If state is nil, it deletes the whole history.
func (s Store) GarbageCollect(ctx context.Context, state *rollout.State) error {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	namespace := s.Set.SourceNamespace()
	if state == nil {
		// Search all namespaces for a cluster-scoped set: its source namespace may have changed, and the Kubernetes
		// garbage collector does not delete its history.
		namespace = s.Set.GetNamespace()
	}
	if err := s.Client.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{addonsv1.SetNameLabel: s.Set.GetName()}); err != nil {
		return errors.WithStack(err)
	}
	for _, item := range list.Items {
		secret := source.ID{Kind: addonsv1.SecretKind, Namespace: item.Namespace, Name: item.Name}.NewMetadata()
		var err error
		switch planGCAction(s.Set, state, &item) {
		case gcSkip:
		case gcDelete:
			err = s.Client.Delete(source.WithoutBodyLogging(ctx), secret, client.Preconditions{UID: &item.UID})
			if err == nil {
				logr.FromContextOrDiscard(ctx).Info("Deleted history Secret", "Secret", klog.KRef(item.Namespace, source.MaskDigests(item.Name)), "uid", item.UID)
			}
		case gcSetOwner:
			before := secret.DeepCopy()
			secret.OwnerReferences = newOwnerReferences(s.Set)
			err = s.Client.Patch(source.WithoutBodyLogging(ctx), secret, client.MergeFrom(before))
		}
		if client.IgnoreNotFound(err) != nil {
			return errors.Wrap(source.MaskError(err), "failed to garbage collect the history")
		}
	}
	return nil
}
