package management

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/retry"
)

// BindingWriter writes bindings to the API server, and each response to Cache.
type BindingWriter struct {
	Client client.Client
	// APIReader reads without a cache.
	APIReader client.Reader
	Cache     *BindingCache
	Limiter   WriteLimiter
}

// WriteLimiter limits the number of concurrent requests.
type WriteLimiter interface {
	// Acquire blocks until a request may be sent. release is called after the response.
	Acquire() (release func())
}

// NewBinding returns the binding of set to cluster, with an empty record.
func NewBinding(set addonsv1.SetReference, cluster *clusterv1.Cluster) *addonsv1.ResourceSetBinding {
	binding := &addonsv1.ResourceSetBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: set.BindingName(cluster.Name)},
		Spec:       addonsv1.ResourceSetBindingSpec{Set: set, ClusterName: cluster.Name},
	}
	setLabelsAndOwner(binding, cluster)
	return binding
}

// setLabelsAndOwner also restores the owner reference, which a restore drops. The Cluster is the only owner, because
// clusterctl does not move an object if any of its owners stays.
func setLabelsAndOwner(binding *addonsv1.ResourceSetBinding, cluster *clusterv1.Cluster) {
	labels := map[string]string{}
	maps.Copy(labels, binding.Labels)
	labels[addonsv1.SetNameLabel] = binding.Spec.Set.Name
	if len(validation.IsValidLabelValue(cluster.Name)) == 0 {
		labels[clusterv1.ClusterNameLabel] = cluster.Name
	}
	delete(labels, clusterv1.WatchLabel)
	if shard := cluster.Labels[clusterv1.WatchLabel]; shard != "" {
		labels[clusterv1.WatchLabel] = shard
	}
	binding.Labels = labels
	binding.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID,
	}}
}

// SaveRecord replaces the record in base, or creates the binding if base is nil. It sends nothing if nothing differs,
// and fails if another writer has changed the record since base.
func (w BindingWriter) SaveRecord(ctx context.Context, target SetCluster, base *addonsv1.ResourceSetBinding, record addonsv1.Record) (*addonsv1.ResourceSetBinding, error) {
	if base == nil {
		binding := NewBinding(target.Key.Set, target.Cluster)
		binding.Spec.Record = *record.DeepCopy()
		if err := CompressInventory(&binding.Spec); err != nil {
			return nil, err
		}
		return w.sendWrite(target.Key, binding, func() error { return w.Client.Create(ctx, binding) })
	}
	saved, baseRecord := base, base.Spec.Record
	isRetriable := func(err error) bool { return ctx.Err() == nil && !apierrors.IsNotFound(err) }
	// The write is retried: without the record, the next sync has to infer who created each object.
	err := retry.OnError(isRetriable, func() (err error) {
		saved, err = w.updateRecord(ctx, target.Cluster, base, record)
		if err == nil {
			return nil
		}
		latest := &addonsv1.ResourceSetBinding{}
		isRead := w.APIReader.Get(ctx, client.ObjectKeyFromObject(base), latest) == nil
		if latest = expandInventory(latest); isRead && latest.UID == base.UID &&
			(equality.Semantic.DeepEqual(latest.Spec.Record, baseRecord) || equality.Semantic.DeepEqual(latest.Spec.Record, record)) {
			base = latest
		}
		return err
	})
	return saved, errors.WithStack(err)
}

func (w BindingWriter) updateRecord(ctx context.Context, cluster *clusterv1.Cluster, base *addonsv1.ResourceSetBinding, record addonsv1.Record) (*addonsv1.ResourceSetBinding, error) {
	updated := *base
	updated.Spec.Record = record
	setLabelsAndOwner(&updated, cluster)
	if equality.Semantic.DeepEqual(&updated, base) {
		return base, nil
	}
	binding := updated.DeepCopy()
	if err := CompressInventory(&binding.Spec); err != nil {
		return nil, err
	}
	// One empty entry stops field management, which is much of the server's work for each later write.
	binding.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	return w.sendWrite(KeyOfBinding(base), binding, func() error { return w.Client.Update(ctx, binding) })
}

// PatchStatus writes the status of a binding. It returns base itself if the status is unchanged.
func (w BindingWriter) PatchStatus(ctx context.Context, base *addonsv1.ResourceSetBinding, status addonsv1.ResourceSetBindingStatus) (*addonsv1.ResourceSetBinding, error) {
	if equality.Semantic.DeepEqual(base.Status, status) {
		return base, nil
	}
	patch, err := NewStatusPatch(status)
	if err != nil {
		return nil, err
	}
	binding := &addonsv1.ResourceSetBinding{ObjectMeta: metav1.ObjectMeta{Namespace: base.Namespace, Name: base.Name}}
	return w.sendWrite(KeyOfBinding(base), binding, func() error { return w.Client.Status().Patch(ctx, binding, patch) })
}

// NewStatusPatch returns a patch that replaces the whole status. Each status has one writer, so the patch needs no
// resource version.
func NewStatusPatch[S addonsv1.ResourceSetStatus | addonsv1.ResourceSetBindingStatus](status S) (client.Patch, error) {
	value, err := json.Marshal(status)
	return client.RawPatch(types.JSONPatchType, []byte(`[{"op":"add","path":"/status","value":`+string(value)+`}]`)), errors.WithStack(err)
}

// sendWrite calls send, which decodes its response into binding, and caches that response.
func (w BindingWriter) sendWrite(key BindingKey, binding *addonsv1.ResourceSetBinding, send func() error) (response *addonsv1.ResourceSetBinding, err error) {
	defer w.Limiter.Acquire()()
	w.Cache.beginWrite(key)
	defer func() { w.Cache.endWrite(key, response) }()
	if err := send(); err != nil {
		return nil, errors.Wrap(err, "failed to write the binding")
	}
	binding.ManagedFields = nil
	return expandInventory(binding), nil
}

// Delete deletes binding.
func (w BindingWriter) Delete(ctx context.Context, binding *addonsv1.ResourceSetBinding) error {
	defer w.Limiter.Acquire()()
	if err := w.Client.Delete(ctx, binding.DeepCopy(), client.Preconditions{UID: &binding.UID}); client.IgnoreNotFound(err) != nil {
		return errors.Wrap(err, "failed to delete the binding")
	}
	w.Cache.markDeleted(binding)
	return nil
}
