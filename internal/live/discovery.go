package live

import (
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is the API resource that serves one version of a kind.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	// HealthCheck, if set, replaces the built-in health rules. Discovery never sets it.
	HealthCheck *HealthCheck
}

// GroupKind returns the kind without its version.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// GroupVersionKind returns the kind with its version.
func (r Resource) GroupVersionKind() schema.GroupVersionKind {
	return r.GroupKind().WithVersion(r.Version)
}

// APIVersion returns the value of an object's apiVersion.
func (r Resource) APIVersion() string {
	return schema.GroupVersion{Group: r.Group, Version: r.Version}.String()
}

// HasHealth reports whether an object of the resource can exist and be unhealthy.
func (r Resource) HasHealth() bool { return r.HealthCheck != nil || HasHealth(r.GroupKind()) }

// NeedsContent reports whether DecodeState needs whole objects of the resource, instead of metadata.
func (r Resource) NeedsContent() bool { return r.HealthCheck != nil || NeedsContent(r.GroupKind()) }

// Path returns the URL path of an object, or of the collection if name is empty.
func (r Resource) Path(namespace, name string) string {
	path := "/apis/" + r.APIVersion()
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if r.Namespaced && namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	path += "/" + url.PathEscape(r.Plural)
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

// Discovery lists the resources that a cluster serves.
type Discovery struct {
	// byKind maps a kind's name to its resources, with the preferred version first.
	byKind map[string][]Resource
	// unavailableGroups lists the groups whose aggregated API server does not respond.
	unavailableGroups []string
	// statusKinds has the kinds that have a status subresource.
	statusKinds map[schema.GroupKind]bool
}

// NewDiscovery returns a Discovery of resources, in which the preferred version of each kind must come first.
func NewDiscovery(resources []Resource, unavailableGroups ...string) *Discovery {
	d := &Discovery{byKind: map[string][]Resource{}, unavailableGroups: unavailableGroups}
	for _, resource := range resources {
		d.byKind[resource.Kind] = append(d.byKind[resource.Kind], resource)
	}
	return d
}

// FindResource returns the resource for a kind at a version or, if version is empty, at the preferred one.
func (d *Discovery) FindResource(kind schema.GroupKind, version string) (Resource, bool) {
	for _, resource := range d.byKind[kind.Kind] {
		if resource.Group == kind.Group && (version == "" || resource.Version == version) {
			return resource, true
		}
	}
	return Resource{}, false
}

// WithStatusKinds records the kinds that have a status subresource, and returns d. It must precede any other use of d.
func (d *Discovery) WithStatusKinds(kinds map[schema.GroupKind]bool) *Discovery {
	d.statusKinds = kinds
	return d
}

// HasStatus reports whether kind has a status subresource.
func (d *Discovery) HasStatus(kind schema.GroupKind) bool { return d.statusKinds[kind] }

// FindByKindName returns the resources of every group and version that has a kind of this name.
func (d *Discovery) FindByKindName(kind string) []Resource { return slices.Clone(d.byKind[kind]) }

// IsGroupUnavailable reports whether group is registered, but its discovery information is stale.
func (d *Discovery) IsGroupUnavailable(group string) bool {
	return slices.Contains(d.unavailableGroups, group)
}
