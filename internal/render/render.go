package render

import (
	"slices"

	"github.com/pkg/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Target is the cluster to render for.
type Target struct {
	Cluster *clusterv1.Cluster
	// KubernetesVersion is empty while it is not known.
	KubernetesVersion string
}

// renderer is the state of one call of Render or Validate.
type renderer struct {
	template *Template
	reader   Reader
	bindings celBindings

	inputs           map[Ref]readResult
	values           map[string]variableValue
	variableErrs     map[string]error
	substitutedBytes int
	usage            manifest.Usage
	salt             string
	statusPatterns   statusPatterns
	// unmatchedPatches has the indexes of the patches that have not matched an object yet.
	unmatchedPatches []int
}

type readResult struct {
	input *Input
	err   error
}

func (t *Template) newRenderer(target Target, reader Reader) *renderer {
	r := &renderer{
		template: t, reader: reader, bindings: celBindings{target: target, variables: map[string]any{}},
		inputs: map[Ref]readResult{}, values: map[string]variableValue{}, variableErrs: map[string]error{},
	}
	for i := range t.patches {
		r.unmatchedPatches = append(r.unmatchedPatches, i)
	}
	return r
}

// Render returns the objects for one cluster.
func (t *Template) Render(target Target, reader Reader) Result {
	r := t.newRenderer(target, reader)
	var result Result
	conditions := r.evaluateConditions()
	limitErr := r.admitSources(conditions.applicable...)
	for i := range t.sources {
		s := &t.sources[i]
		ref, _ := r.expandRefName(s.ref())
		applies := slices.Contains(conditions.applicable, s)
		switch {
		case conditions.errs[s] != nil:
			result.addSource(Source{Ref: ref, Spec: s.spec, Err: errors.Wrap(conditions.errs[s], ref.String())})
			r.unmatchedPatches = nil
		case applies && limitErr != nil:
			result.addSource(Source{Ref: ref, Spec: s.spec, ReadsClusterInput: !t.isShared(s.ref())})
		case applies:
			result.addSource(r.renderSource(s))
		default:
			result.Skipped = append(result.Skipped, Source{Ref: ref, Spec: s.spec})
		}
		r.recordSourcePattern(s, !applies)
	}
	if limitErr != nil {
		result.failAllSources([]error{limitErr})
	} else {
		result.failAllSources(append(r.checkUnmatchedPatches(conditions.skipped), result.checkObjectCount()...))
	}
	result.Salt, result.statusPatterns = r.salt, r.statusPatterns
	return result
}

// conditionResults partitions the sources by the result of their conditions.
type conditionResults struct {
	applicable, skipped []*compiledSource
	errs                map[*compiledSource]error
}

func (r *renderer) evaluateConditions() conditionResults {
	results := conditionResults{errs: map[*compiledSource]error{}}
	for i := range r.template.sources {
		s := &r.template.sources[i]
		switch applies, err := s.when.evaluateCondition(&r.bindings); {
		case err != nil:
			results.errs[s] = err
		case applies:
			results.applicable = append(results.applicable, s)
		default:
			results.skipped = append(results.skipped, s)
		}
	}
	return results
}

// readInput calls the Reader at most once for each ref, so that one Result never mixes two versions of an input.
func (r *renderer) readInput(ref Ref) (*Input, error) {
	result, ok := r.inputs[ref]
	if !ok {
		result.input, result.err = r.reader(ref)
		r.inputs[ref] = result
		if result.err == nil {
			r.salt += string(result.input.Salt)
		}
	}
	return result.input, result.err
}

func (r *renderer) readSource(s *compiledSource) (Ref, *Input, error) {
	ref, err := r.expandRefName(s.ref())
	if err != nil {
		return ref, nil, err
	}
	in, err := r.readInput(ref)
	return ref, in, err
}

// loadSource reads and patches s, and removes the patches that match it from r.unmatchedPatches. On error it removes
// all patches, because s might have contained the target of any of them.
func (r *renderer) loadSource(s *compiledSource) (ref Ref, prepared *preparedSource, err error) {
	defer func() {
		r.unmatchedPatches = slices.DeleteFunc(r.unmatchedPatches, func(i int) bool { return err != nil || prepared.patchMatched[i] })
	}()
	ref, in, err := r.readSource(s)
	if err != nil {
		return ref, nil, err
	}
	prepared, err = r.template.cache.getOrPrepare(in, s, r.template.prepareSource)
	return ref, prepared, err
}

func (r *renderer) renderSource(s *compiledSource) Source {
	ref, prepared, err := r.loadSource(s)
	rendered := Source{Ref: ref, Spec: s.spec, Err: err, ReadsClusterInput: !r.template.isShared(s.ref())}
	switch {
	case err != nil:
	case len(prepared.templates) == 0:
		rendered.Objects, rendered.Hash = prepared.objects, prepared.hash
	default:
		rendered.ReadsClusterInput = rendered.ReadsClusterInput || slices.ContainsFunc(prepared.variableNames, r.template.readsClusterInput)
		rendered.Objects, rendered.Err = r.substituteObjects(prepared)
		r.recordKeyPatterns(prepared)
		if rendered.Err == nil {
			rendered.Hash = hashObjects(rendered.Objects)
		}
	}
	return rendered
}

// substituteObjects returns the objects of prepared with their variables substituted.
func (r *renderer) substituteObjects(prepared *preparedSource) ([]*manifest.Object, error) {
	if err := r.resolveVariables(prepared.variableNames); err != nil {
		return nil, err
	}
	objects := slices.Clone(prepared.objects)
	for i := range prepared.templates {
		s := substitution{template: &prepared.templates[i], values: r.values, substitutedBytes: &r.substitutedBytes}
		object, err := s.buildObject()
		if err != nil {
			return nil, err
		}
		objects[s.template.index] = object
	}
	return objects, nil
}

// checkUnmatchedPatches returns an error for each patch that matches no object in any source. A patch may target a
// source that applies only to other clusters, so the skipped sources are loaded while any patch remains unmatched.
func (r *renderer) checkUnmatchedPatches(skipped []*compiledSource) []error {
	for _, s := range skipped {
		if len(r.unmatchedPatches) == 0 || r.admitSources(s) != nil {
			return nil // A source that is too large to load may contain the target of any patch.
		}
		_, _, _ = r.loadSource(s)
	}
	var errs []error
	for _, i := range r.unmatchedPatches {
		errs = append(errs, r.template.patches[i].newUnmatchedError())
	}
	return errs
}
