package status_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/status"
)

func TestHealthyConditionFollowsHistory(t *testing.T) {
	type result = status.BindingResult
	newResult := func(digest string, delay time.Duration, issues ...plan.Issue) result {
		return result{Health: &status.HealthResult{WorkloadDigest: digest, Issues: issues, Time: time.Now().Add(delay)}}
	}
	healthy, starting, updating := newResult("a", 0), newResult("a", 0, progressIssue), newResult("b", 0, progressIssue)
	unreachable := result{Issues: []plan.Issue{{Reason: addonsv1.ClusterUnreachableReason, Failed: true}}}
	waiting := result{Issues: []plan.Issue{dependencyIssue}, Health: healthy.Health}
	for name, c := range map[string]struct {
		results  []result
		expected string
	}{
		"a first install, however long":          {[]result{starting, newResult("a", time.Hour, progressIssue)}, "Unknown Progressing"},
		"a loss of readiness":                    {[]result{healthy, starting}, "False Degraded"},
		"a loss while the cluster was not seen":  {[]result{healthy, unreachable, starting}, "False Degraded"},
		"a recovery":                             {[]result{healthy, starting, healthy}, "True Healthy"},
		"an update":                              {[]result{healthy, updating, newResult("b", 9*time.Minute, progressIssue)}, "Unknown Progressing"},
		"an update that does not finish":         {[]result{healthy, updating, newResult("b", 11*time.Minute, progressIssue)}, "False Degraded"},
		"an update after a long pause":           {[]result{healthy, unreachable, newResult("b", time.Hour, progressIssue), newResult("b", time.Hour+time.Minute, progressIssue)}, "Unknown Progressing"},
		"an update during an outage":             {[]result{healthy, starting, updating}, "False Degraded"},
		"a watch that fails":                     {[]result{healthy, newResult("a", 0, plan.Issue{Reason: addonsv1.WaitingForObjectReason})}, "Unknown WaitingForObject"},
		"an unreachable cluster":                 {[]result{healthy, unreachable}, "Unknown ClusterUnreachable"},
		"a report during a sync":                 {[]result{healthy, {Issues: waiting.Issues, IsInterim: true}}, "True Healthy"},
		"a wait before anything is installed":    {[]result{waiting}, "Unknown WaitingForDependency"},
		"a wait with an earlier version applied": {[]result{healthy, waiting}, "True Healthy"},
	} {
		binding := &addonsv1.ResourceSetBinding{}
		for _, next := range c.results {
			binding.Status = status.ComputeBindingStatus(binding, next)
		}
		condition := status.GetCondition(binding.Status.Conditions, addonsv1.HealthyCondition)
		NewWithT(t).Expect(string(condition.Status)+" "+condition.Reason).To(Equal(c.expected), name)
	}
}
