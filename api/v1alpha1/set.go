package v1alpha1

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Set is the interface that ResourceSet and GlobalResourceSet implement.
// +kubebuilder:object:generate=false
type Set interface {
	metav1.Object
	runtime.Object

	Reference() SetReference
	SetSpec() *ResourceSetSpec
	SetStatus() *ResourceSetStatus
	// SourceNamespace returns the only namespace from which the set reads ConfigMaps and Secrets.
	SourceNamespace() string
	// GetNamespaceSelector returns the selector for the namespaces of the set's Clusters. It returns nil if the set
	// selects Clusters only in its own namespace.
	GetNamespaceSelector() *metav1.LabelSelector
}

// Reference implements Set.
func (s *ResourceSet) Reference() SetReference {
	return SetReference{Kind: ResourceSetKind, Name: s.Name}
}

// SetSpec implements Set.
func (s *ResourceSet) SetSpec() *ResourceSetSpec { return &s.Spec }

// SetStatus implements Set.
func (s *ResourceSet) SetStatus() *ResourceSetStatus { return &s.Status }

// SourceNamespace implements Set.
func (s *ResourceSet) SourceNamespace() string { return s.Namespace }

// GetNamespaceSelector implements Set.
func (s *ResourceSet) GetNamespaceSelector() *metav1.LabelSelector { return nil }

// StrategyOf returns the effective strategy of source, which is an entry of s.Resources.
func (s *ResourceSetSpec) StrategyOf(source Source) Strategy {
	if source.CopyTo != nil {
		// A copy defaults to Reconcile. With ApplyOnce, a rotated credential would silently remain stale in the cluster.
		return cmp.Or(source.Strategy, Reconcile)
	}
	return cmp.Or(source.Strategy, s.Strategy, ApplyOnce)
}

// HasApplyOnceSource reports whether any source has the effective strategy ApplyOnce.
func (s *ResourceSetSpec) HasApplyOnceSource() bool {
	return slices.ContainsFunc(s.Resources, func(source Source) bool { return s.StrategyOf(source) == ApplyOnce })
}
