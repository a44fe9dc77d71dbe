package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// UnservedObject is a desired object whose kind or version the cluster does not serve.
type UnservedObject struct {
	Object *manifest.Object
	Err    *changeset.ApplyError
}

// resourceResolver maps objects to resources, by discovery or by the CRDs that the same plan applies.
type resourceResolver struct {
	discovery *live.Discovery
	crds      map[schema.GroupKind]*manifest.CRDInfo
	// aggregatedGroups lists the API groups of the APIServices that the plan applies.
	aggregatedGroups []string
}

func (p *planner) newResourceResolver() resourceResolver {
	r := resourceResolver{discovery: p.cluster.Discovery(), crds: map[schema.GroupKind]*manifest.CRDInfo{}}
	for _, source := range p.sources {
		for _, object := range source.rendered.Objects {
			if _, served := r.discovery.FindResource(object.Key.GroupKind(), object.Version); !served || source.appliedOnce || manifest.IsSkippedHook(object.Annotations) {
				continue
			}
			if crd := object.CRD; crd != nil {
				r.crds[schema.GroupKind{Group: crd.Group, Kind: crd.Kind}] = crd
			}
			if manifest.IsAPIService(object.Key.GroupKind()) {
				_, group, _ := strings.Cut(object.Key.Name, ".")
				r.aggregatedGroups = append(r.aggregatedGroups, group)
			}
		}
	}
	return r
}

func (r resourceResolver) findResource(object *manifest.Object) (live.Resource, bool) {
	if resource, served := r.discovery.FindResource(object.Key.GroupKind(), object.Version); served {
		return resource, true
	}
	crd := r.crds[object.Key.GroupKind()]
	if crd == nil || !slices.Contains(crd.Versions, object.Version) {
		return live.Resource{}, false
	}
	return live.Resource{Group: crd.Group, Version: object.Version, Kind: crd.Kind, Plural: crd.Plural, Namespaced: crd.Namespaced}, true
}

func (r resourceResolver) newUnservedError(object *manifest.Object, serverVersion string) *changeset.ApplyError {
	kind := object.Key.GroupKind()
	if r.discovery.IsGroupUnavailable(kind.Group) || slices.Contains(r.aggregatedGroups, kind.Group) {
		return &changeset.ApplyError{Class: changeset.Waiting, Message: "the object is waiting for the APIService of " + kind.Group + " to become available"}
	}
	var servedVersions []string
	for _, resource := range r.discovery.FindByKindName(kind.Kind) {
		if resource.Group == kind.Group || (manifest.IsBuiltIn(kind) && manifest.IsBuiltIn(resource.GroupKind())) {
			servedVersions = append(servedVersions, resource.APIVersion())
		}
	}
	hint := "no CRD defines that kind"
	switch {
	case len(servedVersions) > 0:
		hint = "it serves " + strings.Join(servedVersions, " and ") + " instead"
	case r.crds[kind] != nil:
		hint = "its CRD serves " + strings.Join(r.crds[kind].Versions, " and ") + " instead"
	case manifest.IsBuiltIn(kind):
		hint = "it serves no other version of that kind"
	}
	return &changeset.ApplyError{Class: changeset.SchemaMismatch, Message: fmt.Sprintf("Kubernetes %s does not serve %s in %s; %s",
		serverVersion, kind.Kind, object.GroupVersionKind().GroupVersion(), hint)}
}

// resolveObjects fills p.objects with one desired object for each key. Of identical copies the first is used, but a
// Reconcile source takes precedence over an ApplyOnce source.
func (p *planner) resolveObjects() {
	resolver := p.newResourceResolver()
	var active, appliedOnce []*desiredObject
	for _, source := range p.sources {
		for _, object := range source.rendered.Objects {
			resource, served := resolver.findResource(object)
			resource.HealthCheck = p.desired.HealthChecks[object.Key.GroupKind()]
			key := object.Key.WithDefaultNamespace(resource.Namespaced, p.desired.Spec.DefaultNamespace)
			p.recordWarnings(key, object)
			if manifest.IsSkippedHook(object.Annotations) {
				p.skippedHooks[key] = true
				continue
			}
			if !served {
				p.addUnservedObject(source, UnservedObject{object, resolver.newUnservedError(object, p.cluster.Version())})
				continue
			}
			source.keys = append(source.keys, key)
			desired := &desiredObject{target: changeset.Target{Key: key, Resource: resource}, object: object, source: source}
			if source.appliedOnce {
				appliedOnce = append(appliedOnce, desired)
			} else {
				active = append(active, desired)
			}
		}
	}
	p.rejectDuplicates(active)
	for _, desired := range slices.Concat(active, appliedOnce) {
		first := p.objects[desired.target.Key]
		if !desired.source.unusable && (first == nil || (first.source.isApplyOnce && !desired.source.isApplyOnce)) {
			p.objects[desired.target.Key] = desired
		}
	}
}

func (p *planner) recordWarnings(key manifest.Key, object *manifest.Object) {
	for _, warning := range object.ListWarnings() {
		p.warnings = append(p.warnings, key.String()+": "+warning.Format(object))
	}
}

func (p *planner) addUnservedObject(source *sourceState, object UnservedObject) {
	if source.appliedOnce {
		return
	}
	source.hasUnservedObjects = true
	if p.desired.DependencyBlock != nil {
		// The dependency may install the kind.
		p.addIssue(*p.desired.DependencyBlock)
		return
	}
	p.unserved = append(p.unserved, object)
}

// rejectDuplicates fails both sources of two differing copies, so that the result does not depend on their order.
func (p *planner) rejectDuplicates(candidates []*desiredObject) {
	objects := make([]*manifest.Object, len(candidates))
	byObject := make(map[*manifest.Object]*desiredObject, len(candidates))
	for i, desired := range candidates {
		objects[i], byObject[desired.object] = desired.object, desired
	}
	_, duplicates := manifest.Deduplicate(objects, func(object *manifest.Object) manifest.Key { return byObject[object].target.Key })
	for _, duplicate := range duplicates {
		byObject[duplicate.First].source.unusable, byObject[duplicate.Second].source.unusable = true, true
		p.addFailure(addonsv1.SourceFailedReason, duplicate.Error())
	}
}

// findResource returns the resource of an inventory entry: that of its manifest, or else the preferred version.
func (p *planner) findResource(entry *addonsv1.AppliedObject) (resource live.Resource, served bool) {
	if desired := p.objects[KeyOf(entry)]; desired != nil {
		return desired.target.Resource, true
	}
	resource, served = p.cluster.Discovery().FindResource(KeyOf(entry).GroupKind(), "")
	resource.HealthCheck = p.desired.HealthChecks[resource.GroupKind()]
	return resource, served
}
