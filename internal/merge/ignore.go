package merge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// IgnoreRule selects the fields of one object that are left to others once it exists.
type IgnoreRule struct {
	Pointers []Pointer
	Managers []string
}

// Pointer is a parsed JSON pointer.
type Pointer []string

var (
	pointerPattern   = regexp.MustCompile(`^(?:/(?:[^~/]|~[01])+)+$`)
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// ParsePointer parses an RFC 6901 pointer. It rejects an empty token, and a field that identifies the object.
func ParsePointer(text string) (Pointer, error) {
	if !pointerPattern.MatchString(text) {
		return nil, errors.Errorf("%.100q is not a JSON pointer such as /spec/replicas; inside a name, write / as ~1 and ~ as ~0", text)
	}
	if slices.Contains([]string{"/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"}, text) {
		return nil, errors.Errorf("%s identifies the object, so it cannot be ignored", text)
	}
	pointer := strings.Split(text, "/")[1:]
	for i, token := range pointer {
		pointer[i] = pointerUnescaper.Replace(token)
	}
	return pointer, nil
}

// The field managers of controllers that are known to edit webhook configurations.
const (
	// istioManager sets failurePolicy to Fail once its webhook responds.
	istioManager = "pilot-discovery"
	// aksManager adds expressions with aksSelectorKeys to every namespaceSelector.
	aksManager = "admissionsenforcer"
)

var aksSelectorKeys = []string{"control-plane", "kubernetes.azure.com/managedby"}

// applyIgnoreRules sets n.isIgnored and n.pointers. The other fields of n must be set.
func (n *node) applyIgnoreRules() {
	n.isIgnored = n.parent.isIgnored || n.isLeftToManager()
	for _, pointer := range n.parent.pointers {
		switch {
		case pointer[0] != n.token:
		case len(pointer) == 1:
			n.isIgnored = true
		default:
			n.pointers = append(n.pointers, pointer[1:])
		}
	}
	if len(n.pointers) == 0 || n.isIgnored {
		return
	}
	if _, isMap := n.desired.(manifest.Tree); isMap && !n.inLive && !n.isItem() {
		// Removing the only key of a map removes the map, and that key may be an ignored one.
		n.live, n.inLive = manifest.Tree{}, true
	}
	if n.isDisplacedItem() {
		n.pointers = nil
	}
}

// isDisplacedItem reports whether n pairs two items that have only their index in common, after an insertion.
func (n *node) isDisplacedItem() bool {
	if !n.inAtomic || !n.isItem() || len(asList(n.parent.desired)) == len(asList(n.parent.live)) {
		return false
	}
	for name, value := range asTree(n.desired) {
		if !areEqual(value, asTree(n.live)[name]) && !slices.ContainsFunc(n.pointers, func(pointer Pointer) bool { return pointer[0] == name }) {
			return true
		}
	}
	return false
}

func (n *node) isLeftToManager() bool {
	policy := &n.pair.policy
	if (n.isField("replicas") || n.isField("caBundle")) && slices.Contains(policy.externalPaths, n.buildPath().String()) {
		return true
	}
	if n.inAtomic || !n.isAtomic() || n.isListKey() {
		return false
	}
	isListed := func(e *entry) bool { return slices.Contains(policy.Ignore.Managers, e.Name) }
	isExtended, onlyByAKS := n.checkSelectorExtension()
	return n.hasOwner(isListed) || n.isWebhookFieldOf("failurePolicy", istioManager) || (isExtended && onlyByAKS)
}

func (n *node) isWebhookFieldOf(name, manager string) bool {
	return n.isField(name) && manifest.IsAdmission(n.pair.object.Key.GroupKind()) && n.hasOwner(func(e *entry) bool { return e.Name == manager })
}

// checkSelectorExtension reports whether n is a selector of aksManager that has all the manifest's requirements.
// If onlyByAKS is false, another requirement may be one that the manifest has dropped, so a write must replace it.
func (n *node) checkSelectorExtension() (isExtended, onlyByAKS bool) {
	if !n.isWebhookFieldOf("namespaceSelector", aksManager) {
		return false, false
	}
	desired, current := asTree(n.desired), asTree(n.live)
	for key, label := range asTree(desired["matchLabels"]) {
		if !areEqual(asTree(current["matchLabels"])[key], label) {
			return false, false
		}
	}
	added := slices.Clone(asList(current["matchExpressions"]))
	for _, expression := range asList(desired["matchExpressions"]) {
		i := slices.IndexFunc(added, func(other any) bool { return areEqual(expression, other) })
		if i < 0 {
			return false, false
		}
		added = slices.Delete(added, i, i+1)
	}
	hasOtherKey := func(expression any) bool {
		key, _ := asTree(expression)["key"].(string)
		return !slices.Contains(aksSelectorKeys, key)
	}
	return true, len(asTree(desired["matchLabels"])) == len(asTree(current["matchLabels"])) && !slices.ContainsFunc(added, hasOtherKey)
}

// BuildApplied returns the manifest to apply, in which the ignored fields have their live values or are omitted.
func (p *Pair) BuildApplied() *manifest.Object {
	content, _ := p.newRoot().buildApplied()
	return p.object.WithContent(asTree(content))
}

func (n *node) buildApplied() (any, bool) {
	switch {
	case n.isIgnored:
		return n.extractApplied()
	case !n.isContainer() || (!n.inManifest && len(n.pointers) == 0):
		return n.desired, n.inManifest
	case !n.inManifest && !n.inAtomic && n.isAtomic() && !n.isOwnedByManager():
		// Applying a part of another manager's atomic value would remove the rest.
		return nil, false
	}
	content := n.rebuild((*node).buildApplied)
	return content, n.inManifest || !isEmptyContainer(content)
}

func (n *node) isOwnedByManager() bool {
	return n.hasOwner(func(e *entry) bool { return e.Name == n.pair.policy.Manager })
}

// extractApplied returns the part of the live value that an apply would remove if it were omitted.
func (n *node) extractApplied() (any, bool) {
	switch {
	case n.inAtomic, n.isListKey():
		return n.live, n.inLive
	case !n.inLive || !n.isOwnedByManager():
		return nil, false
	case n.isAtomic() || !n.isContainer():
		return n.live, true
	}
	return n.rebuild((*node).extractApplied), true
}
