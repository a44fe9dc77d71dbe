package engine

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// LoadRecord returns the record to sync from: stored, or the workload cluster's copy if that is newer, or an empty
// record if conn connects to a different cluster than stored describes. cluster is the "namespace/name" of the Cluster,
// or empty if there is no management cluster.
func (state *SyncState) LoadRecord(ctx context.Context, conn *remote.Connection, set addonsv1.SetReference, cluster string, stored addonsv1.Record) (addonsv1.Record, error) {
	if stored.WorkloadUID != conn.ClusterUID {
		stored = addonsv1.Record{WorkloadUID: conn.ClusterUID}
	}
	if state.conn == conn && stored.Sequence >= state.remoteSequence {
		return stored, nil
	}
	copied, err := readRecordCopy(ctx, conn, set)
	if err != nil {
		return stored, err
	}
	if stored.Sequence > 0 && copied.Cluster != "" && copied.Cluster != cluster {
		// Another Cluster points at the same server, and its sequence is unrelated.
		copied = recordCopy{}
	}
	*state = SyncState{conn: conn, remoteSequence: copied.Sequence, repairLimiters: state.repairLimiters, verifications: state.verifications}
	if copied.Sequence > stored.Sequence {
		return state.adoptRecordCopy(ctx, copied, stored)
	}
	if copied.Sequence > 0 && copied.Sequence < stored.Sequence {
		state.olderRecord = &copied.Record
	}
	return stored, nil
}

// adoptRecordCopy returns the record that replaces stored, which is older than copied.
func (state *SyncState) adoptRecordCopy(ctx context.Context, copied recordCopy, stored addonsv1.Record) (addonsv1.Record, error) {
	record := copied.Record
	state.restoredFromCluster, record.ConfirmedSequence = stored.Sequence == 0, record.Sequence
	if record.SetDeleted && stored.Sequence > 0 {
		// The binding is from a backup, so this is the deleted set itself.
		record.SetDeleted = false
		record.Sequence++
	}
	if len(copied.EncryptedRevision) == 0 {
		return record, nil
	}
	if err := state.readDigestKey(ctx); err != nil && !apierrors.IsNotFound(err) {
		return stored, err
	}
	record.Revision = decryptRevision(state.digestKey, copied.EncryptedRevision)
	return record, nil
}

// HasSavedRemoteRecord reports whether the workload cluster's copy is known to be as new as record.
func (state *SyncState) HasSavedRemoteRecord(record addonsv1.Record) bool {
	return max(record.ConfirmedSequence, state.remoteSequence) >= record.Sequence
}

// SaveRemoteRecord updates the workload cluster's copy of record, or deletes it after a complete uninstall.
// It is separate from Sync so that the caller can report status first.
func (state *SyncState) SaveRemoteRecord(ctx context.Context, request SyncRequest, record addonsv1.Record) error {
	applier, set := state.newApplier(request), request.Desired.Set
	if request.Desired.Uninstall && len(record.Objects) == 0 {
		return deleteRemoteRecord(ctx, applier, request)
	}
	if record.Sequence <= state.remoteSequence {
		return nil
	}
	copied := recordCopy{Record: record, Cluster: request.Cluster}
	if record.Revision != "" && slices.ContainsFunc(record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Sensitive }) {
		if err := state.loadDigestKey(ctx, applier, record); err != nil {
			return err
		}
		copied.Revision, copied.EncryptedRevision = "", encryptRevision(state.digestKey, record.Revision)
	}
	body, err := encodeInventory(set, copied)
	if err != nil {
		return err
	}
	err = errors.Wrapf(applier.ApplyUntracked(ctx, InventoryTarget(set), body), "failed to store the record in %s", InventoryTarget(set).Key)
	if err == nil {
		state.remoteSequence, state.remoteRejection = record.Sequence, nil
	} else if statusErr := (&apierrors.StatusError{}); errors.As(err, &statusErr) && !apierrors.IsTooManyRequests(err) {
		state.remoteRejection = err
	}
	return err
}

// deleteRemoteRecord deletes the record, unless the set has it through another Cluster too. The last one to go takes
// the digest key with it.
func deleteRemoteRecord(ctx context.Context, applier *apply.Applier, request SyncRequest) error {
	set := request.Desired.Set
	if slices.ContainsFunc(request.Peers, func(peer plan.Peer) bool { return peer.Set == set }) {
		return nil
	}
	if err := applier.DeleteUntracked(ctx, InventoryTarget(set)); err != nil || len(request.Peers) > 0 {
		return err
	}
	orphans, err := readPeers(ctx, applier.Conn, set)
	if err == nil && len(orphans) == 0 {
		err = applier.DeleteUntracked(ctx, digestKeyTarget)
	}
	if apierrors.IsForbidden(err) {
		// A client that may not delete the key has not created it.
		return nil
	}
	return err
}
