package management

import (
	"cmp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// SetKey identifies a set. A GlobalResourceSet has no Namespace.
type SetKey struct {
	Kind, Namespace, Name string
}

// KeyOfSet returns the key of set.
func KeyOfSet(set addonsv1.Set) SetKey {
	return SetKey{Kind: set.Reference().Kind, Namespace: set.GetNamespace(), Name: set.GetName()}
}

func (k SetKey) String() string {
	return strings.TrimPrefix(k.Namespace+"/"+k.Kind+"/"+k.Name, "/")
}

// BindingKey identifies one set on one cluster, whether or not its binding exists. It is the unit of work.
type BindingKey struct {
	Set     addonsv1.SetReference
	Cluster client.ObjectKey
}

// KeyOfBinding returns the set and the cluster that binding names.
func KeyOfBinding(binding *addonsv1.ResourceSetBinding) BindingKey {
	return BindingKey{binding.Spec.Set, client.ObjectKey{Namespace: binding.Namespace, Name: binding.Spec.ClusterName}}
}

// SetKey returns the key of the set.
func (k BindingKey) SetKey() SetKey {
	if k.Set.Kind == addonsv1.GlobalResourceSetKind {
		return SetKey{Kind: k.Set.Kind, Name: k.Set.Name}
	}
	return SetKey{Kind: k.Set.Kind, Namespace: k.Cluster.Namespace, Name: k.Set.Name}
}

// Compare orders keys by cluster, and then by set.
func (k BindingKey) Compare(other BindingKey) int {
	return cmp.Or(strings.Compare(k.Cluster.Namespace, other.Cluster.Namespace), strings.Compare(k.Cluster.Name, other.Cluster.Name),
		strings.Compare(k.Set.Kind, other.Set.Kind), strings.Compare(k.Set.Name, other.Set.Name))
}

func (k BindingKey) String() string { return k.Set.String() + " on " + k.Cluster.String() }
