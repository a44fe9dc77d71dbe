package migrate

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/workloads"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// recordBuilder builds the Record of one cluster from its ClusterResourceSetBinding and its live objects.
type recordBuilder struct {
	conn         *remote.Connection
	set          addonsv1.SetReference
	fieldManager string
	applyOnce    bool
}

// importedObject is an object that the old set may have applied.
type importedObject struct {
	object *manifest.Object
	source string
	// upToDate is true if the old set applied the current version of the source.
	upToDate bool
}

func (b recordBuilder) buildRecord(ctx context.Context, sources []upstreamSource, upstreamBindings []upstreamv1.ResourceBinding) (addonsv1.Record, error) {
	// An earlier set or bundle with this name may have left a record in the cluster. The controller uses the record with
	// the higher sequence, so the new one must exceed it.
	existing, err := engine.ReadRemoteRecord(ctx, b.conn, b.set)
	if err != nil {
		return addonsv1.Record{}, err
	}
	record := addonsv1.Record{WorkloadUID: b.conn.ClusterUID, Sequence: existing.Sequence + 1}
	var objects []importedObject
	for _, s := range sources {
		i := slices.IndexFunc(upstreamBindings, func(binding upstreamv1.ResourceBinding) bool {
			return binding.Kind == s.Ref.Kind && binding.Name == s.Ref.Name
		})
		if i < 0 {
			continue
		}
		applied := ptr.Deref(upstreamBindings[i].Applied, false)
		upToDate := applied && s.upstreamHash != "" && upstreamBindings[i].Hash == s.upstreamHash
		if applied {
			appliedSource := addonsv1.AppliedSource{
				Kind: s.Ref.Kind, Name: s.Ref.Name, Hash: plan.UnknownHash, AppliedAt: upstreamBindings[i].LastAppliedTime, ReadyOnce: b.applyOnce,
			}
			if upToDate {
				appliedSource.Hash = s.Hash
			}
			record.Sources = append(record.Sources, appliedSource)
		} else if b.applyOnce {
			continue // The controller will apply this source as a new one.
		}
		for _, object := range s.Objects {
			objects = append(objects, importedObject{object, s.Ref.String(), upToDate})
		}
	}
	record.Objects, err = b.buildInventory(ctx, objects)
	return record, err
}

func (b recordBuilder) buildInventory(ctx context.Context, objects []importedObject) ([]addonsv1.AppliedObject, error) {
	entries := make([]*addonsv1.AppliedObject, len(objects))
	err := workloads.ForEach(objects, func(i int, o importedObject) (err error) {
		entries[i], err = b.buildEntry(ctx, o)
		return errors.Wrap(err, o.object.Key.String())
	})
	var inventory []addonsv1.AppliedObject
	for _, entry := range entries {
		if entry != nil {
			inventory = append(inventory, *entry)
		}
	}
	compare := func(x, y addonsv1.AppliedObject) int { return plan.KeyOf(&x).Compare(plan.KeyOf(&y)) }
	slices.SortStableFunc(inventory, compare)
	return slices.CompactFunc(inventory, func(x, y addonsv1.AppliedObject) bool { return compare(x, y) == 0 }), err
}

// buildEntry returns the inventory entry for o, or nil if there is no evidence that o was applied. It never sets
// Created, so no migrated object is pruned: a ClusterResourceSet also reports a pre-existing object as applied.
func (b recordBuilder) buildEntry(ctx context.Context, o importedObject) (entry *addonsv1.AppliedObject, err error) {
	// Fall back to the preferred version: an upgrade may have removed the version that the manifest uses.
	exact, _ := b.conn.Discovery().FindResource(o.object.Key.GroupKind(), o.object.Version)
	preferred, served := b.conn.Discovery().FindResource(o.object.Key.GroupKind(), "")
	if !served {
		return entry, nil
	}
	resource := cmp.Or(exact, preferred)
	key := o.object.Key.WithDefaultNamespace(resource.Namespaced, "")
	response, err := b.conn.Do(ctx, remote.Request{Path: resource.Path(key.Namespace, key.Name), Accept: remote.AcceptMetadataOnly})
	notFound := apierrors.IsNotFound(err)
	if notFound && !o.upToDate {
		return entry, nil
	}
	entry = plan.NewEntry(key, o.source, o.object)
	entry.Hash, entry.Takeovers = plan.UnknownHash, []addonsv1.FieldTakeover{{Manager: b.fieldManager}}
	if o.upToDate {
		entry.Hash = o.object.Hash
	}
	switch {
	case notFound:
		// Record the deleted object as applied, because the old set would not have recreated it.
		return entry, nil
	case err != nil:
		return nil, err
	}
	return entry, b.recordLiveState(entry, o, response.Body)
}

func (b recordBuilder) recordLiveState(entry *addonsv1.AppliedObject, o importedObject, body []byte) error {
	meta, err := live.DecodeMetadata(body)
	if err != nil {
		return err
	}
	state, err := live.StateFromMetadata(&meta.ObjectMeta)
	if err != nil {
		return err
	}
	owner := state.FindManager(b.fieldManager)
	entry.UID, entry.FieldsDigest, entry.TransferablePaths = state.UID, owner.Digest, owner.TransferablePaths
	// If the applied manifest is unavailable, all fields of the manager are taken over. The old set's next update would
	// also have removed those that are not in its manifest.
	if o.upToDate {
		entry.Takeovers[0].Fields, err = encodeManifestFields(meta.ManagedFields, b.fieldManager, o.object)
	}
	return err
}
