package rollout

import "time"

// Member is the observed status of one cluster of the set.
type Member struct {
	// Name is the Cluster's "namespace/name".
	Name string
	// First is true for a canary: a cluster that spec.rollout.first selects, which is updated before the others.
	First bool
	// Uninstall is true if the set is to be uninstalled from the cluster.
	Uninstall bool
	// Revision and FromRollout are copied from the binding's record.
	Revision    string
	FromRollout bool
	// Paused or Unreachable makes the cluster unavailable. An unavailable cluster is not admitted.
	Paused, Unreachable bool
	// HealthUnknown is true while the binding's status has no information on health.
	HealthUnknown bool
	// Unhealthy is true if the last reported status was not Ready.
	Unhealthy bool
	// Ready and Failed are true only if the status describes the cluster's desired revision.
	Ready, Failed bool
	// StatusStale is true if the status does not describe the cluster's desired state.
	StatusStale bool
	// HasAllObjects is true if every object of the cluster's desired revision is applied, apart from OutdatedSources.
	HasAllObjects bool
	// OutdatedSources lists the ApplyOnce sources whose changes are not applied.
	OutdatedSources []string
	// AwaitsAdmission is true if the cluster is waiting for an input update.
	AwaitsAdmission bool
	// ReadySince is the last transition time of the binding's Ready condition.
	ReadySince time.Time
	// Message explains why the cluster is not Ready.
	Message string
}

func (m Member) isUnavailable() bool { return m.Paused || m.Unreachable }
