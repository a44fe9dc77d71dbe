// Package v1alpha1 contains the GlobalResourceSet type, which requires the GlobalResourceSet feature gate.
// +kubebuilder:object:generate=true
// +groupName=addons.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// AddToScheme registers the types of this package with scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(addonsv1.GroupVersion, &GlobalResourceSet{}, &GlobalResourceSetList{})
	metav1.AddToGroupVersion(scheme, addonsv1.GroupVersion)
	return nil
}

// GlobalResourceSetSpec extends ResourceSetSpec with the namespaces of the Clusters and of the sources.
type GlobalResourceSetSpec struct {
	addonsv1.ResourceSetSpec `json:",inline"`

	// namespaceSelector selects, by label, the namespaces in which Clusters are selected. {} selects all namespaces.
	// +required
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`

	// sourceNamespace is the namespace of the sources, and of the ConfigMaps and Secrets that variables refer to.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +required
	SourceNamespace string `json:"sourceNamespace"`
}

// GlobalResourceSet applies the manifests in one namespace's ConfigMaps and Secrets to Clusters in many namespaces.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=globalresourcesets,scope=Cluster,categories=cluster-api,shortName=grsset
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have at most 63 characters"
// +kubebuilder:printcolumn:name="Strategy",type=string,JSONPath=`.spec.strategy`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.clusters.matched`
// +kubebuilder:printcolumn:name="Applied",type=integer,JSONPath=`.status.clusters.applied`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.clusters.ready`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.clusters.failed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="ResourcesApplied")].reason`
// +kubebuilder:printcolumn:name="Unhealthy",type=integer,JSONPath=`.status.clusters.unhealthy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="ResourcesApplied")].message`
type GlobalResourceSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state: which objects are applied to which clusters, and how.
	// +required
	Spec GlobalResourceSetSpec `json:"spec"`

	// status is the observed state, aggregated from the set's bindings.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status addonsv1.ResourceSetStatus `json:"status,omitempty,omitzero"`
}

// GlobalResourceSetList is a list of GlobalResourceSets.
// +kubebuilder:object:root=true
type GlobalResourceSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalResourceSet `json:"items"`
}

// Reference implements Set.
func (s *GlobalResourceSet) Reference() addonsv1.SetReference {
	return addonsv1.SetReference{Kind: addonsv1.GlobalResourceSetKind, Name: s.Name}
}

// SetSpec implements Set.
func (s *GlobalResourceSet) SetSpec() *addonsv1.ResourceSetSpec { return &s.Spec.ResourceSetSpec }

// SetStatus implements Set.
func (s *GlobalResourceSet) SetStatus() *addonsv1.ResourceSetStatus { return &s.Status }

// SourceNamespace implements Set.
func (s *GlobalResourceSet) SourceNamespace() string { return s.Spec.SourceNamespace }

// GetNamespaceSelector implements Set.
func (s *GlobalResourceSet) GetNamespaceSelector() *metav1.LabelSelector {
	return &s.Spec.NamespaceSelector
}
