package management

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// BindingCache has the newest known version of every binding, whether a watch event or the response to a write
// delivered it. Unlike an informer's cache, it never returns a version older than the controller's own last write.
type BindingCache struct {
	mu         sync.Mutex
	byCluster  bindingIndex[client.ObjectKey]
	bySet      bindingIndex[SetKey]
	byWorkload bindingIndex[types.UID]
	// tombstones has the bindings that the controller has deleted and whose deletion the watch has not reported yet.
	tombstones sets.Set[types.UID]
	// deletedDuringWrite has an entry for each write in flight, with the UIDs whose deletion was observed since it began.
	deletedDuringWrite map[BindingKey][]types.UID
}

// NewBindingCache returns an empty cache.
func NewBindingCache() *BindingCache {
	return &BindingCache{
		byCluster: bindingIndex[client.ObjectKey]{}, bySet: bindingIndex[SetKey]{}, byWorkload: bindingIndex[types.UID]{},
		tombstones: sets.New[types.UID](), deletedDuringWrite: map[BindingKey][]types.UID{},
	}
}

// Observe stores binding unless the cache has a newer version, and reports whether the cache has changed.
// It ignores a binding whose name does not match its set and cluster, such as a copy.
func (c *BindingCache) Observe(binding *addonsv1.ResourceSetBinding) (changed bool) {
	binding = expandInventory(binding)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.observeLocked(binding)
}

func (c *BindingCache) observeLocked(binding *addonsv1.ResourceSetBinding) (changed bool) {
	if isMisnamed(binding) {
		return false
	}
	key := KeyOfBinding(binding)
	cached := c.byCluster[key.Cluster][key]
	if c.tombstones.Has(binding.UID) || (cached != nil && compareVersions(cached, binding) > 0) {
		return false
	}
	c.byWorkload.remove(getRecord(cached).WorkloadUID, key)
	if uid := binding.Spec.WorkloadUID; uid != "" {
		c.byWorkload.insert(uid, key, binding)
	}
	c.byCluster.insert(key.Cluster, key, binding)
	c.bySet.insert(key.SetKey(), key, binding)
	return cached == nil || compareVersions(cached, binding) != 0
}

func isMisnamed(binding *addonsv1.ResourceSetBinding) bool {
	return binding.Name != binding.Spec.Set.BindingName(binding.Spec.ClusterName)
}

// compareVersions treats b as newer if the resource versions cannot be compared.
func compareVersions(a, b *addonsv1.ResourceSetBinding) int {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	if err != nil {
		return -1
	}
	return order
}

// ObserveDeletion handles the watch event for the deletion of binding.
func (c *BindingCache) ObserveDeletion(binding *addonsv1.ResourceSetBinding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tombstones.Delete(binding.UID)
	c.removeLocked(binding)
	key := KeyOfBinding(binding)
	if deletedUIDs, isWriting := c.deletedDuringWrite[key]; isWriting {
		c.deletedDuringWrite[key] = append(deletedUIDs, binding.UID)
	}
}

// beginWrite is called before a write of key is sent. A key has at most one write in flight.
func (c *BindingCache) beginWrite(key BindingKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deletedDuringWrite[key] = nil
}

// endWrite stores response, which is nil if the write failed. It ignores a binding whose deletion was observed first,
// because no later event would remove it.
func (c *BindingCache) endWrite(key BindingKey, response *addonsv1.ResourceSetBinding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if response != nil && !slices.Contains(c.deletedDuringWrite[key], response.UID) {
		c.observeLocked(response)
	}
	delete(c.deletedDuringWrite, key)
}

// markDeleted removes binding after a delete request, and ignores its older watch events until ObserveDeletion.
func (c *BindingCache) markDeleted(binding *addonsv1.ResourceSetBinding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.removeLocked(binding) {
		c.tombstones.Insert(binding.UID)
	}
}

// removeLocked reports whether the cache had a binding with the same UID.
func (c *BindingCache) removeLocked(binding *addonsv1.ResourceSetBinding) bool {
	key := KeyOfBinding(binding)
	cached := c.byCluster[key.Cluster][key]
	if cached == nil || cached.UID != binding.UID {
		return false
	}
	c.byWorkload.remove(cached.Spec.WorkloadUID, key)
	c.byCluster.remove(key.Cluster, key)
	c.bySet.remove(key.SetKey(), key)
	return true
}

// Get returns a binding, or nil.
func (c *BindingCache) Get(key BindingKey) *addonsv1.ResourceSetBinding {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byCluster[key.Cluster][key]
}

// GetRecord returns a binding's record, which is empty if there is no binding.
func (c *BindingCache) GetRecord(key BindingKey) addonsv1.Record { return getRecord(c.Get(key)) }

func getRecord(binding *addonsv1.ResourceSetBinding) addonsv1.Record {
	if binding == nil {
		return addonsv1.Record{}
	}
	return binding.Spec.Record
}

// KeysForCluster returns the sorted keys of a cluster's bindings.
func (c *BindingCache) KeysForCluster(cluster client.ObjectKey) []BindingKey {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Keys(c.byCluster[cluster]), BindingKey.Compare)
}

// KeysForAliases returns the sorted keys of the bindings that reach a workload cluster through a Cluster other than cluster.
func (c *BindingCache) KeysForAliases(cluster client.ObjectKey, workloadUID types.UID) (keys []BindingKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.byWorkload[workloadUID] {
		if key.Cluster != cluster {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, BindingKey.Compare)
	return keys
}

// KeysForSet returns the keys of a set's bindings, in no particular order.
func (c *BindingCache) KeysForSet(set SetKey) []BindingKey {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.bySet[set]))
}

// bindingIndex groups bindings by a key of type G.
type bindingIndex[G comparable] map[G]map[BindingKey]*addonsv1.ResourceSetBinding

func (index bindingIndex[G]) insert(group G, key BindingKey, binding *addonsv1.ResourceSetBinding) {
	if index[group] == nil {
		index[group] = map[BindingKey]*addonsv1.ResourceSetBinding{}
	}
	index[group][key] = binding
}

func (index bindingIndex[G]) remove(group G, key BindingKey) {
	delete(index[group], key)
	if len(index[group]) == 0 {
		delete(index, group)
	}
}
