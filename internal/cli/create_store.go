package cli

import (
	"context"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/pack"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// pausedByCreate is the value of the paused annotation that distinguishes a pause by create from a pause by a user.
const pausedByCreate = "until kubectl resourceset create has finished"

// objectUpdate is an object to write to the management cluster and, after the write, the action to print.
type objectUpdate struct {
	object client.Object
	action string
}

// saveSetAndSources updates the set from old to set, so that the controller never reconciles a mix of the two versions.
// It returns the update of each source, followed by the update of the set.
//
// Sources that old does not reference are written before the set, and those that it references after the set.
// If more than one write changes the desired state, the set is paused from the first of them to the last.
func (m managementClient) saveSetAndSources(ctx context.Context, old, set *addonsv1.ResourceSet, sources []client.Object) ([]*objectUpdate, error) {
	// Dry-run the set first, so that no source is written for a set that the API server rejects.
	dryRunSet := set.DeepCopy()
	if err := (&objectUpdate{object: dryRunSet}).saveObject(ctx, client.NewDryRunClient(m.Client)); err != nil {
		return nil, err
	}
	var all, unreferenced, referenced []*objectUpdate
	for _, object := range sources {
		changed, err := m.mergeExistingSource(ctx, set.Name, object)
		if err != nil {
			return nil, err
		}
		u := &objectUpdate{object: object, action: "unchanged"}
		all = append(all, u)
		if changed && source.MayRead(old, newSourceID(object)) {
			referenced = append(referenced, u)
		} else if changed {
			unreferenced = append(unreferenced, u)
		}
	}
	if !management.IsPaused(set) && (len(referenced) > 1 || (len(referenced) == 1 && !equality.Semantic.DeepEqual(old.Spec, dryRunSet.Spec))) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, clusterv1.PausedAnnotation, pausedByCreate)
	}
	setUpdate := &objectUpdate{object: set}
	if err := m.saveAll(ctx, unreferenced); err != nil {
		return nil, err
	}
	if err := setUpdate.saveObject(ctx, m.Client); err != nil {
		return nil, err
	}
	err := m.saveAll(ctx, referenced)
	if set.Annotations[clusterv1.PausedAnnotation] == pausedByCreate {
		if err == nil {
			setUpdate.action, err = "configured", m.patchAnnotation(ctx, set, clusterv1.PausedAnnotation, "")
		}
		err = errors.Wrapf(err, "%s stays paused until create is run again", set.Reference())
	}
	return append(all, setUpdate), err
}

func (m managementClient) saveAll(ctx context.Context, updates []*objectUpdate) error {
	var group errgroup.Group
	for _, u := range updates {
		group.Go(func() error { return u.saveObject(ctx, m.Client) })
	}
	return group.Wait()
}

// saveObject creates the object or, if it has a resource version, updates it.
func (u *objectUpdate) saveObject(ctx context.Context, c client.Client) error {
	oldVersion := u.object.GetResourceVersion()
	if oldVersion == "" {
		u.action = "created"
		return errors.WithStack(c.Create(ctx, u.object))
	}
	err := c.Update(ctx, u.object)
	u.action = "configured"
	if u.object.GetResourceVersion() == oldVersion {
		u.action = "unchanged"
	}
	return errors.WithStack(err)
}

// mergeExistingSource copies the metadata of the existing object, if any, into source, and reports whether source
// needs to be written. It returns an error if the existing object was not created for the named set.
func (m managementClient) mergeExistingSource(ctx context.Context, setName string, source client.Object) (changed bool, err error) {
	id, kind := newSourceID(source), source.GetObjectKind().GroupVersionKind()
	old := source.DeepCopyObject().(client.Object) // A copy has the same type, and Get clears it.
	if err := m.Get(ctx, id.ObjectKey(), old); err != nil {
		return true, errors.Wrapf(client.IgnoreNotFound(err), "failed to read %s", id)
	}
	switch {
	case old.GetLabels()[addonsv1.CreatedForLabel] != setName:
		return false, errors.Errorf("%s exists and was not created for this set: "+
			"choose another name or, to allow it to be overwritten, add the label %s=%s", id, addonsv1.CreatedForLabel, setName)
	case !pack.IsCreatedFor(setName, old):
		return false, errors.Errorf("%s is a copy of another source, and the set now needs its name: rename the copy", id)
	}
	annotations := labels.Merge(old.GetAnnotations(), source.GetAnnotations())
	getObjectMeta(old).DeepCopyInto(getObjectMeta(source))
	source.SetAnnotations(annotations)
	old.GetObjectKind().SetGroupVersionKind(kind)
	return !equality.Semantic.DeepEqual(old, source), nil
}

// getObjectMeta returns the ObjectMeta of object, which must be a typed API object.
func getObjectMeta(object client.Object) *metav1.ObjectMeta {
	return object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

func newSourceID(object client.Object) source.ID {
	return source.ID{Kind: object.GetObjectKind().GroupVersionKind().Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}
