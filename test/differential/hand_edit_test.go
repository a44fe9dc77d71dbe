package differential_test

import (
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// handEditor changes a live object behind the set. Its methods describe the change, or return "" if they are not
// applicable or the server rejects the change.
type handEditor struct {
	*history
	manifest, live  *object
	setFieldManager string
}

type handEditType struct {
	name  string
	apply func(handEditor) string
}

const addForeignField = "add foreign field by hand"

var handEditTypes = []handEditType{
	{"change value by hand", handEditor.changeValue},
	{"remove value by hand", handEditor.removeValue},
	{"apply value as another manager", handEditor.applyAsOtherManager},
	{"apply value as the set's manager", handEditor.applyAsSetManager},
	{"switch union by hand", handEditor.switchUnion},
	{addForeignField, handEditor.addForeignField},
}

// editByHand makes a random hand edit before step. It returns the state that the set must restore, or nil if none.
func (h *history) editByHand(step int, setFieldManager string) *object {
	manifest := omitNulls(h.contents[step-1])
	before := historyServer.getObject(manifest)
	if before == nil {
		h.recordFailure("missing", "the set is applied, and the object does not exist")
		return nil
	}
	for _, i := range h.random.Perm(len(handEditTypes)) {
		t := handEditTypes[i]
		if detail := t.apply(handEditor{h, manifest.DeepCopy(), before.DeepCopy(), setFieldManager}); detail != "" {
			h.handEdits[step] = edit{t.name, detail}
			mergeTree(before.Object, h.foreignFields)
			return before
		}
	}
	return nil
}

// identityKeys are merge keys and discriminators. A list item with another merge key is a foreign item, and not drift.
var identityKeys = []string{"name", "port", "containerPort", "protocol", "mountPath", "topologyKey", "whenUnsatisfiable", "type"}

// pickValue returns the nodes of a random scalar that is equal in the manifest and the live object.
func (e handEditor) pickValue(predicate func(node) bool) (manifestNode, liveNode node, found bool) {
	candidates := filter(listMutableNodes(e.manifest), func(n node) bool {
		isSetItem := n.isListItem && strings.HasPrefix(n.parentKey(), "set")
		return isScalar(n.value) && !isSetItem && !slices.Contains(identityKeys, n.key()) && predicate(n)
	})
	if len(candidates) == 0 {
		return node{}, node{}, false
	}
	manifestNode = pickItem(e.random, candidates)
	liveNode, found = findNode(e.live.Object, manifestNode.path())
	return manifestNode, liveNode, found && liveNode.value == manifestNode.value
}

func (e handEditor) updateLive(detail string) string {
	if _, err := historyServer.getResource(e.live).Update(ctx, e.live, metav1.UpdateOptions{FieldManager: "kubectl-edit"}); err != nil {
		return ""
	}
	return detail
}

func (e handEditor) changeValue() string {
	_, n, found := e.pickValue(func(node) bool { return true })
	if !found {
		return ""
	}
	return e.updateLive(n.path() + " " + setNode(n, alterScalar(n.value)))
}

func (e handEditor) removeValue() string {
	_, n, found := e.pickValue(func(node) bool { return true })
	if !found {
		return ""
	}
	n.remove()
	return e.updateLive(n.path())
}

// applyAsOtherManager applies one value. The manager would rightly keep any list item, or map entry that is itself a
// map, on the path to the value, so such paths are excluded.
func (e handEditor) applyAsOtherManager() string {
	n, _, found := e.pickValue(func(n node) bool {
		return !slices.ContainsFunc(n.keys, func(key string) bool {
			_, err := strconv.Atoi(key)
			return err == nil || key == "nested" || strings.HasPrefix(key, "objectMap")
		})
	})
	if !found {
		return ""
	}
	value := alterScalar(n.value)
	partial := &object{Object: nestValue(value, n.keys...)}
	partial.SetGroupVersionKind(e.manifest.GroupVersionKind())
	partial.SetNamespace(e.manifest.GetNamespace())
	partial.SetName(e.manifest.GetName())
	if historyServer.applyObject(partial, "administrator") != nil {
		return ""
	}
	return n.path() + " to " + formatJSON(value)
}

// applyAsSetManager changes a value and no ownership, as a restore of etcd or a delayed write does.
func (e handEditor) applyAsSetManager() string {
	n, _, found := e.pickValue(func(node) bool { return true })
	if !found {
		return ""
	}
	detail := n.path() + " " + setNode(n, alterScalar(n.value))
	mergeTree(e.manifest.Object, nestValue(e.live.GetLabels()[addonsv1.ManagedLabel], "metadata", "labels", addonsv1.ManagedLabel))
	if historyServer.applyObject(e.manifest, e.setFieldManager) != nil {
		return ""
	}
	return detail
}

// switchUnion switches only a union in which the manifest makes a choice, since the set does not own any other. It
// skips custom resources, where nothing permits the set to remove the foreign member, and manifests with duplicates,
// whose list indexes may differ from those of the live object.
func (e handEditor) switchUnion() string {
	if isCustomResource(e.manifest) || hasDuplicates(e.manifest) {
		return ""
	}
	for _, i := range e.random.Perm(len(unions)) {
		u := unions[i]
		// A foreign externalName is valid with every Service type, so it would rightly stay.
		u.alternatives = filter(u.alternatives, func(alternative tree) bool { return alternative["externalName"] == nil })
		candidates := filter(listMutableNodes(e.manifest), func(n node) bool {
			return u.matches(e.manifest.GetKind(), n) && u.getChoice(asTree(n.value)) != ""
		})
		if len(candidates) == 0 {
			continue
		}
		if n, found := findNode(e.live.Object, pickItem(e.random, candidates).path()); found {
			return e.updateLive(n.path() + " " + u.switchAlternative(e.random, asTree(n.value)))
		}
	}
	return ""
}

func (e handEditor) addForeignField() string {
	paths := []string{"metadata.labels", "metadata.annotations"}
	switch kind := e.manifest.GetKind(); {
	case kind == "ConfigMap" || kind == "Secret":
		paths = append(paths, "data")
	case kind == customKind:
		paths = append(paths, "spec.settings")
	case getPodSpec(e.manifest) != nil:
		paths = append(paths, "spec.template.metadata.annotations")
	}
	path := pickItem(e.random, paths) + ".foreign"
	patch := nestValue(base64Value, strings.Split(path, ".")...)
	Expect(historyServer.patchObject(e.manifest, patch, "foreign-controller")).To(Succeed())
	mergeTree(e.foreignFields, patch)
	return path
}
