package controllers

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

var keyA, keyB, keyC = newBindingKey("a", "prod"), newBindingKey("b", "prod"), newBindingKey("c", "prod")

func newBindingKey(setName, clusterName string) management.BindingKey {
	return management.BindingKey{
		Set: addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: setName}, Cluster: client.ObjectKey{Namespace: "team-a", Name: clusterName},
	}
}

func newObjectKeys(names ...string) plan.AffectedObjects {
	keys := plan.AffectedObjects{}
	for _, name := range names {
		keys[manifest.Key{Kind: "ConfigMap", Name: name}] = "hash"
	}
	return keys
}

func expectNoLockState(g Gomega, locks *objectLocks) {
	g.ExpectWithOffset(1, locks.holdersByCluster).To(BeEmpty())
	g.ExpectWithOffset(1, locks.holderCountBySet).To(BeEmpty())
}

func TestDisjointObjectsAndOtherClustersDoNotConflict(t *testing.T) {
	g, locks := NewWithT(t), &objectLocks{}
	a, b, c, otherCluster := joinCluster(locks, keyA), joinCluster(locks, keyB), joinCluster(locks, keyC), joinCluster(locks, newBindingKey("b", "dev"))
	g.Expect(locks.tryLock(a, newObjectKeys("x"))).To(BeTrue())
	g.Expect(locks.tryLock(b, newObjectKeys("y"))).To(BeTrue())
	g.Expect(locks.tryLock(c, nil)).To(BeTrue())
	g.Expect(locks.tryLock(otherCluster, newObjectKeys("x"))).To(BeTrue())
	g.Expect(locks.unregisterReconcile(a)).To(BeEmpty())
	g.Expect(locks.tryLock(c, newObjectKeys("z"))).To(BeTrue(), "the release of x does not affect z")
	for _, holder := range []*lockHolder{b, c, otherCluster} {
		g.Expect(locks.unregisterReconcile(holder)).To(BeEmpty())
	}
	expectNoLockState(g, locks)
}

func TestBlockedReconcileIsEnqueuedWhenLockHolderEnds(t *testing.T) {
	g, locks := NewWithT(t), &objectLocks{}
	a, b, c := joinCluster(locks, keyA), joinCluster(locks, keyB), joinCluster(locks, keyC)
	g.Expect(locks.tryLock(a, newObjectKeys("x", "y"))).To(BeTrue())
	g.Expect(locks.tryLock(b, newObjectKeys("z", "y"))).To(BeFalse())
	g.Expect(locks.tryLock(c, newObjectKeys("z"))).To(BeTrue(), "a failed tryLock locks nothing")

	g.Expect(locks.unregisterReconcile(b)).To(BeEmpty(), "a retry would fail again")
	g.Expect(locks.unregisterReconcile(c)).To(BeEmpty(), "a retry would fail again")
	g.Expect(locks.unregisterReconcile(a)).To(ConsistOf(keyB))
	g.Expect(locks.tryLock(joinCluster(locks, keyB), newObjectKeys("z", "y"))).To(BeTrue())
}

func TestLockReleasedAfterReconcileBeganForcesRetry(t *testing.T) {
	g, locks := NewWithT(t), &objectLocks{}
	b := joinCluster(locks, keyB)
	for key, object := range map[management.BindingKey]string{keyA: "x", keyC: "y"} {
		peer := joinCluster(locks, key)
		g.Expect(locks.tryLock(peer, newObjectKeys(object))).To(BeTrue())
		g.Expect(locks.unregisterReconcile(peer)).To(BeEmpty())
	}
	g.Expect(locks.tryLock(b, newObjectKeys("x"))).To(BeFalse(), "b may have read a stale record of a")
	g.Expect(locks.tryLock(b, newObjectKeys("y"))).To(BeFalse(), "b may have read a stale record of c")
	g.Expect(locks.unregisterReconcile(b)).To(HaveEach(keyB), "no other reconcile would enqueue b")
	g.Expect(locks.tryLock(joinCluster(locks, keyB), newObjectKeys("x", "y"))).To(BeTrue())
}

func TestSecondTryLockReplacesLocks(t *testing.T) {
	g, locks := NewWithT(t), &objectLocks{}
	a, b, c := joinCluster(locks, keyA), joinCluster(locks, keyB), joinCluster(locks, keyC)
	g.Expect(locks.tryLock(a, newObjectKeys("x", "y"))).To(BeTrue())
	g.Expect(locks.tryLock(a, newObjectKeys("y", "z"))).To(BeTrue(), "a holder does not conflict with itself")
	g.Expect(locks.tryLock(b, newObjectKeys("x"))).To(BeTrue())
	g.Expect(locks.tryLock(c, newObjectKeys("z"))).To(BeFalse())

	g.Expect(locks.tryLock(a, newObjectKeys("x", "z"))).To(BeFalse())
	g.Expect(locks.tryLock(b, newObjectKeys("x", "y"))).To(BeTrue(), "a failed tryLock releases the earlier locks")
	g.Expect(locks.unregisterReconcile(a)).To(ConsistOf(keyC), "a waiter outlives the lock that blocked it")
	g.Expect(locks.unregisterReconcile(b)).To(ConsistOf(keyA))
}

