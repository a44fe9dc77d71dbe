package merge

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

var managedLabelPath = fieldpath.MakePathOrDie("metadata", "labels", addonsv1.ManagedLabel)

// HasIgnoredFields reports whether a write needs the live values of an object with ownership, to preserve them.
func (p Policy) HasIgnoredFields(ownership live.Ownership) bool {
	return len(p.Ignore.Pointers) > 0 || slices.ContainsFunc(ownership.Managers, func(manager live.Manager) bool {
		return manager.Name == istioManager || manager.Name == aksManager || slices.Contains(p.Ignore.Managers, manager.Name)
	})
}

// MayEmptyContainer reports whether object has an empty map or list, for which an apply can store null.
func MayEmptyContainer(object *manifest.Object) bool {
	return object.ContainsText(":{}") || object.ContainsText(":[]")
}

// MayLoseEmptyContainer reports whether an apply of object may remove one of its empty maps. That happens when the server
// converts the object to the API versions of other entries, so those must be relabeled first.
func MayLoseEmptyContainer(object *manifest.Object, ownership live.Ownership) bool {
	return ownership.HasMixedVersions && MayEmptyContainer(object)
}

// NeedsMerge reports whether a server-side apply of object would not remove a dropped field correctly. That is so if
// an installer also owns it or may do so at another API version, if it leaves its map or list empty, or if
// it is a service account name, which its alias would restore.
func (p Policy) NeedsMerge(object *manifest.Object, ownership live.Ownership) (bool, error) {
	apiVersion := object.GroupVersionKind().GroupVersion().String()
	isIrregular := func(manager live.Manager) bool {
		if manager.Name == p.Manager {
			return !manager.IsApply || manager.APIVersion != apiVersion
		}
		return p.selectRole(manager) == roleInstaller
	}
	if !slices.ContainsFunc(ownership.Managers, isIrregular) && !MayEmptyContainer(object) && !CanHaveStaleDefaults(object) {
		return false, nil
	}
	entries, err := p.decodeEntries(ownership)
	if err != nil {
		return false, err
	}
	applied, irregular, hasOtherVersion := &fieldpath.Set{}, &fieldpath.Set{}, false
	for _, entry := range entries {
		if entry.isApplied() {
			applied = applied.Union(entry.fields)
		}
		if entry.Name != "" && isIrregular(entry.Manager) {
			irregular, hasOtherVersion = irregular.Union(entry.fields), hasOtherVersion || entry.APIVersion != apiVersion
		}
	}
	paths := newPathResolver(withField(object.RequestContent(), "true", "metadata", "labels", addonsv1.ManagedLabel))
	needsMerge := false
	// The iterator of Set.All panics if the loop ends early.
	applied.Iterate(func(path fieldpath.Path) {
		parent, depth := paths.resolve(path)
		if depth < len(path) {
			isServiceAccount := strings.HasPrefix(ptr.Deref(path[depth].FieldName, ""), "serviceAccount") && CanHaveStaleDefaults(object)
			needsMerge = needsMerge || hasOtherVersion || isServiceAccount || isEmptyContainer(parent) || containsPrefix(irregular, path[:depth+1])
		}
	})
	return needsMerge, nil
}

// containsPrefix reports whether fields has path, or a path below it.
func containsPrefix(fields *fieldpath.Set, path fieldpath.Path) bool {
	if fields.Has(path) {
		return true
	}
	for _, element := range path {
		fields = fields.WithPrefix(element)
	}
	return !fields.Empty()
}

// SelectManifestFields returns the paths in fields that an apply of object would own.
func SelectManifestFields(object *manifest.Object, fields *fieldpath.Set) *fieldpath.Set {
	paths, selected := newPathResolver(object.RequestContent()), fieldpath.NewSet(managedLabelPath)
	for path := range fields.All() {
		if _, found := paths.lookUp(path); found {
			selected.Insert(path.Copy())
		}
	}
	return selected
}
