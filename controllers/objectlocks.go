package controllers

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// objectLocks lets the reconciles of different sets run on one cluster at the same time, unless they have an object in
// common. Locking never blocks: a reconcile that fails to lock is enqueued again. The zero value is ready to use.
type objectLocks struct {
	mu sync.Mutex
	// holdersByCluster has the running reconciles by the UID of their workload cluster, at which several Clusters may point.
	holdersByCluster map[types.UID][]*lockHolder
	holderCountBySet map[management.SetKey]int
}

// lockHolder is one running reconcile. Its fields are guarded by objectLocks.mu.
type lockHolder struct {
	key         management.BindingKey
	workloadUID types.UID
	locked      plan.AffectedObjects
	// unlockedByPeers has the other reconciles that have ended with locks since this one began. This one may have read
	// their records before they were updated, so it must not plan for their objects.
	unlockedByPeers []*lockHolder
	// waiters are enqueued when this reconcile ends.
	waiters []management.BindingKey
}

// registerReconcile adds the reconcile of key.
func (l *objectLocks) registerReconcile(key management.BindingKey) *lockHolder {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holdersByCluster == nil {
		l.holdersByCluster, l.holderCountBySet = map[types.UID][]*lockHolder{}, map[management.SetKey]int{}
	}
	l.holderCountBySet[key.SetKey()]++
	return &lockHolder{key: key}
}

// joinCluster lets holder lock objects in a workload cluster. It must precede any read of a peer's record.
func (l *objectLocks) joinCluster(holder *lockHolder, workloadUID types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	holder.workloadUID = workloadUID
	l.holdersByCluster[workloadUID] = append(l.holdersByCluster[workloadUID], holder)
}

// tryLock replaces the locks of holder with objects. If it returns false, holder has no locks and will be enqueued again.
func (l *objectLocks) tryLock(holder *lockHolder, objects plan.AffectedObjects) bool {
	overlaps := func(peer *lockHolder) bool {
		for key, peerHash := range peer.locked {
			// Clusters that point at one server need not wait for each other to write the same content.
			if hash, found := objects[key]; found && (peer.key.Cluster == holder.key.Cluster || hash == "" || hash != peerHash) {
				return true
			}
		}
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	holder.locked = nil
	for _, peer := range l.holdersByCluster[holder.workloadUID] {
		if overlaps(peer) {
			peer.waiters = append(peer.waiters, holder.key)
			return false
		}
	}
	if slices.ContainsFunc(holder.unlockedByPeers, overlaps) {
		holder.waiters = append(holder.waiters, holder.key)
		return false
	}
	holder.locked = objects
	return true
}

// unregisterReconcile releases the locks of holder, and returns the keys to enqueue.
func (l *objectLocks) unregisterReconcile(holder *lockHolder) (waiters []management.BindingKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cluster, set := holder.workloadUID, holder.key.SetKey()
	peers := slices.DeleteFunc(l.holdersByCluster[cluster], func(other *lockHolder) bool { return other == holder })
	l.holdersByCluster[cluster] = peers
	if len(peers) == 0 {
		delete(l.holdersByCluster, cluster)
	}
	if len(holder.locked) > 0 {
		for _, peer := range peers {
			peer.unlockedByPeers = append(peer.unlockedByPeers, holder)
		}
	}
	l.holderCountBySet[set]--
	if l.holderCountBySet[set] == 0 {
		delete(l.holderCountBySet, set)
	}
	return holder.waiters
}

// hasRunningReconcile reports whether any binding of set is being reconciled.
func (l *objectLocks) hasRunningReconcile(set management.SetKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holderCountBySet[set] > 0
}
