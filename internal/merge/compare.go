package merge

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// maxCededPaths bounds the size of an inventory entry.
const maxCededPaths = 32

// Comparison is the result of Compare.
type Comparison struct {
	Differences []Difference
	// CededPaths has a digest of each path of the manifest that only other managers own. managedFields no longer show
	// that the set has applied these.
	CededPaths []string
}

// Difference is a field whose live value is not the manifest's.
type Difference struct {
	// Pointer is the field's JSON pointer in the manifest.
	Pointer string
	// Manager is the field manager that owns the live value, or empty if only sets do.
	Manager string
	// IsCertain is false if the server may have derived the live value from the manifest, by defaulting or admission.
	IsCertain bool
	// path leads to the smallest value that contains the field and can be found in another copy of the object.
	path fieldpath.Path
}

// Compare returns the differences at the manifest's paths, and at those that the set owns and the manifest lacks.
// Fields that others have added are not differences.
func (p *Pair) Compare() Comparison {
	var comparison Comparison
	comparison.visit(p.newRoot())
	if p.object.Sensitive {
		// A path has list keys, so its digest could confirm a guess of one.
		comparison.CededPaths = nil
	}
	slices.Sort(comparison.CededPaths)
	comparison.CededPaths = slices.Compact(comparison.CededPaths)
	comparison.CededPaths = comparison.CededPaths[:min(len(comparison.CededPaths), maxCededPaths)]
	return comparison
}

// ExcludeExpected returns the differences at which the live object also differs from expected, which is the result of
// a dry run of the manifest.
func (p *Pair) ExcludeExpected(differences []Difference, expected manifest.Tree) []Difference {
	actualPaths, expectedPaths, isExpected := newPathResolver(p.content), newPathResolver(expected), map[string]bool{}
	return slices.DeleteFunc(slices.Clone(differences), func(difference Difference) bool {
		path := difference.path.String()
		if _, isCompared := isExpected[path]; !isCompared {
			actualValue, _ := actualPaths.lookUp(difference.path)
			expectedValue, _ := expectedPaths.lookUp(difference.path)
			isExpected[path] = areEqual(actualValue, expectedValue)
		}
		return isExpected[path]
	})
}

func (c *Comparison) visit(n *node) {
	if isExtended, _ := n.checkSelectorExtension(); n.isIgnored || isExtended {
		return
	}
	if !n.inManifest {
		c.visitExtra(n)
		return
	}
	isAtomicRoot, isWrittenBySet := n.isAtomic() && !n.inAtomic, n.isWrittenBySet()
	if isAtomicRoot && !isWrittenBySet && len(n.owners) > 0 && !n.isListKey() {
		c.CededPaths = append(c.CededPaths, digestPath(n.buildPath().String()))
	}
	switch mayBeOmitted := n.desired == nil || (n.pair.isBuiltIn && isZero(n.desired)); {
	case isAtomicRoot && n.inLive && areEqual(n.desired, n.live):
	case !n.inLive && mayBeOmitted && isWrittenBySet && (!n.inAtomic || n.isField("apiGroup")):
		// The server omits the value, and ownership shows that it was applied. Inside an atomic value it cannot show that.
	case !n.inLive:
		c.add(n, !mayBeOmitted && !isWrittenBySet)
	case n.isContainer():
		c.visitChildren(n)
	case !areEqual(n.desired, n.live) && !n.isSameQuantity():
		c.add(n, !isWrittenBySet && len(n.owners) > 0)
	}
}

func (c *Comparison) visitChildren(n *node) {
	previousIndex, isReordered := -1, false
	for _, child := range n.listChildren() {
		c.visit(child)
		if child.isItem() && child.inManifest && child.inLive {
			previousIndex, isReordered = child.liveIndex, isReordered || child.liveIndex < previousIndex
		}
	}
	if isReordered {
		c.add(n, false)
	}
}

// visitExtra handles a node that only the live object has.
func (c *Comparison) visitExtra(n *node) {
	isOwnApply := func(e *entry) bool { return e.isApplied() && e.IsApply }
	switch {
	case n.isSurplusDuplicate, n.inAtomic && n.isItem():
		c.add(n, !n.isWrittenBySet() && len(n.owners) > 0)
	case n.inAtomic:
		// An operator may complete the list items of its own custom resource. Any other addition changes the meaning.
		isCompletion := !n.pair.isBuiltIn && !n.isWrittenBySet() && slices.ContainsFunc(n.listAncestry(), (*node).isItem)
		if !isCompletion && (!n.pair.isBuiltIn || !n.isKnownDefault()) {
			c.add(n, false)
		}
	case !n.hasOwner(isOwnApply), n.isField(addonsv1.ManagedLabel):
	case n.isContainer() && !n.isAtomic() && !n.isItem():
		c.visitChildren(n)
	default:
		c.add(n, false)
	}
}

func (n *node) isWrittenBySet() bool { return n.hasOwner(func(e *entry) bool { return e.isSet }) }

func (c *Comparison) add(n *node, isCertain bool) {
	difference := Difference{Pointer: n.buildPointer(), IsCertain: isCertain}
	if i := slices.IndexFunc(n.owners, func(o owner) bool { return !o.entry.isSet && o.entry.Name != "" }); i >= 0 && !n.isWrittenBySet() {
		difference.Manager = n.owners[i].entry.Name
	}
	for n.inAtomic {
		n = n.parent
	}
	if n.isItem() && n.isAtomic() {
		// Its key may be repeated.
		n = n.parent
	}
	difference.path = n.buildPath()
	c.Differences = append(c.Differences, difference)
}

// isSameQuantity reports whether n is a resource quantity that the server has only reformatted.
func (n *node) isSameQuantity() bool {
	if !n.pair.isBuiltIn || (!n.parent.isField("requests") && !n.parent.isField("limits")) {
		return false
	}
	desired, desiredErr := resource.ParseQuantity(fmt.Sprint(n.desired))
	current, liveErr := resource.ParseQuantity(fmt.Sprint(n.live))
	return desiredErr == nil && liveErr == nil && desired.Equal(current)
}
