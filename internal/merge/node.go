package merge

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// node is one field or list item, as the manifest and the live object have it.
type node struct {
	pair   *Pair
	parent *node
	// element identifies the node in managedFields.
	element fieldpath.PathElement
	// token identifies the node in a JSON pointer into the manifest. It is empty for an item that the manifest lacks.
	token string
	// liveIndex is the index of an item in the live list.
	liveIndex int

	desired, live      any
	inManifest, inLive bool

	// owners are the entries that own the node or a part of it.
	owners []owner
	// inAtomic is true below a value that is owned as a whole.
	inAtomic bool
	// isSurplusDuplicate is true for a live item that repeats a key more often than the manifest does.
	isSurplusDuplicate bool
	isIgnored          bool
	// pointers are the remainders of the ignored pointers that lead through the node.
	pointers []Pointer
}

type owner struct {
	entry *entry
	// isMember is true if entry owns the node itself, and not only children.
	isMember bool
	children *fieldpath.Set
}

func (p *Pair) newRoot() *node {
	root := &node{pair: p, desired: p.desired, live: p.content, inManifest: true, inLive: true, pointers: p.policy.Ignore.Pointers}
	for _, entry := range p.entries {
		root.owners = append(root.owners, owner{entry: entry, children: entry.fields})
	}
	return root
}

// initChild completes child, which has its element, token and values.
func (n *node) initChild(child *node) *node {
	child.pair, child.parent, child.inAtomic = n.pair, n, n.isAtomic()
	if child.inAtomic {
		child.owners = n.owners
	} else {
		for _, parent := range n.owners {
			next := owner{entry: parent.entry, isMember: parent.children.Members.Has(child.element), children: parent.children.WithPrefix(child.element)}
			if next.isMember || !next.children.Empty() {
				child.owners = append(child.owners, next)
			}
		}
	}
	child.applyIgnoreRules()
	return child
}

// getField returns the child called name, which may be in neither object.
func (n *node) getField(name string) *node {
	child := &node{element: fieldpath.FieldNameElement(name), token: name}
	child.desired, child.inManifest = asTree(n.desired)[name]
	child.live, child.inLive = asTree(n.live)[name]
	return n.initChild(child)
}

// listChildren returns the fields or the items that either object has. isContainer must be true.
func (n *node) listChildren() []*node {
	if _, isList := n.live.([]any); isList {
		return n.listItems()
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(asTree(n.desired))), maps.Keys(asTree(n.live)))
	slices.Sort(names)
	var children []*node
	for _, name := range slices.Compact(names) {
		children = append(children, n.getField(name))
	}
	return children
}

// rebuild returns a new map or list with the values that transform keeps.
func (n *node) rebuild(transform func(*node) (any, bool)) any {
	fields, items := manifest.Tree{}, []any{}
	for _, child := range n.listChildren() {
		switch value, keep := transform(child); {
		case !keep:
		case child.isItem():
			items = append(items, value)
		default:
			fields[child.token] = value
		}
	}
	if _, isList := n.live.([]any); isList {
		return items
	}
	return fields
}

// isContainer reports whether the live value is a map or a list, and the manifest has no value of another type.
func (n *node) isContainer() bool {
	switch n.live.(type) {
	case manifest.Tree:
		_, isMap := n.desired.(manifest.Tree)
		return isMap || !n.inManifest
	case []any:
		_, isList := n.desired.([]any)
		return isList || !n.inManifest
	}
	return false
}

// isAtomic reports whether the node is owned as a whole, or is part of such a value.
func (n *node) isAtomic() bool {
	if n.inAtomic || n.parent == nil {
		return n.inAtomic
	}
	if n.isField("metadata") || (n.pair.isBuiltIn && (n.isField("strategy") || n.isField("updateStrategy"))) {
		// Manifests often have these as {}, which managedFields do not distinguish from an atomic map.
		return false
	}
	if _, isList := n.live.([]any); isList && len(n.owners) == 0 {
		return len(n.findKeyNames()) == 0
	}
	return len(n.owners) > 0 && !slices.ContainsFunc(n.owners, func(o owner) bool { return !o.children.Empty() })
}

func (n *node) isItem() bool { return n.parent != nil && n.element.FieldName == nil }

func (n *node) isField(name string) bool { return n.parent != nil && !n.isItem() && n.token == name }

// isListKey reports whether n is one of the fields that identify its parent in a list.
func (n *node) isListKey() bool {
	if n.parent == nil || n.parent.element.Key == nil {
		return false
	}
	for _, key := range *n.parent.element.Key {
		if n.isField(key.Name) {
			return true
		}
	}
	return false
}

func (n *node) hasOwner(matches func(*entry) bool) bool {
	return slices.ContainsFunc(n.owners, func(o owner) bool { return matches(o.entry) })
}

func (n *node) hasMember(matches func(*entry) bool) bool {
	return slices.ContainsFunc(n.owners, func(o owner) bool { return o.isMember && matches(o.entry) })
}

// listAncestry returns the nodes from a child of the root to n.
func (n *node) listAncestry() (nodes []*node) {
	for ; n.parent != nil; n = n.parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

func (n *node) buildPath() (path fieldpath.Path) {
	for _, step := range n.listAncestry() {
		path = append(path, step.element)
	}
	return path
}

// buildPointer returns the JSON pointer of n or, below an item that the manifest lacks, of the list.
func (n *node) buildPointer() string {
	var pointer strings.Builder
	for _, step := range n.listAncestry() {
		if step.isItem() && !step.inManifest {
			break
		}
		pointer.WriteString("/" + pointerEscaper.Replace(step.token))
	}
	return pointer.String()
}

// removeFromLive returns a copy of the live object without nodes. At most one of them may be an item of any list.
func (p *Pair) removeFromLive(nodes ...*node) manifest.Tree {
	var content any = p.content
	for _, n := range nodes {
		content = removeValue(content, n.listAncestry())
	}
	return asTree(content)
}

// removeValue copies only the maps and lists that contain the last of steps.
func removeValue(container any, steps []*node) any {
	step, isLast := steps[0], len(steps) == 1
	if items, isList := container.([]any); isList {
		items = slices.Clone(items)
		if isLast {
			return slices.Delete(items, step.liveIndex, step.liveIndex+1)
		}
		items[step.liveIndex] = removeValue(items[step.liveIndex], steps[1:])
		return items
	}
	fields := maps.Clone(asTree(container))
	if isLast {
		delete(fields, step.token)
	} else {
		fields[step.token] = removeValue(fields[step.token], steps[1:])
	}
	return fields
}
