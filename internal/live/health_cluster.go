package live

import policyv1 "k8s.io/api/policy/v1"

// assessDisruptionBudget accepts a budget that allows no disruption, because the workload reports its own pods.
func assessDisruptionBudget(o *typedObject[noSpec, commonStatus]) Health {
	// A failed sync does not advance observedGeneration.
	if allowed := o.status.Conditions.find(policyv1.DisruptionAllowedCondition); allowed.Reason == policyv1.SyncFailedReason {
		return newProgressing("the budget cannot be computed").withCause(allowed.getCause())
	}
	if o.status.ObservedGeneration.isStale(o.metadata) {
		return o.status.ObservedGeneration.describeStale(o.metadata)
	}
	return Health{}
}

func assessAPIService(o *typedObject[noSpec, commonStatus]) Health {
	if available := o.status.Conditions.find(availableCondition); !available.isTrue() {
		return newProgressing("the APIService is not available").withCause(available.getCause())
	}
	return Health{}
}
