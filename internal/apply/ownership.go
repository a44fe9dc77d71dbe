package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// migrateManagedFields returns entries with the write's takeovers done and, if another version would break the
// apply, every entry at the manifest's API version.
func (op *writeOperation) migrateManagedFields(entries []metav1.ManagedFieldsEntry) (migrated []metav1.ManagedFieldsEntry, err error) {
	for _, takeover := range op.write.Takeovers {
		if entries, _, err = transferFields(entries, takeover, op.applier.FieldManager); err != nil {
			return nil, err
		}
	}
	if !op.merge.relabelsVersions && !merge.MayLoseEmptyContainer(op.write.Object, op.write.Live.Ownership) {
		return entries, nil
	}
	return relabelEntries(entries, op.write.Resource.APIVersion())
}

// ensureOwnEntry adds an entry of the set if it has none, because an update that changes no value would add none.
func (op *writeOperation) ensureOwnEntry(entries []metav1.ManagedFieldsEntry) ([]metav1.ManagedFieldsEntry, error) {
	if slices.ContainsFunc(entries, op.isOwnEntry) {
		return entries, nil
	}
	entry := metav1.ManagedFieldsEntry{
		Manager: op.applier.FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: op.write.Resource.APIVersion(), FieldsType: "FieldsV1",
	}
	return appendEntry(entries, entry, merge.SelectManifestFields(op.write.Object, &fieldpath.Set{}))
}

func (op *writeOperation) isOwnEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == op.applier.FieldManager
}

// relabelEntries sets the API version of every entry, and joins those that then have the same identity.
func relabelEntries(entries []metav1.ManagedFieldsEntry, apiVersion string) (relabeled []metav1.ManagedFieldsEntry, err error) {
	for entries = slices.Clone(entries); len(entries) > 0 && err == nil; {
		first := entries[0]
		isSame := func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == first.Manager && entry.Operation == first.Operation && entry.Subresource == first.Subresource
		}
		var fields *fieldpath.Set
		if fields, err = uniteFields(entries, isSame); err == nil {
			first.APIVersion = apiVersion
			relabeled, err = appendEntry(relabeled, first, fields)
		}
		entries = slices.DeleteFunc(entries, isSame)
	}
	return relabeled, err
}

// uniteFields returns the fields of the entries for which matches is true.
func uniteFields(entries []metav1.ManagedFieldsEntry, matches func(metav1.ManagedFieldsEntry) bool) (*fieldpath.Set, error) {
	union := &fieldpath.Set{}
	for _, entry := range entries {
		if !matches(entry) {
			continue
		}
		fields, err := live.DecodeFields(entry)
		if err != nil {
			return nil, err
		}
		union = union.Union(fields)
	}
	return union, nil
}

// recordOwnership follows a create or an update of object. Those own defaults and only the values that they change, so
// it replaces the set's entries with the one that an apply would have left.
func (op *writeOperation) recordOwnership(ctx context.Context, object *manifest.Object) error {
	if op.applier.DryRun {
		return nil
	}
	return op.applier.getAndPatchMetadata(ctx, op.write.Target, func(meta *metav1.ObjectMeta) (*metadataPatch, error) {
		entries := meta.ManagedFields
		// An apply entry precedes an update entry of the same manager.
		i := slices.IndexFunc(entries, op.isOwnEntry)
		if i < 0 {
			return nil, nil
		}
		owned, err := uniteFields(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "" })
		if err != nil {
			return nil, err
		}
		own, fields := entries[i], merge.SelectManifestFields(object, owned)
		if own.APIVersion != op.write.Resource.APIVersion() && !op.hasDuplicates() {
			// The apply that follows removes what the merge could not find at the manifest's API version.
			previous, _ := live.DecodeFields(own) // uniteFields has decoded this entry.
			fields = fields.Union(previous)
		}
		own.Operation = metav1.ManagedFieldsOperationApply
		entries, err = appendEntry(slices.DeleteFunc(entries, op.isOwnEntry), own, fields)
		return &metadataPatch{ManagedFields: entries}, err
	})
}
