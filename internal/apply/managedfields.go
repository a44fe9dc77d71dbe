package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/retry"
)

// newReleasePatch returns the patch that removes manager's managedFields entries and root owner reference from meta,
// and the managed label if no other set remains. If nextManager is not empty, it receives manager's fields.
// The patch is nil if there is nothing to remove.
func newReleasePatch(meta *metav1.ObjectMeta, manager, nextManager string) (*metadataPatch, error) {
	isOwnEntry := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager || entry.Manager == changeset.RootOwnerManager(manager)
	}
	otherOwners := slices.DeleteFunc(slices.Clone(meta.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner == changeset.RootOwnerReference(manager, owner.UID)
	})
	hasRootOwner := len(otherOwners) != len(meta.OwnerReferences)
	if !slices.ContainsFunc(meta.ManagedFields, isOwnEntry) && !hasRootOwner {
		return nil, nil
	}
	entries := slices.Clone(meta.ManagedFields)
	if nextManager != "" {
		var err error
		entries, _, err = transferFields(entries, changeset.FieldTakeover{Manager: manager}, nextManager)
		if err != nil {
			return nil, err
		}
	}
	patch := &metadataPatch{ManagedFields: slices.DeleteFunc(entries, isOwnEntry)}
	if hasRootOwner {
		patch.OwnerReferences = &otherOwners
	}
	if !slices.ContainsFunc(patch.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return live.IsSetManager(entry.Manager) }) {
		patch.Labels = map[string]*string{addonsv1.ManagedLabel: nil}
	}
	if len(patch.ManagedFields) == 0 {
		// The server ignores an empty list. One empty entry clears managedFields.
		patch.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	return patch, nil
}

// transferFields returns entries with the fields of takeover moved into the apply entry of newManager. It does not
// change the entries of subresources.
func transferFields(entries []metav1.ManagedFieldsEntry, takeover changeset.FieldTakeover, newManager string) (result []metav1.ManagedFieldsEntry, transferred bool, err error) {
	var newEntry *metav1.ManagedFieldsEntry
	newFields := &fieldpath.Set{}
	for _, entry := range entries {
		if entry.Subresource != "" || (entry.Manager != takeover.Manager && entry.Manager != newManager) {
			result = append(result, entry)
			continue
		}
		owned, err := live.DecodeFields(entry)
		if err != nil {
			return nil, false, err
		}
		moved := owned
		if entry.Manager == takeover.Manager {
			moved, err = selectTakeoverFields(takeover, owned)
			if err != nil {
				return nil, false, err
			}
			transferred = transferred || !moved.Empty()
		}
		if newEntry == nil || entry.Manager == newManager {
			newEntry = entry.DeepCopy()
		}
		newFields = newFields.Union(moved)
		result, err = appendEntry(result, entry, owned.Difference(moved))
		if err != nil {
			return nil, false, err
		}
	}
	if !transferred {
		return entries, false, nil
	}
	newEntry.Manager, newEntry.Operation = newManager, metav1.ManagedFieldsOperationApply
	result, err = appendEntry(result, *newEntry, newFields)
	return result, true, err
}

// selectTakeoverFields returns the subset of owned that takeover covers.
func selectTakeoverFields(takeover changeset.FieldTakeover, owned *fieldpath.Set) (*fieldpath.Set, error) {
	if takeover.Fields == "" {
		return owned, nil
	}
	selected := &fieldpath.Set{}
	err := selected.FromJSON(strings.NewReader(takeover.Fields))
	return owned.Intersection(selected), errors.Wrap(err, "failed to decode the fields to take over")
}

// appendEntry appends a copy of entry that has fields, unless fields is empty.
func appendEntry(entries []metav1.ManagedFieldsEntry, entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) ([]metav1.ManagedFieldsEntry, error) {
	if fields.Empty() {
		return entries, nil
	}
	encoded, err := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return append(entries, entry), errors.WithStack(err)
}

// metadataPatch is a merge patch of an object's metadata.
type metadataPatch struct {
	ResourceVersion string                      `json:"resourceVersion"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields"`
	Labels          map[string]*string          `json:"labels,omitempty"`
	OwnerReferences *[]metav1.OwnerReference    `json:"ownerReferences,omitempty"`
}

// getAndPatchMetadata reads the metadata of target and sends the patch that buildPatch returns for it, with a retry on
// conflict. It sends nothing if the object does not exist or the patch is nil.
func (a *Applier) getAndPatchMetadata(ctx context.Context, target changeset.Target, buildPatch func(*metav1.ObjectMeta) (*metadataPatch, error)) error {
	return retry.OnConflict(func() error {
		meta, err := a.getMetadata(ctx, target)
		if err != nil || meta == nil {
			return err
		}
		patch, err := buildPatch(&meta.ObjectMeta)
		if err != nil || patch == nil {
			return err
		}
		patch.ResourceVersion = meta.ResourceVersion
		body, err := json.Marshal(map[string]*metadataPatch{"metadata": patch})
		if err != nil {
			return errors.WithStack(err)
		}
		_, err = a.sendMutation(ctx, remote.Request{
			Method: http.MethodPatch, Path: target.Path(), Body: body, ContentType: string(types.MergePatchType),
			Accept: remote.AcceptMetadataOnly, Query: url.Values{"fieldManager": {a.FieldManager}},
		})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}
