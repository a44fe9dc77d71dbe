package render

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// IgnoreRules is a compiled spec.ignoreDifferences.
type IgnoreRules []ignoreRule

type ignoreRule struct {
	target *patchTarget
	fields merge.IgnoreRule
}

// CompileIgnoreRules validates specs. The error lists every validation failure.
func CompileIgnoreRules(specs []addonsv1.IgnoreRule) (IgnoreRules, error) {
	var rules IgnoreRules
	var errs manifest.Errors
	for i, spec := range specs {
		path := fmt.Sprintf("spec.ignoreDifferences[%d]", i)
		target, err := compileTarget(path+".target", ptr.Deref(spec.Target, addonsv1.PatchTarget{}))
		rule := ignoreRule{target: target, fields: merge.IgnoreRule{Managers: slices.Clone(spec.Managers)}}
		errs = append(errs, err)
		for j, text := range spec.JSONPointers {
			pointer, err := merge.ParsePointer(text)
			rule.fields.Pointers, errs = append(rule.fields.Pointers, pointer), append(errs, errors.Wrapf(err, "%s.jsonPointers[%d]", path, j))
		}
		rules = append(rules, rule)
	}
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) > 0 {
		return nil, errs
	}
	return rules, nil
}

// SelectFields returns the union of the rules whose target matches object.
func (r IgnoreRules) SelectFields(object *manifest.Object, defaultNamespace string) (fields merge.IgnoreRule) {
	for _, rule := range r {
		if rule.target.matchesIdentity(object, defaultNamespace) && rule.target.matchesSelectors(object) {
			fields.Pointers, fields.Managers = append(fields.Pointers, rule.fields.Pointers...), append(fields.Managers, rule.fields.Managers...)
		}
	}
	return fields
}
