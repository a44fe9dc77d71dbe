package differential_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
)

// stepCount is the number of times that a round changes the set's content. A history has at most one edit per step.
const stepCount = 4

// edit is a change that was made. The zero value is no change.
type edit struct{ typeName, detail string }

// failure is a violated expectation. category groups failures in the summary.
type failure struct{ category, detail string }

// history is what happens to one object in a round.
type history struct {
	// name is unique, and is part of the object's name.
	name, origin string
	installer    installer
	// random belongs to this history alone, so that concurrency does not affect what is generated.
	random *rand.Rand
	// customType is nil unless the object is a custom resource.
	customType *customType
	// contents has the manifest that is installed and adopted, and then the one of each step. It is nil once dropped.
	contents [stepCount + 1]*object
	// The hand edit of a step precedes its content edit.
	edits, handEdits [stepCount + 1]edit
	// foreignFields were added by hand, and must be preserved.
	foreignFields tree
	failure       *failure
}

func (h *history) generateContents(s subject) {
	original := s.manifest.DeepCopy()
	original.SetName(h.name)
	Expect(freshServer.validateObject(original)).To(Succeed(), s.origin)
	h.origin, h.installer, h.contents[0] = s.origin, pickItem(h.random, installers), original

	// Edits before the installation vary the first content, and leave fields for later edits to add.
	types := filter(listEditTypes(), func(t editType) bool { return t.name != changeAPIVersion })
	for range h.random.IntN(3) {
		if next, _ := h.generateEdit(h.contents[0], original, types); h.installer.canInstall(omitNulls(next)) {
			h.contents[0] = omitNulls(next)
		}
	}

	editSteps, versionStep := h.random.Perm(stepCount)[:1+h.random.IntN(stepCount)], 0
	if t := h.customType; t != nil && t.removeStep > 0 {
		versionStep = t.addStep + h.random.IntN(t.removeStep-t.addStep+1)
	} else {
		types = listEditTypes()
	}
	for step := 1; step <= stepCount; step++ {
		previous := h.contents[step-1]
		switch {
		case step == versionStep:
			h.contents[step], h.edits[step] = h.generateEdit(previous, original, []editType{{changeAPIVersion, editor.changeAPIVersion}})
			Expect(h.edits[step]).NotTo(BeZero())
		case previous == nil || !slices.Contains(editSteps, step-1):
			h.contents[step] = previous
		case versionStep == 0 && h.random.IntN(25) == 0:
			h.edits[step] = edit{typeName: dropObject}
		default:
			h.contents[step], h.edits[step] = h.generateEdit(previous, original, types)
		}
	}
}

// generateEdit returns the result of a random valid edit, or previous if it finds none.
func (h *history) generateEdit(previous, original *object, types []editType) (*object, edit) {
	types = slices.Clone(types)
	h.random.Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
	// These types apply to few manifests, so they would be too rare with a uniform choice.
	if h.random.IntN(3) == 0 {
		isRare := func(t editType) bool {
			return slices.Contains([]string{removeDuplicate, "switch strategy", "switch Service type", "switch disruption budget"}, t.name) ||
				(t.name == changeAPIVersion && h.customType == nil)
		}
		types = append(filter(types, isRare), types...)
	}
	for _, t := range types {
		next := previous.DeepCopy()
		detail := t.apply(editor{h.random, next, original})
		if detail != "" && !reflect.DeepEqual(next, previous) && freshServer.validateObject(omitNulls(next)) == nil {
			return next, edit{t.name, detail}
		}
	}
	return previous, edit{}
}

// isActive reports whether the history is still played. One that has failed is removed from the set, so that it does
// not block the others.
func (h *history) isActive() bool {
	return h.failure == nil && (h.customType == nil || h.customType.history.isActive())
}

func (h *history) recordFailure(category, detail string) {
	if h.failure == nil {
		h.failure = &failure{category, detail}
	}
}

func (h *history) isDropped() bool { return h.contents[stepCount] == nil }

// listManifests returns the contents up to the step in which the object is dropped.
func (h *history) listManifests() []*object {
	return filter(h.contents[:], func(manifest *object) bool { return manifest != nil })
}

func (h *history) getLastManifest() *object {
	manifests := h.listManifests()
	return manifests[len(manifests)-1]
}

func (h *history) String() string {
	lines := []string{fmt.Sprintf("%s %s (%s), installed by %s", h.contents[0].GetKind(), h.name, h.origin, h.installer)}
	if hasDuplicates(h.contents[0]) {
		lines[0] += " with duplicates"
	}
	for step := 1; step <= stepCount; step++ {
		for _, e := range []edit{h.handEdits[step], h.edits[step]} {
			if e.typeName != "" {
				lines = append(lines, fmt.Sprintf("step %d: %s: %s", step, e.typeName, e.detail))
			}
		}
	}
	return strings.Join(lines, "\n")
}
