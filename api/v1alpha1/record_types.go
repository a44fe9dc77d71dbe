package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Record describes what a set has applied to a cluster. It is stored in the binding, with a copy in the inventory
// ConfigMap in the workload cluster.
type Record struct {
	// workloadUID is the UID of the workload cluster's kube-system Namespace. A different UID means a different cluster.
	// +optional
	WorkloadUID types.UID `json:"workloadUID,omitempty"`

	// sequence increases with each change of the record. Of two copies, the one with the higher sequence is newer.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// confirmedSequence is the last sequence that is known to have been stored in the workload cluster. A lower one
	// there shows that the cluster was restored from a backup. Unless the set has an ApplyOnce source, it is updated
	// only along with another change of the record.
	// +optional
	ConfirmedSequence int64 `json:"confirmedSequence,omitempty"`

	// releasedAfter is the highest sequence after which an object may have been released. An object that a restore
	// brings back from such a record is released again, and never deleted.
	// +optional
	ReleasedAfter int64 `json:"releasedAfter,omitempty"`

	// kubernetesVersion is the cluster's version: the lowest control plane version in the Cluster's status or, if the
	// status has none, the highest version that the cluster's API servers have reported.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// revision is the last revision of the set that was assigned to the cluster, even if it was only partly applied.
	// +optional
	Revision string `json:"revision,omitempty"`

	// revisionDigest is a keyed hash of the revision's content, if a rollout has assigned one that includes a Secret. It
	// identifies that revision if the history is lost.
	// +optional
	RevisionDigest string `json:"revisionDigest,omitempty"`

	// staged is true if revision was read from the history of a rollout.
	// +optional
	FromRollout bool `json:"staged,omitempty"`

	// reapplied contains the last values of the reapply annotation that the controller handled.
	// +optional
	Reapplied Reapply `json:"reapplied,omitempty,omitzero"`

	// earlierReapplies has digests of the last 32 values that reapplied had before. A restore that brings one of them back
	// is not a new request.
	// +listType=atomic
	// +optional
	EarlierReapplies []string `json:"earlierReapplies,omitempty"`

	// setDeleted is true if the set was deleted. A new set of the same name creates the objects that are not listed.
	// +optional
	SetDeleted bool `json:"setDeleted,omitempty"`

	// anchorUID is the UID of the root owner ClusterRole (see the set's rootOwner), if it exists.
	// +optional
	RootOwnerUID types.UID `json:"anchorUID,omitempty"`

	// sources lists each source that has been applied.
	// +listType=atomic
	// +optional
	Sources []AppliedSource `json:"sources,omitempty"`

	// objects is the inventory: the objects that the set manages in the cluster.
	// +listType=atomic
	// +optional
	Objects []AppliedObject `json:"objects,omitempty"`
}

// Reapply contains values of the reapply annotation.
type Reapply struct {
	// set is the value of the annotation on the set.
	// +optional
	Set string `json:"set,omitempty"`

	// binding is the value of the annotation on the binding.
	// +optional
	Binding string `json:"binding,omitempty"`
}

// AppliedSource records a source whose objects have all been applied.
type AppliedSource struct {
	// kind is ConfigMap or Secret.
	// +required
	Kind string `json:"kind"`

	// name is the name of the source, after variable substitution.
	// +required
	Name string `json:"name"`

	// hash is the hash of the applied objects, as rendered for this cluster. It is keyed if any is sensitive.
	// +required
	Hash string `json:"hash"`

	// appliedAt is when the last object of the source was applied.
	// +optional
	AppliedAt metav1.Time `json:"appliedAt,omitempty,omitzero"`

	// kubernetesVersion is the cluster's version when reapplyOn was last evaluated.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// due is true while a request to apply the source again is pending.
	// +optional
	ApplyPending bool `json:"due,omitempty"`

	// settled is true once an ApplyOnce source has been Ready. Its objects are no longer watched after that.
	// +optional
	ReadyOnce bool `json:"settled,omitempty"`
}

