package merge

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Candidate is a field that the manifest lacks, and whose removal may make a merged object valid.
type Candidate struct{ node *node }

// fieldStepPattern matches one step of a path in a validation error, such as spec.volumes[0].name.
var fieldStepPattern = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)

// ListCandidates returns the candidates for a validation error at fieldPath, the nearest first. The live object of p
// must be the merged object that the server rejected.
func (p *Pair) ListCandidates(fieldPath string) (candidates []Candidate) {
	n := p.newRoot()
	for _, match := range fieldStepPattern.FindAllStringSubmatch(fieldPath, -1) {
		child := n.findLiveChild(match[1] + match[2])
		if child == nil {
			break
		}
		n = child
	}
	var previous *node
	for ; n != nil; previous, n = n, n.parent {
		if !n.inManifest && n.isRemovable() {
			candidates = append(candidates, Candidate{n})
		}
		if n.inManifest {
			candidates = append(candidates, slices.DeleteFunc(Candidate{n}.ListChildren(), func(c Candidate) bool {
				return previous != nil && c.node.token == previous.token && c.node.liveIndex == previous.liveIndex
			})...)
		}
	}
	return candidates
}

func (n *node) findLiveChild(step string) *node {
	if !n.isContainer() {
		return nil
	}
	for _, child := range n.listChildren() {
		if child.inLive && (child.isField(step) || (child.isItem() && strconv.Itoa(child.liveIndex) == step)) {
			return child
		}
	}
	return nil
}

// isRemovable excludes status, and all metadata but single labels and annotations.
func (n *node) isRemovable() bool {
	ancestry := n.listAncestry()
	if ancestry[0].isField("metadata") {
		return len(ancestry) == 3 && (ancestry[1].isField("labels") || ancestry[1].isField("annotations")) && !n.isIgnored
	}
	return !ancestry[0].isField("status") && !n.isIgnored && !n.isListKey()
}

// ListChildren returns the candidates directly inside c. It omits scalar defaults, which the server would restore.
func (c Candidate) ListChildren() (children []Candidate) {
	if !c.node.isContainer() || c.node.isAtomic() {
		return nil
	}
	for _, child := range c.node.listChildren() {
		if !child.inManifest && child.isRemovable() && (len(child.owners) > 0 || child.isContainer()) {
			children = append(children, Candidate{child})
		}
	}
	return children
}

// Remove returns a copy of the merged object without c.
func (c Candidate) Remove() manifest.Tree { return c.node.pair.removeFromLive(c.node) }
