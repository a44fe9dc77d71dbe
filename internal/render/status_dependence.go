package render

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// statusPatterns describes what a set could render for a cluster if the Cluster had another status.
type statusPatterns struct {
	sources []sourcePattern
	keys    []keyPattern
}

// sourcePattern matches the sources that an entry of spec.resources could read.
type sourcePattern struct {
	name   wildcardPattern
	source *compiledSource
}

// keyPattern matches the keys that one manifest could have.
type keyPattern struct{ group, kind, namespace, name wildcardPattern }

func (p keyPattern) matches(key manifest.Key) bool {
	return p.kind.matches(key.Kind) && p.name.matches(key.Name) && p.group.matches(key.Group) &&
		(key.Namespace == "" || p.namespace.matches(key.Namespace))
}

// MayDependOnStatus reports whether the content could render the object key, recorded from the source sourceName
// (Kind/name), if the Cluster had another status, UID or creation time. A move or a restore changes those, so the
// absence of such an object from r does not prove that it is stale. key has its effective namespace.
func (r Result) MayDependOnStatus(sourceName string, key manifest.Key) bool {
	return slices.ContainsFunc(r.statusPatterns.keys, func(p keyPattern) bool { return p.matches(key) }) ||
		slices.ContainsFunc(r.statusPatterns.sources, func(p sourcePattern) bool {
			return p.name.matches(sourceName) && !r.hasRenderedSource(sourceName, p.source)
		})
}

// hasRenderedSource reports whether r has the objects that s would yield from the source sourceName.
func (r Result) hasRenderedSource(sourceName string, s *compiledSource) bool {
	return slices.ContainsFunc(r.Sources, func(rendered Source) bool {
		return rendered.Err == nil && rendered.Ref.String() == sourceName && ptr.Equal(rendered.Spec.CopyTo, s.spec.CopyTo)
	})
}

// referencesStatus reports whether text references a variable whose value depends on the Cluster's status.
func (t *Template) referencesStatus(text string) bool {
	return slices.ContainsFunc(manifest.ListReferences(text), t.isStatusVariable)
}

func (t *Template) isStatusVariable(name string) bool {
	v := t.findVariable(name)
	return v != nil && v.readsStatus
}

// recordSourcePattern adds the pattern of s if another status could change its name, or make its condition true.
func (r *renderer) recordSourcePattern(s *compiledSource, isSkipped bool) {
	if (isSkipped && s.when.readsStatus) || (!isSkipped && r.template.referencesStatus(s.spec.Name)) {
		r.statusPatterns.sources = append(r.statusPatterns.sources, sourcePattern{name: r.expandPattern(s.ref().String()), source: s})
	}
}

// recordKeyPatterns adds a pattern for each object of prepared whose identity depends on the Cluster's status.
func (r *renderer) recordKeyPatterns(prepared *preparedSource) {
	if !slices.ContainsFunc(prepared.variableNames, r.template.isStatusVariable) {
		return
	}
	for _, template := range prepared.templates {
		key, apiVersion := template.object.Key, template.object.GroupVersionKind().GroupVersion().String()
		pattern := keyPattern{
			group: getGroupPattern(r.expandPattern(apiVersion)), kind: r.expandPattern(key.Kind), name: r.expandPattern(key.Name),
			namespace: cmp.Or(r.expandPattern(key.Namespace), wildcardPattern(r.template.defaultNamespace), metav1.NamespaceDefault),
		}
		if (pattern.group + pattern.kind + pattern.namespace + pattern.name).hasWildcard() {
			r.statusPatterns.keys = append(r.statusPatterns.keys, pattern)
		}
	}
}

func getGroupPattern(apiVersion wildcardPattern) wildcardPattern {
	if group, _, found := strings.Cut(string(apiVersion), "/"); found {
		return wildcardPattern(group)
	}
	if apiVersion.hasWildcard() {
		return wildcard
	}
	return ""
}

// expandPattern substitutes the variables in text. One that depends on status, or has no value, becomes a wildcard.
func (r *renderer) expandPattern(text string) wildcardPattern {
	return wildcardPattern(manifest.ExpandReferences(text, func(name string) (string, bool) {
		if value, resolved := r.values[name]; resolved && !r.template.isStatusVariable(name) {
			return value.text, true
		}
		return wildcard, r.template.findVariable(name) != nil
	}))
}
