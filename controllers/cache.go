package controllers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// NewCacheOptions returns the options of the manager's cache, for one namespace or, if that is empty, for all.
func NewCacheOptions(namespace string) cache.Options {
	options := cache.Options{DefaultTransform: transformStripMetadata, DefaultUnsafeDisableDeepCopy: new(true), ReaderFailOnMissingInformer: true}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

// transformStripMetadata drops the metadata that is never read. Of a ConfigMap or Secret it keeps little more than the
// name, because an annotation can contain the whole content.
func transformStripMetadata(cached any) (any, error) {
	object, ok := cached.(metav1.Object)
	if !ok {
		return cached, nil
	}
	ownsLabel := ownsMoveLabel(object)
	object.SetManagedFields(nil)
	if partial, ok := cached.(*metav1.PartialObjectMetadata); ok && partial.Namespace != "" {
		stripped := metav1.ObjectMeta{Namespace: partial.Namespace, Name: partial.Name, ResourceVersion: partial.ResourceVersion}
		if set, found := partial.Labels[addonsv1.SetNameLabel]; found {
			stripped.Labels, stripped.OwnerReferences, stripped.UID = map[string]string{addonsv1.SetNameLabel: set}, partial.OwnerReferences, partial.UID
		}
		if ownsLabel {
			stripped.ManagedFields, stripped.UID = []metav1.ManagedFieldsEntry{{Manager: moveLabelManager}}, partial.UID
		}
		partial.ObjectMeta = stripped
	}
	return cached, nil
}

// ownsMoveLabel reports whether the controller added the move label of a ConfigMap or Secret.
func ownsMoveLabel[T metav1.Object](object T) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == moveLabelManager })
}
