package render

import (
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// preparedSource is a parsed and patched source. It does not depend on the cluster, so it is cached.
type preparedSource struct {
	// objects are the patched objects. Rendering replaces each one that has an entry in templates.
	objects   []*manifest.Object
	templates []objectTemplate
	// variableNames lists the variables that templates reference.
	variableNames []string
	// patchMatched records, by patch index, whether the patch matched an object of this source.
	patchMatched []bool
	// hash is the digest of objects. It is set only if templates is empty.
	hash string
	// copiedUsage is the size of the objects and templates that are not shared with other sets.
	copiedUsage manifest.Usage
}

// objectTemplate is an object that references declared variables.
type objectTemplate struct {
	// index is the index of object in preparedSource.objects.
	index   int
	object  *manifest.Object
	content manifest.Tree
	// isCopy is true if the source has copyTo.
	isCopy bool
}

// prepareSource loads and patches the objects of in, and finds those that need variable substitution.
func (t *Template) prepareSource(in *Input, copyTo *addonsv1.CopyTarget) (*preparedSource, error) {
	if copyTo == nil {
		usage, err := in.measure()
		if err != nil {
			return nil, err
		}
		defer in.acquireParser(usage)()
	}
	objects, err := loadObjects(in, copyTo)
	if err != nil {
		return nil, err
	}
	prepared := &preparedSource{patchMatched: make([]bool, len(t.patches))}
	if prepared.objects, err = t.patchObjects(objects, prepared.patchMatched); err != nil {
		return nil, err
	}
	for i, object := range prepared.objects {
		if template, names := t.newObjectTemplate(object, copyTo != nil); len(names) > 0 {
			template.index = i
			prepared.templates, prepared.variableNames = append(prepared.templates, template), append(prepared.variableNames, names...)
		} else if err := object.CheckSubstituted(); err != nil {
			return nil, err
		}
	}
	slices.Sort(prepared.variableNames)
	prepared.variableNames = slices.Compact(prepared.variableNames)
	if len(prepared.templates) == 0 {
		prepared.hash = hashObjects(prepared.objects)
	}
	if copyTo != nil {
		objects = nil
	}
	prepared.copiedUsage = prepared.measureCopies(sets.New(objects...))
	return prepared, nil
}

// measureCopies returns the size of the templates of p, and of its objects that are not in shared.
func (p *preparedSource) measureCopies(shared sets.Set[*manifest.Object]) (usage manifest.Usage) {
	for _, object := range p.objects {
		if !shared.Has(object) {
			usage = usage.Add(object.Usage())
		}
	}
	for _, template := range p.templates {
		usage = usage.Add(template.object.Usage())
	}
	return usage
}

// newObjectTemplate returns the template for object and the declared variables that it references.
// The template is valid only if there is at least one such variable.
func (t *Template) newObjectTemplate(object *manifest.Object, isCopy bool) (objectTemplate, []string) {
	if len(t.variables) == 0 || !object.ContainsText("${") {
		return objectTemplate{}, nil
	}
	template, names := objectTemplate{object: object, content: object.Content(), isCopy: isCopy}, map[string]bool{}
	template.collectReferences(template.content, nil, names)
	return template, t.filterDeclaredVariables(names)
}

// loadObjects returns the manifests in the input or, if copyTo is set, a copy of the input itself.
func loadObjects(in *Input, copyTo *addonsv1.CopyTarget) ([]*manifest.Object, error) {
	if copyTo == nil {
		return in.ParseObjects()
	}
	object, err := newCopiedObject(in, *copyTo)
	return []*manifest.Object{object}, err
}

// patchObjects applies all patches to objects, and sets matched[i] if patch i matches any of them.
func (t *Template) patchObjects(objects []*manifest.Object, matched []bool) ([]*manifest.Object, error) {
	patched := make([]*manifest.Object, 0, len(objects))
	addedBytes := 0
	for _, original := range objects {
		object, err := t.patchObject(original, matched)
		if err != nil {
			return nil, err
		}
		if object == nil {
			continue
		}
		if object != original {
			addedBytes += object.Size() - original.Size()
		}
		if addedBytes > MaxSubstitutedBytes {
			return nil, errors.Errorf("%s: patches add more than %d MiB", original.Origin.Source, MaxSubstitutedBytes>>20)
		}
		patched = append(patched, object)
	}
	// Clip the slice so that an append by a caller cannot write to the array that all clusters share.
	return slices.Clip(patched), nil
}

// patchObject applies the matching patches to original, and returns nil if one of them deletes it.
// As in Kustomize, a renamed object also matches its original name.
func (t *Template) patchObject(original *manifest.Object, matched []bool) (*manifest.Object, error) {
	object := original
	for i, p := range t.patches {
		if !p.target.matchesSelectors(object) || (!p.target.matchesIdentity(object, t.defaultNamespace) && !p.target.matchesIdentity(original, t.defaultNamespace)) {
			continue
		}
		matched[i] = true
		patched, err := p.applyToObject(object)
		if patched == nil {
			return nil, err
		}
		object = patched
	}
	return object, nil
}
