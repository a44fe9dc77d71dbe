// Package engine syncs one set to one workload cluster. A sync builds a plan, stores the intent, applies, prunes,
// assesses health and stores the record. Start at SyncState.Sync.
//
// A caller keeps one SyncState for each set and cluster, and for each sync calls LoadRecord, Sync and
// SaveRemoteRecord. It syncs again when SyncRequest.OnChange is called or SyncResult.RequeueAfter has passed.
// The controller and the CLI differ only in the SyncRequest that they pass.
package engine
