package render

import (
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// patchTarget selects objects. A nil pattern matches anything.
type patchTarget struct {
	group, version, kind, name, namespace *regexp.Regexp
	labels, annotations                   labels.Selector
	// defaultNamespaceOnly is true for a patch that identifies its object without a namespace.
	defaultNamespaceOnly bool
	description          string
}

func compileTarget(path string, spec addonsv1.PatchTarget) (*patchTarget, error) {
	target := &patchTarget{}
	var parts []string
	for _, field := range []struct {
		name, text string
		pattern    **regexp.Regexp
		selector   *labels.Selector
	}{
		{name: "group", text: spec.Group, pattern: &target.group},
		{name: "version", text: spec.Version, pattern: &target.version},
		{name: "kind", text: spec.Kind, pattern: &target.kind},
		{name: "namespace", text: spec.Namespace, pattern: &target.namespace},
		{name: "name", text: spec.Name, pattern: &target.name},
		{name: "labelSelector", text: spec.LabelSelector, selector: &target.labels},
		{name: "annotationSelector", text: spec.AnnotationSelector, selector: &target.annotations},
	} {
		var err error
		if field.selector != nil {
			*field.selector, err = labels.Parse(field.text)
		} else if field.text != "" {
			*field.pattern, err = compileAnchoredPattern(field.text)
		}
		if err != nil {
			return nil, errors.Errorf("%s.%s: %.300s", path, field.name, err)
		}
		if field.text != "" {
			parts = append(parts, field.name+": "+field.text)
		}
	}
	target.description = "{" + strings.Join(parts, ", ") + "}"
	return target, nil
}

// compileAnchoredPattern compiles pattern to match a whole string. Variable references match literally, so that a target
// can select an object by its name before substitution.
func compileAnchoredPattern(pattern string) (*regexp.Regexp, error) {
	pattern = manifest.ExpandReferences(pattern, func(name string) (string, bool) { return regexp.QuoteMeta("${" + name + "}"), true })
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + pattern + ")$")
}

// newExactTarget returns a target that matches only the type, name and namespace of object.
func newExactTarget(object *manifest.Object) *patchTarget {
	compileLiteral := func(text string) *regexp.Regexp { return regexp.MustCompile("^" + regexp.QuoteMeta(text) + "$") }
	target := &patchTarget{
		group: compileLiteral(object.Key.Group), version: compileLiteral(object.Version), kind: compileLiteral(object.Key.Kind), name: compileLiteral(object.Key.Name),
		labels: labels.Everything(), annotations: labels.Everything(),
		defaultNamespaceOnly: object.Key.Namespace == "",
		description:          object.GroupVersionKind().GroupVersion().String() + " " + object.Key.String(),
	}
	if !target.defaultNamespaceOnly {
		target.namespace = compileLiteral(object.Key.Namespace)
	}
	return target
}

func (p *patchTarget) matchesSelectors(o *manifest.Object) bool {
	return p.labels.Matches(labels.Set(o.Labels)) && p.annotations.Matches(labels.Set(o.Annotations))
}

// matchesIdentity reports whether the type, name and effective namespace of o match p.
func (p *patchTarget) matchesIdentity(o *manifest.Object, defaultNamespace string) bool {
	matches := func(pattern *regexp.Regexp, text string) bool { return pattern == nil || pattern.MatchString(text) }
	if !matches(p.kind, o.Key.Kind) || !matches(p.name, o.Key.Name) || !matches(p.group, o.Key.Group) || !matches(p.version, o.Version) {
		return false
	}
	if namespaced, known := lookupBuiltInScope(o); known && !namespaced {
		return p.namespace == nil || (o.Key.Namespace != "" && p.namespace.MatchString(o.Key.Namespace))
	}
	namespace := o.Key.WithDefaultNamespace(true, defaultNamespace).Namespace
	return matches(p.namespace, namespace) && (!p.defaultNamespaceOnly || namespace == manifest.Key{}.WithDefaultNamespace(true, defaultNamespace).Namespace)
}
