package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Strategy specifies whether a source is applied once or continuously reconciled.
// +kubebuilder:validation:Enum=ApplyOnce;Reconcile
type Strategy string

// The values of Strategy.
const (
	ApplyOnce Strategy = "ApplyOnce"
	Reconcile Strategy = "Reconcile"
)

// Trigger is an event on which ApplyOnce sources are applied again.
// +kubebuilder:validation:Enum=KubernetesUpgrade
type Trigger string

// KubernetesUpgrade is a change of the cluster's Kubernetes version.
const KubernetesUpgrade Trigger = "KubernetesUpgrade"

// UnknownFieldPolicy specifies how to handle a field that is not in the workload cluster's schema.
// +kubebuilder:validation:Enum=Reject;Drop
type UnknownFieldPolicy string

// The values of UnknownFieldPolicy.
const (
	UnknownFieldsReject UnknownFieldPolicy = "Reject"
	UnknownFieldsDrop   UnknownFieldPolicy = "Drop"
)

// DriftPolicy specifies what happens when another client changes an applied object.
// +kubebuilder:validation:Enum=Repair;Report;Ignore
type DriftPolicy string

// The values of DriftPolicy.
const (
	DriftRepair DriftPolicy = "Repair"
	DriftReport DriftPolicy = "Report"
	DriftIgnore DriftPolicy = "Ignore"
)

// DeletionPolicy specifies what happens to the applied objects when a cluster is deselected or the set is deleted.
// +kubebuilder:validation:Enum=Orphan;Delete
type DeletionPolicy string

// The values of DeletionPolicy.
const (
	DeletionOrphan DeletionPolicy = "Orphan"
	DeletionDelete DeletionPolicy = "Delete"
)

// ImmutablePolicy specifies what happens when an update changes an immutable field.
// +kubebuilder:validation:Enum=Fail;Recreate
type ImmutablePolicy string

// The values of ImmutablePolicy.
const (
	ImmutableFail     ImmutablePolicy = "Fail"
	ImmutableRecreate ImmutablePolicy = "Recreate"
)

// AdoptionPolicy specifies whether a set may delete an object that existed before the set applied it.
// +kubebuilder:validation:Enum=Share;Own
type AdoptionPolicy string

// The values of AdoptionPolicy.
const (
	AdoptionShare AdoptionPolicy = "Share"
	AdoptionOwn   AdoptionPolicy = "Own"
)

// IgnoreRule selects fields that the set applies when it creates an object, and leaves to other clients afterwards.
// +kubebuilder:validation:XValidation:rule="has(self.jsonPointers) || has(self.managers)",message="set jsonPointers, managers or both"
type IgnoreRule struct {
	// target selects objects, as in a patch. The default is every object of the set.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// jsonPointers lists fields in the syntax of RFC 6901, such as /webhooks/0/failurePolicy. A list index refers to
	// the manifest.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	JSONPointers []string `json:"jsonPointers,omitempty"`

	// managers selects every field that one of these field managers owns.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +optional
	Managers []string `json:"managers,omitempty"`
}

// HealthCheck replaces the built-in health rules for one kind. Its CEL expressions can use the fields apiVersion, kind,
// metadata, spec, status and data of the live object, and self for the whole object. They are evaluated in the order
// inProgress, failed, current, and the first that is true decides. If none is, the object is in progress.
type HealthCheck struct {
	// apiVersion is the API group and version of the kind. The check applies to every version of that group.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	// +required
	APIVersion string `json:"apiVersion"`

	// kind is the kind of the objects.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	Kind string `json:"kind"`

	// current is true for a healthy object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +required
	Current string `json:"current"`

	// inProgress is true for an object that is not healthy yet.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	InProgress string `json:"inProgress,omitempty"`

	// failed is true for an object that has failed.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Failed string `json:"failed,omitempty"`
}

// ResourceSetSpec specifies which objects are applied to which clusters, and how.
// +kubebuilder:validation:XValidation:rule="(has(self.allClusters) && self.allClusters) != (has(self.clusterSelector) && ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels) > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions) > 0)))",message="set either a clusterSelector that is not empty, or allClusters: true"
type ResourceSetSpec struct {
	// clusterSelector selects Clusters by label. An empty selector is rejected; use allClusters to select every Cluster.
	// +optional
	ClusterSelector metav1.LabelSelector `json:"clusterSelector,omitempty,omitzero"`

	// allClusters selects every Cluster. It is mutually exclusive with clusterSelector.
	// +optional
	AllClusters bool `json:"allClusters,omitempty"`

	Content `json:",inline"`

	// strategy is the default strategy for all sources. ApplyOnce creates the objects of a source and does not update
	// them afterwards. Reconcile also applies later changes to the source, and detects drift.
	// +kubebuilder:default=ApplyOnce
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// reapplyOn lists events on which every ApplyOnce source is applied again, with its current content.
	// +listType=set
	// +kubebuilder:validation:MaxItems=1
	// +optional
	ReapplyOn []Trigger `json:"reapplyOn,omitempty"`

	// unknownFields specifies how to handle a field that is not in the workload cluster's schema. Reject reports the
	// object as failed. Drop applies the object without the field, and lists the field in the binding's status.
	// +kubebuilder:default=Reject
	// +optional
	UnknownFields UnknownFieldPolicy `json:"unknownFields,omitempty"`

	// drift specifies what happens when an object of a Reconcile source is modified or deleted in the workload cluster.
	// Repair applies the object again, Report only reports the drift, and Ignore disables drift detection.
	// Fields that other clients add are not drift.
	// +kubebuilder:default=Repair
	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`

	// ignoreDifferences lists fields that are set when an object is created. After that, a different value is not drift,
	// and no edit or repair changes it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	IgnoreDifferences []IgnoreRule `json:"ignoreDifferences,omitempty"`

	// healthChecks defines the health of kinds that follow no convention. A kind may be listed once.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`

	// adoption specifies how to treat an object that existed before the set applied it. Share, the default, never
	// deletes it. Own counts it as created by this set, so that prune, deletionPolicy, onImmutableChange and rootOwner
	// may delete it.
	// +optional
	Adoption AdoptionPolicy `json:"adoption,omitempty"`

	// prune deletes the objects that this set created when they, or their source, are removed from the set.
	// CRDs, Namespaces, PersistentVolumes and PersistentVolumeClaims are retained unless they have the annotation
	// addons.cluster.x-k8s.io/prune: "true".
	// +optional
	Prune bool `json:"prune,omitempty"`

	// deletionPolicy specifies what happens when a cluster is deselected or the set is deleted.
	// Orphan leaves the objects in the cluster. Delete uninstalls them, except for those that prune would retain.
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// onImmutableChange specifies what happens when an update changes an immutable field. Fail reports the field.
	// Recreate deletes the object and creates it again, after a dry run of the new object succeeds.
	// CRDs, Namespaces, PersistentVolumes, PersistentVolumeClaims and objects that the set did not create are never
	// recreated.
	// +kubebuilder:default=Fail
	// +optional
	OnImmutableChange ImmutablePolicy `json:"onImmutableChange,omitempty"`

	// rootOwner creates an empty ClusterRole in each workload cluster, as the owner of the objects that this set created.
	// Deleting that ClusterRole uninstalls the add-on, except for the objects that prune would retain.
	// +optional
	RootOwner bool `json:"rootOwner,omitempty"`

	// dependsOn lists the sets that must be Ready on a cluster before this set is applied to it.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// rollout applies content changes to a limited number of clusters at a time. If it is not set, all clusters are
	// updated at once.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`
}

