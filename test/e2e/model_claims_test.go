package e2e_test

import (
	"flag"
	"fmt"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// The documented delays until a set's status reflects a change, and until it reflects that an API server is frozen.
const (
	documentedStatusDelay = time.Second
	documentedFreezeDelay = time.Minute
)

// minFalseClaimSamples prevents a violation from a sampler that was itself stalled between two unrelated samples.
const minFalseClaimSamples = 10

var modelLoadAllowance = flag.Duration("model.allowance", 10*time.Second, "The model and soak tests add this duration to each documented delay.")

// falseClaim is a True condition of a set that a sample contradicts.
type falseClaim struct {
	set           *modelSet
	conditionType string
	// cluster is nil if the contradiction is in the management cluster.
	cluster       *modelCluster
	contradiction string
}

func (f falseClaim) String() string {
	return fmt.Sprintf("set %s has %s=True, but %s", f.set.name, f.conditionType, f.contradiction)
}

type falseClaimAge struct {
	startTime   time.Time
	sampleCount int
}

// checkClaims reports each false claim that has lasted for longer than its documented delay. It requires m.mu.
func (m *model) checkClaims(sample *modelSample) {
	previous := m.oracle.falseClaims
	m.oracle.falseClaims = map[falseClaim]falseClaimAge{}
	for _, claim := range m.listFalseClaims(sample) {
		age, found := previous[claim]
		if !found || m.oracle.isManagerDown {
			age = falseClaimAge{startTime: time.Now()}
		}
		age.sampleCount++
		m.oracle.falseClaims[claim] = age
		if deadline := claim.computeDeadline(age.startTime); age.sampleCount >= minFalseClaimSamples && sample.startTime.After(deadline) {
			m.addViolation("false status for more than %s: %s", deadline.Sub(age.startTime).Round(time.Second), claim)
		}
	}
}

// computeDeadline returns when a claim that has been false since startTime must be withdrawn or true.
func (f falseClaim) computeDeadline(startTime time.Time) time.Time {
	delay := documentedStatusDelay
	switch {
	case f.cluster == nil:
	case f.cluster.isImpaired:
		delay = documentedFreezeDelay
	case f.cluster.recoveryTime.After(startTime):
		delay = min(f.cluster.recoveryTime.Sub(startTime)+delay, documentedFreezeDelay)
	}
	return startTime.Add(delay + *modelLoadAllowance)
}

func (m *model) listFalseClaims(sample *modelSample) (claims []falseClaim) {
	for _, set := range m.sets {
		addClaim := func(c *modelCluster, contradiction string, conditionTypes ...string) {
			for _, conditionType := range conditionTypes {
				if contradiction != "" && !set.isDeleted && sample.isTrue(set, conditionType) {
					claims = append(claims, falseClaim{set, conditionType, c, contradiction})
				}
			}
		}
		addClaim(nil, set.defect, addonsv1.ResourcesAppliedCondition, addonsv1.ReadyCondition)
		for _, c := range m.clusters {
			if !set.selects(c) || set.defect != "" {
				continue
			}
			for _, object := range set.objects {
				addClaim(c, m.describeWrongContent(sample, set, c, object), addonsv1.ResourcesAppliedCondition, addonsv1.ReadyCondition)
				addClaim(c, describeWrongHealth(sample, c, object), addonsv1.ReadyCondition, addonsv1.HealthyCondition)
			}
		}
	}
	return claims
}

// describeWrongContent returns why object of set is not applied to c, or "" if it is.
func (m *model) describeWrongContent(sample *modelSample, set *modelSet, c *modelCluster, object modelObject) string {
	live, exists := sample.objects[c][object.name]
	switch {
	case !exists && set.createsOnce(object) && m.oracle.firstUIDs[modelObjectKey{c, object.name}] != "":
		return ""
	case !exists:
		return fmt.Sprintf("%s does not exist on %s", object.name, c)
	case live.value != object.value:
		return fmt.Sprintf("%s on %s has the value %q, expected %q", object.name, c, live.value, object.value)
	}
	return ""
}

// describeWrongHealth returns why object is not healthy on c, or "" if it is or if it has never existed.
func describeWrongHealth(sample *modelSample, c *modelCluster, object modelObject) string {
	if c.jobOutcomes[object.name] == modelJobFailed {
		return fmt.Sprintf("Job %s failed on %s", object.name, c)
	}
	if live, exists := sample.objects[c][object.name]; exists && !live.isHealthy {
		return fmt.Sprintf("%s %s is not healthy on %s", object.kind, object.name, c)
	}
	return ""
}
