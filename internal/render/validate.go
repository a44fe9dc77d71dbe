package render

import (
	"slices"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Validate returns the errors that do not depend on the cluster, with the same messages as Render.
func (t *Template) Validate(reader Reader) []error {
	r := t.newRenderer(Target{}, reader)
	var result Result
	var unconditional, conditional []*compiledSource
	for i := range t.sources {
		switch s := &t.sources[i]; {
		case !t.isShared(s.ref()):
			r.unmatchedPatches = nil
		case s.when != nil:
			conditional = append(conditional, s)
		default:
			unconditional = append(unconditional, s)
		}
	}
	if err := r.admitSources(unconditional...); err != nil {
		return []error{err}
	}
	for _, s := range unconditional {
		result.addSource(r.loadStaticObjects(s))
	}
	var errs []error
	var objects []*manifest.Object
	for _, s := range result.Sources {
		errs, objects = append(errs, s.Err), append(objects, s.Objects...)
	}
	for _, v := range t.variables {
		if v.key != "" && t.isShared(v.input) {
			errs = append(errs, r.resolveVariables([]string{v.name}))
		}
	}
	_, conflicts := manifest.Deduplicate(objects, func(o *manifest.Object) manifest.Key { return PredictKey(o, t.defaultNamespace) })
	for _, conflict := range conflicts {
		errs = append(errs, conflict)
	}
	errs = slices.Concat(errs, r.checkUnmatchedPatches(conditional), result.checkObjectCount())
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// loadStaticObjects returns s with only the objects that reference no variables.
func (r *renderer) loadStaticObjects(s *compiledSource) Source {
	ref, prepared, err := r.loadSource(s)
	static := Source{Ref: ref, Spec: s.spec, Err: err}
	if err == nil {
		static.Objects = slices.Clone(prepared.objects)
		for _, template := range slices.Backward(prepared.templates) {
			static.Objects = slices.Delete(static.Objects, template.index, template.index+1)
		}
	}
	return static
}
