package v1alpha1

// Condition types.
const (
	// ResourcesAppliedCondition is True when the current content is applied, False after a failure,
	// and Unknown while the controller waits.
	ResourcesAppliedCondition = "ResourcesApplied"
	// ReadyCondition adds the health of the objects to ResourcesApplied.
	ReadyCondition = "Ready"
	// HealthyCondition describes the applied objects, on whichever revision a cluster has. It is False after a failure or
	// a loss of readiness, and Unknown while objects are starting or cannot be observed.
	HealthyCondition = "Healthy"
	// PausedCondition is True while the set or the Cluster is paused.
	PausedCondition = "Paused"
	// MovableCondition, on a set, is False when clusterctl move would not move the set or a source,
	// or another owner could delete a source.
	MovableCondition = "Movable"
)

// Reasons for success.
const (
	AppliedReason           = "Applied"
	NoClustersMatchedReason = "NoClustersMatched"
	ReadyReason             = "Ready"
	HealthyReason           = "Healthy"
	NotPausedReason         = "NotPaused"
	MovableReason           = "Movable"
)

// Reasons for a wait.
const (
	ApplyingReason             = "Applying"
	PausedReason               = "Paused"
	WaitingForClusterReason    = "WaitingForCluster"
	WaitingForDependencyReason = "WaitingForDependency"
	WaitingForObjectReason     = "WaitingForObject"
	WaitingForRolloutReason    = "WaitingForRollout"
	RemovingReason             = "Removing"
	CheckingHealthReason       = "CheckingHealth"
	OutcomeUnknownReason       = "OutcomeUnknown"
	ProgressingReason          = "Progressing"
)

// Reasons for a failure.
const (
	InvalidSpecReason        = "InvalidSpec"
	SourceFailedReason       = "SourceFailed"
	KubeconfigRefusedReason  = "KubeconfigRefused"
	ClusterUnreachableReason = "ClusterUnreachable"
	DependencyFailedReason   = "DependencyFailed"
	ApplyFailedReason        = "ApplyFailed"
	ConflictReason           = "Conflict"
	DriftedReason            = "Drifted"
	RemoveFailedReason       = "RemoveFailed"
	RolloutHaltedReason      = "RolloutHalted"
	RolledBackReason         = "RolledBack"
	HistoryMissingReason     = "HistoryMissing"
	UnhealthyReason          = "Unhealthy"
	DegradedReason           = "Degraded"
	ForeignOwnerReason       = "ForeignOwner"
	InternalErrorReason      = "InternalError"
)
