package manifest

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Key identifies an object independently of its API version.
type Key struct{ Group, Kind, Namespace, Name string }

// String returns Kind/namespace/name, or Kind/name.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + "/" + k.Name
	}
	return k.Kind + "/" + k.Namespace + "/" + k.Name
}

// GroupKind returns the object's type.
func (k Key) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// WithDefaultNamespace returns k with its effective namespace: none unless namespaced is true, and otherwise the first
// non-empty value of k.Namespace, defaultNamespace and "default".
func (k Key) WithDefaultNamespace(namespaced bool, defaultNamespace string) Key {
	k.Namespace = cmp.Or(k.Namespace, defaultNamespace, metav1.NamespaceDefault)
	if !namespaced {
		k.Namespace = ""
	}
	return k
}

// Compare orders keys by group, kind, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Group, other.Group),
		cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name),
	)
}
