// Package merge compares a manifest with a live object, and computes the updates that server-side apply cannot make.
// It does no I/O. It needs no schema, because managedFields show which lists have keys and which values are atomic.
package merge

import (
	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Pair is a manifest and the live object that it describes.
type Pair struct {
	object *manifest.Object
	policy Policy
	// desired is the manifest, and content is the live object. Neither is modified.
	desired, content manifest.Tree
	entries          []*entry
	isBuiltIn        bool
}

// NewPair returns the pair of object and a live object, which has content and ownership.
func NewPair(object *manifest.Object, content manifest.Tree, ownership live.Ownership, policy Policy) (*Pair, error) {
	entries, err := policy.decodeEntries(ownership)
	policy.externalPaths = ownership.ExternallyManagedPaths
	return &Pair{
		object: object, policy: policy, desired: object.RequestContent(), content: content, entries: entries,
		isBuiltIn: manifest.IsBuiltIn(object.Key.GroupKind()),
	}, err
}

// WithContent returns a copy of p in which the live object has content.
func (p *Pair) WithContent(content manifest.Tree) *Pair {
	pair := *p
	pair.content = content
	return &pair
}

// Content returns the live object, which the caller must not modify.
func (p *Pair) Content() manifest.Tree { return p.content }

// Merge returns the live object with the manifest's values and the managed label, and without the fields that the set
// has applied and the manifest no longer has. The result shares values with p.
func (p *Pair) Merge() manifest.Tree {
	merged, _ := p.newRoot().merge()
	return withField(asTree(merged), "true", "metadata", "labels", addonsv1.ManagedLabel)
}

// merge returns the merged value of n, and false if it is removed.
func (n *node) merge() (any, bool) {
	switch {
	case n.isIgnored:
		return n.live, n.inLive
	case !n.inManifest:
		return n.prune()
	case n.isAtomic() || !n.isContainer():
		return n.buildApplied()
	}
	return n.rebuild((*node).merge), true
}

// prune is merge for a node that the manifest does not have.
func (n *node) prune() (any, bool) {
	switch {
	case n.isSurplusDuplicate, n.isStaleDefault():
		return nil, false
	case !n.hasOwner((*entry).isApplied), n.isListKey() && !n.parent.inManifest:
		return n.live, true
	case n.isAtomic() || !n.isContainer():
		return n.live, n.hasOwner((*entry).isRetained)
	case n.isItem() && n.hasMember((*entry).isApplied) && !n.hasMember((*entry).isRetained):
		return nil, false
	}
	// Without an owned field only defaults would remain, which can be invalid on their own, as in a probe without a
	// handler. Labels and annotations have no defaults.
	isNeeded := n.isItem() || n.hasMember((*entry).isRetained)
	content := n.rebuild(func(child *node) (any, bool) {
		value, keep := child.merge()
		isNeeded = isNeeded || (keep && (len(child.owners) > 0 || child.isIgnored || n.isField("labels") || n.isField("annotations")))
		return value, keep
	})
	return content, isNeeded
}
