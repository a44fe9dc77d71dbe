package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// preventCascadingDeletes clears Delete on each Namespace or CRD in removals that contains a retained object. It also
// sets Children, so that the applier can do the same for a child whose delete it declines.
func (p *planner) preventCascadingDeletes(removals []changeset.Removal) {
	willDelete := map[manifest.Key]bool{}
	for _, removal := range removals {
		willDelete[removal.Key] = removal.Delete && removal.Created
	}
	isRetained := func(key manifest.Key) bool { return !willDelete[key] }
	for i, parent := range removals {
		if !parent.Delete || !isParentKind(parent.Key) {
			continue
		}
		removals[i].Delete = !p.containsRetainedObjects(parent.Key, isRetained)
		removals[i].Children = sets.New[manifest.Key]()
		for key := range willDelete {
			if p.cascadesTo(parent.Key, key) {
				removals[i].Children.Insert(key)
			}
		}
	}
}

// containsRetainedObjects reports whether parent contains an object of a peer, or one of this set for which isRetained
// is true.
func (p *planner) containsRetainedObjects(parent manifest.Key, isRetained func(manifest.Key) bool) bool {
	if !isParentKind(parent) {
		return false
	}
	isChild := func(key manifest.Key) bool { return p.cascadesTo(parent, key) }
	for key := range p.inventory {
		if isChild(key) && isRetained(key) {
			return true
		}
	}
	return slices.ContainsFunc(p.peers, func(peer *peerState) bool {
		desired := peer.getDesiredObjects()
		keys := slices.Concat(sortedKeys(peer.inventory), sortedKeys(desired.Hashes), sortedKeys(desired.PendingRollout))
		return slices.ContainsFunc(keys, isChild)
	})
}

// isParentKind reports whether key is a Namespace or a CRD, whose deletion cascades to other objects.
func isParentKind(key manifest.Key) bool {
	return manifest.IsNamespace(key.GroupKind()) || manifest.IsCRD(key.GroupKind())
}

// cascadesTo reports whether deleting parent would delete child.
func (p *planner) cascadesTo(parent, child manifest.Key) bool {
	if !isParentKind(parent) {
		return false
	}
	resource, served := p.cluster.Discovery().FindResource(child.GroupKind(), "")
	if manifest.IsNamespace(parent.GroupKind()) {
		return child.Namespace == parent.Name && (resource.Namespaced || !served)
	}
	return served && resource.Plural+"."+resource.Group == parent.Name
}
