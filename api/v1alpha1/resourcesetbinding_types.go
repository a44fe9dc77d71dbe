package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ResourceSetBindingSpec records what one set has applied to one cluster. The controller writes it.
// It is stored in spec because clusterctl move and backup restores do not preserve status.
type ResourceSetBindingSpec struct {
	// set refers to the set that is applied.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	// +required
	Set SetReference `json:"set"`

	// clusterName is the name of the Cluster, in the binding's namespace, to which the set is applied.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	// +required
	ClusterName string `json:"clusterName"`

	Record `json:",inline"`

	// compressedObjects replaces objects, as gzipped JSON, if the inventory would otherwise be too large to store.
	// +optional
	CompressedObjects []byte `json:"compressedObjects,omitempty"`
}

// ResourceSetBindingStatus is the result of the last reconcile. The controller can always recompute it.
type ResourceSetBindingStatus struct {
	// conditions represent the current state of the binding. The types are ResourcesApplied, Ready, Healthy and
	// Paused.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observed is a digest of the spec, sources and variables that the conditions describe.
	// +optional
	Observed string `json:"observed,omitempty"`

	// lastHealthy is a digest of the applied workloads and custom resources, from when they were last healthy.
	// +optional
	LastHealthy string `json:"lastHealthy,omitempty"`

	// awaitsAdmission is true if an edit of a source whose name varies by cluster is waiting for the rollout.
	// +optional
	AwaitsAdmission bool `json:"awaitsAdmission,omitempty"`

	// outdatedSources lists the first 20 ApplyOnce sources that have changed since they were applied.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	OutdatedSources []string `json:"outdatedSources,omitempty"`

	// differingObjects lists the first 20 objects that ApplyOnce found with other content, and left unchanged.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	DifferingObjects []string `json:"differingObjects,omitempty"`

	// differingObjectCount is the total number of such objects, including those that are not listed.
	// +optional
	DifferingObjectCount int32 `json:"differingObjectCount,omitempty"`

	// failures lists the first 20 failures, in a stable order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Failures []Failure `json:"failures,omitempty"`

	// failureCount is the total number of failures, including those that are not listed.
	// +optional
	FailureCount int32 `json:"failureCount,omitempty"`

	// droppedFields lists the first 20 fields that were omitted because the set has unknownFields: Drop.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	DroppedFields []string `json:"droppedFields,omitempty"`

	// warnings lists the first 20 warnings, including those of the API server. A warning does not affect the conditions'
	// status.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// ResourceSetBinding records what one set has applied to one Cluster.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=resourcesetbindings,scope=Namespaced,categories=cluster-api,shortName=rsbinding
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Set",type=string,JSONPath=`.spec.set.name`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="ResourcesApplied")].status`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ResourceSetBinding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec records what the set has applied to the cluster.
	// +required
	Spec ResourceSetBindingSpec `json:"spec"`

	// status is the result of the last reconcile.
	// +optional
	Status ResourceSetBindingStatus `json:"status,omitempty,omitzero"`
}

// ResourceSetBindingList is a list of ResourceSetBindings.
// +kubebuilder:object:root=true
type ResourceSetBindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourceSetBinding `json:"items"`
}