// Dependency refers to a set that must be Ready before the dependent set is applied.
type Dependency struct {
	// kind is the kind of the set. The default is the kind of the dependent set.
	// +kubebuilder:validation:Enum=ResourceSet;GlobalResourceSet
	// +optional
	Kind string `json:"kind,omitempty"`

	// name is the name of the set.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	Name string `json:"name"`
}

// ResourceSetStatus is the observed state of a set, aggregated from its bindings.
type ResourceSetStatus struct {
	// conditions represent the current state of the set. The types are ResourcesApplied, Ready, Healthy, Paused
	// and Movable.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// observedGeneration is the generation that this status describes. It is -1 until the first reconcile.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// revision is a hash of the content that all clusters share: the sources, variables and patches.
	// +optional
	Revision string `json:"revision,omitempty"`

	// clusters counts the selected clusters by state.
	// +optional
	Clusters ClusterCounts `json:"clusters"`

	// failures lists the first 20 failures, in a stable order. Each binding lists the failures of its own cluster.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Failures []Failure `json:"failures,omitempty"`

	// rollout is the progress of a set that has spec.rollout.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`
}

// ClusterCounts counts clusters. Each matched cluster is either applied, waiting or failed.
type ClusterCounts struct {
	// matched is the number of selected clusters.
	// +optional
	Matched int32 `json:"matched"`

	// applied is the number of clusters to which the current content is applied.
	// +optional
	Applied int32 `json:"applied"`

	// ready is the number of applied clusters whose objects are healthy.
	// +optional
	Ready int32 `json:"ready"`

	// waiting is the number of clusters that are provisioning, paused, being updated, or waiting for a dependency or
	// a rollout.
	// +optional
	Waiting int32 `json:"waiting"`

	// failed is the number of clusters that are not applied and have a failure or are unhealthy.
	// +optional
	Failed int32 `json:"failed"`

	// healthy is the number of clusters whose objects are healthy, on whichever revision they have.
	// +optional
	Healthy int32 `json:"healthy"`

	// unhealthy is the number of clusters on which an object has failed or has lost its readiness, on whichever
	// revision they have.
	// +optional
	Unhealthy int32 `json:"unhealthy"`
}

// Failure describes one error.
type Failure struct {
	// cluster is the Cluster on which the failure occurred. It is empty for a failure of the set itself, and in a binding.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// reason is a CamelCase identifier for the category of the failure.
	// +required
	Reason string `json:"reason"`

	// message names the source or object, and the cause.
	// +required
	Message string `json:"message"`

	// transient is true if the cause is an overloaded or failing server, and not the content. Such a failure stops a
	// rollout only at its progress deadline.
	// +optional
	Transient bool `json:"transient,omitempty"`
}

// ResourceSet applies the manifests in ConfigMaps and Secrets to every Cluster that it selects in its namespace.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=resourcesets,scope=Namespaced,categories=cluster-api,shortName=rsset
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have at most 63 characters"
// +kubebuilder:printcolumn:name="Strategy",type=string,JSONPath=`.spec.strategy`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.clusters.matched`
// +kubebuilder:printcolumn:name="Applied",type=integer,JSONPath=`.status.clusters.applied`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.clusters.ready`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.clusters.failed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="ResourcesApplied")].reason`
// +kubebuilder:printcolumn:name="Unhealthy",type=integer,JSONPath=`.status.clusters.unhealthy`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Revision",type=string,priority=1,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="ResourcesApplied")].message`
type ResourceSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state: which objects are applied to which clusters, and how.
	// +required
	Spec ResourceSetSpec `json:"spec"`

	// status is the observed state, aggregated from the set's bindings.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ResourceSetStatus `json:"status,omitempty,omitzero"`
}

// ResourceSetList is a list of ResourceSets.
// +kubebuilder:object:root=true
type ResourceSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourceSet `json:"items"`
}