// AppliedObject is one entry of the inventory. Group, kind, namespace and name identify it.
type AppliedObject struct {
	// group is the API group of the object.
	// +optional
	Group string `json:"group,omitempty"`

	// kind is the kind of the object.
	// +required
	Kind string `json:"kind"`

	// namespace is the namespace of the object. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is the name of the object.
	// +required
	Name string `json:"name"`

	// source is the kind and name of the source that contains the object.
	// +optional
	Source string `json:"source,omitempty"`

	// uid is the UID of the object. It is empty while the entry only records the intent to apply the object.
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// hash is the hash of the content that was applied. That of a sensitive object is keyed, by a Secret in the workload
	// cluster.
	// +optional
	Hash string `json:"hash,omitempty"`

	// due is true while an apply of the object is planned and has not been confirmed.
	// +optional
	ApplyPending bool `json:"due,omitempty"`

	// created is true if the object was created by this set, or by a set from which this one took it over.
	// Only an object that is created or adopted can be deleted.
	// +optional
	Created bool `json:"created,omitempty"`

	// adopted is true if the set did not create the object, and has adoption: Own.
	// +optional
	Adopted bool `json:"adopted,omitempty"`

	// lost is true for an ApplyOnce object that is newer than the backup from which the cluster was restored. It is
	// created again if it does not exist.
	// +optional
	Lost bool `json:"lost,omitempty"`

	// keep is true if the object's kind or its prune annotation forbids deleting it.
	// +optional
	PruneProtected bool `json:"keep,omitempty"`

	// shelters is true for a Namespace or CRD that contains an object which the set has orphaned. It is not deleted,
	// because that would delete the orphaned object too.
	// +optional
	ContainsRetainedObjects bool `json:"shelters,omitempty"`

	// anchored is true if the object has an owner reference to the root owner.
	// +optional
	HasRootOwner bool `json:"anchored,omitempty"`

	// sensitive is true if the object's content is confidential.
	// +optional
	Sensitive bool `json:"sensitive,omitempty"`

	// expires is true for a Job that is deleted automatically after it finishes.
	// +optional
	Expires bool `json:"expires,omitempty"`

	// outcome is the last observed result of a Job that expires. It outlasts the Job.
	// +optional
	Outcome JobOutcome `json:"outcome,omitempty"`

	// attempt describes a request that may have created a Job that expires, until its result is known.
	// +optional
	Attempt *CreateAttempt `json:"attempt,omitempty"`

	// awaitsStatus is true for a new custom resource until it has a status, or has had the time to get one.
	// +optional
	AwaitsStatus bool `json:"awaitsStatus,omitempty"`

	// earlier is true if an earlier set of the same name has applied the object, and no source of this one has
	// contained it yet. ApplyOnce leaves it as it is.
	// +optional
	FromEarlierSet bool `json:"earlier,omitempty"`

	// settled is true if the object was Ready under an earlier set of the same name.
	// +optional
	ReadyOnce bool `json:"settled,omitempty"`

	// differs is true if ApplyOnce found the object with other content.
	// +optional
	Differs bool `json:"differs,omitempty"`

	// warnings lists the API server's warnings about the last write.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// fields is a digest of the fields that the set owns. It is empty if the set has not applied the object.
	// +optional
	FieldsDigest string `json:"fields,omitempty"`

	// verified identifies a state of the live object that matched the content. An object in any other state is read and
	// compared with its manifest.
	// +optional
	VerifiedState string `json:"verified,omitempty"`

	// autoscaled is true if an autoscaler has taken over spec.replicas. managedFields do not show that at 0 replicas.
	// +optional
	Autoscaled bool `json:"autoscaled,omitempty"`

	// ceded lists digests of the paths that the set has applied, and that only other field managers own now.
	// +listType=atomic
	// +optional
	CededPaths []string `json:"ceded,omitempty"`

	// yields lists the owned fields that an autoscaler or a CA injector may take over.
	// +listType=atomic
	// +optional
	TransferablePaths []string `json:"yields,omitempty"`

	// dropped lists the unknown fields that were omitted when the object was applied.
	// +listType=atomic
	// +optional
	DroppedFields []string `json:"dropped,omitempty"`

	// inherits lists previous field managers whose fields the next apply takes over.
	// +listType=atomic
	// +optional
	Takeovers []FieldTakeover `json:"inherits,omitempty"`
}

// JobOutcome is the observed result of a Job.
type JobOutcome string

// The values of JobOutcome.
const (
	JobRunning  JobOutcome = "Running"
	JobComplete JobOutcome = "Complete"
	JobFailed   JobOutcome = "Failed"
)

// CreateAttempt describes a request that may have created an object.
type CreateAttempt struct {
	// time is no later than the time at which the request was sent.
	// +required
	Time metav1.MicroTime `json:"time"`

	// hash is the hash of the content that was sent.
	// +required
	Hash string `json:"hash"`

	// persisted is true if the object has been seen since.
	// +optional
	Persisted bool `json:"persisted,omitempty"`
}

// FieldTakeover identifies the fields to take over from a previous field manager.
type FieldTakeover struct {
	// manager is the field manager's name.
	// +required
	Manager string `json:"manager"`

	// fields limits the takeover to these fields, in the JSON format of managedFields. The default is all fields that
	// the manager owns.
	// +optional
	Fields string `json:"fields,omitempty"`
}
