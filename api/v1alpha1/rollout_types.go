package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// FailurePolicy specifies what a rollout does when a cluster fails.
// +kubebuilder:validation:Enum=Halt;Rollback
type FailurePolicy string

// The values of FailurePolicy.
const (
	FailureHalt     FailurePolicy = "Halt"
	FailureRollback FailurePolicy = "Rollback"
)

// Rollout configures the progressive rollout of content changes across clusters.
type Rollout struct {
	// maxUnavailable is the maximum number of clusters that are updated at the same time. It is an absolute number or
	// a percentage of the clusters. A percentage is rounded down, to a minimum of 1.
	// +kubebuilder:default=1
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a positive number, or a percentage from 1% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// first selects the canary clusters, which are updated before all others. The others wait until one has passed.
	// +optional
	First *metav1.LabelSelector `json:"first,omitempty"`

	// minReadySeconds is how long an updated cluster must stay Ready before its update counts as successful.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// progressDeadlineSeconds is how long an updated cluster may take to become Ready.
	// +kubebuilder:default=600
	// +kubebuilder:validation:Minimum=1
	// +optional
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`

	// onFailure specifies what happens when a cluster fails or exceeds the progress deadline. Halt stops the rollout.
	// Rollback also returns the updated clusters to the last good revision. Both last until the content changes.
	// +kubebuilder:default=Halt
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
}

// RolloutPhase is the phase of a rollout.
type RolloutPhase string

// The values of RolloutPhase.
const (
	RolloutProgressing RolloutPhase = "Progressing"
	RolloutComplete    RolloutPhase = "Complete"
	RolloutHalted      RolloutPhase = "Halted"
	RolloutRolledBack  RolloutPhase = "RolledBack"
)

// RolloutStatus is the progress of a rollout.
type RolloutStatus struct {
	// phase is Progressing, Complete, Halted or RolledBack.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// target is the revision being rolled out.
	// +optional
	Target string `json:"target,omitempty"`

	// lastGood is the last revision whose rollout completed. It is applied to new clusters.
	// +optional
	LastGood string `json:"lastGood,omitempty"`

	// updated is the number of clusters to which all of the target revision is applied.
	// +optional
	Updated int32 `json:"updated"`

	// message describes what the rollout is waiting for, or on which cluster and why it stopped.
	// +optional
	Message string `json:"message,omitempty"`
}