func TestSetHasRunningReconcileUntilItsLastOneEnds(t *testing.T) {
	g, locks := NewWithT(t), &objectLocks{}
	g.Expect(locks.hasRunningReconcile(keyA.SetKey())).To(BeFalse())
	prod, dev := joinCluster(locks, keyA), joinCluster(locks, newBindingKey("a", "dev"))
	g.Expect(locks.hasRunningReconcile(keyB.SetKey())).To(BeFalse())
	locks.unregisterReconcile(prod)
	g.Expect(locks.hasRunningReconcile(keyA.SetKey())).To(BeTrue())
	locks.unregisterReconcile(dev)
	g.Expect(locks.hasRunningReconcile(keyA.SetKey())).To(BeFalse())
	expectNoLockState(g, locks)
}

// lockSimulation has sets that each increment some counters with a slow read-modify-write. An update is lost if two
// reconciles lock one counter at the same time, or if one writes after it has read a stale value.
type lockSimulation struct {
	locks    objectLocks
	counters [6]atomic.Int64
	// enqueued has a channel with a capacity of one for each set, which deduplicates as a work queue does.
	enqueued map[management.BindingKey]chan struct{}
}

// reconcile reports whether it locked and incremented the counters at indexes.
func (s *lockSimulation) reconcile(key management.BindingKey, indexes []int, random *rand.Rand) bool {
	holder := joinCluster(&s.locks, key)
	defer func() {
		for _, waiter := range s.locks.unregisterReconcile(holder) {
			select {
			case s.enqueued[waiter] <- struct{}{}:
			default:
			}
		}
	}()
	var names []string
	values := map[int]int64{}
	for _, index := range indexes {
		names, values[index] = append(names, fmt.Sprint(index)), s.counters[index].Load()
	}
	time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
	if !s.locks.tryLock(holder, newObjectKeys(names...)) {
		return false
	}
	time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
	for index, value := range values {
		s.counters[index].Store(value + 1)
	}
	return true
}

// synctest fails this test with a deadlock if a blocked reconcile is never enqueued.
func TestConcurrentReconcilesLoseNoUpdateAndAllFinish(t *testing.T) {
	const setCount, updatesPerSet = 12, 5
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			g, simulation := NewWithT(t), &lockSimulation{enqueued: map[management.BindingKey]chan struct{}{}}
			keys := make([]management.BindingKey, setCount)
			for i := range keys {
				keys[i] = newBindingKey(fmt.Sprint(i), "prod")
				simulation.enqueued[keys[i]] = make(chan struct{}, 1)
			}
			var expected [len(simulation.counters)]int64
			var workers sync.WaitGroup
			for i, key := range keys {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				indexes := random.Perm(len(expected))[:1+random.IntN(3)]
				for _, index := range indexes {
					expected[index] += updatesPerSet
				}
				workers.Go(func() {
					for range updatesPerSet {
						for !simulation.reconcile(key, indexes, random) {
							<-simulation.enqueued[key]
						}
					}
				})
			}
			workers.Wait()
			for index := range expected {
				g.Expect(simulation.counters[index].Load()).To(Equal(expected[index]), "seed %d, counter %d", seed, index)
			}
			expectNoLockState(g, &simulation.locks)
		})
	}
}

// joinCluster registers a reconcile whose workload cluster has the name of its Cluster as its UID.
func joinCluster(locks *objectLocks, key management.BindingKey) *lockHolder {
	holder := locks.registerReconcile(key)
	locks.joinCluster(holder, types.UID(key.Cluster.Name))
	return holder
}

func TestClustersOfOneServerShareLockOnlyForSameContent(t *testing.T) {
	key := manifest.Key{Kind: "ConfigMap", Name: "x"}
	for hashes, expected := range map[[2]string]bool{{"a", "a"}: true, {"a", "b"}: false, {"a", ""}: false, {"", "a"}: false, {"", ""}: false} {
		g, locks := NewWithT(t), &objectLocks{}
		first, second := joinCluster(locks, keyA), locks.registerReconcile(newBindingKey("a", "alias"))
		locks.joinCluster(second, first.workloadUID)
		g.Expect(locks.tryLock(first, plan.AffectedObjects{key: hashes[0]})).To(BeTrue())
		g.Expect(locks.tryLock(second, plan.AffectedObjects{key: hashes[1]})).To(Equal(expected), "hashes %q", hashes)
	}
}
