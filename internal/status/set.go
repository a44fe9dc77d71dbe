package status

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// SetSummary is the input for the status of a set.
type SetSummary struct {
	Revision string
	// Issues are those of the set itself, which do not depend on a cluster.
	Issues []plan.Issue
	// Clusters are in a stable order.
	Clusters      []ClusterState
	PausedMessage string
	// MoveBlockers describe what clusterctl move would not move, or another owner could delete.
	MoveBlockers []string
	Rollout      *addonsv1.RolloutStatus
}

// ComputeSetStatus returns the status of set.
func ComputeSetStatus(set addonsv1.Set, summary SetSummary) addonsv1.ResourceSetStatus {
	summary.Issues = sortIssues(summary.Issues)
	counts, failures := summary.countClusters(), summary.listFailures()
	applied := summary.computeAppliedCondition(counts, failures)
	return addonsv1.ResourceSetStatus{
		ObservedGeneration: set.GetGeneration(), Revision: summary.Revision, Clusters: counts,
		Failures: truncateList(failures), Rollout: summary.Rollout,
		Conditions: setConditions(set.SetStatus().Conditions, set.GetGeneration(),
			withType(addonsv1.ResourcesAppliedCondition, applied), withType(addonsv1.ReadyCondition, summary.computeReadyCondition(counts, applied)),
			newPausedCondition(summary.PausedMessage), summary.computeMovableCondition(),
			withType(addonsv1.HealthyCondition, summary.computeHealthyCondition(counts))),
	}
}

func (s SetSummary) countClusters() (counts addonsv1.ClusterCounts) {
	for _, cluster := range s.Clusters {
		if cluster.Deselected {
			continue
		}
		counts.Matched++
		switch {
		case cluster.Applied.Status == metav1.ConditionTrue:
			counts.Applied++
		case cluster.Applied.Status == metav1.ConditionFalse, cluster.Healthy.Status == metav1.ConditionFalse:
			counts.Failed++
		default:
			counts.Waiting++
		}
		if cluster.Ready.Status == metav1.ConditionTrue {
			counts.Ready++
		}
		switch cluster.Healthy.Status {
		case metav1.ConditionTrue:
			counts.Healthy++
		case metav1.ConditionFalse:
			counts.Unhealthy++
		case metav1.ConditionUnknown:
		}
	}
	return counts
}

// listFailures lists a failure of the set itself once, and omits its repetitions on clusters.
func (s SetSummary) listFailures() []addonsv1.Failure {
	var setFailures, clusterFailures []addonsv1.Failure
	for _, issue := range s.Issues {
		if issue.Failed {
			setFailures = append(setFailures, addonsv1.Failure{Reason: issue.Reason, Message: issue.Message})
		}
	}
	for _, cluster := range s.Clusters {
		for _, failure := range cluster.Failures {
			if !slices.ContainsFunc(setFailures, func(other addonsv1.Failure) bool { return other.Message == failure.Message }) {
				failure.Cluster = cluster.Name
				clusterFailures = append(clusterFailures, failure)
			}
		}
	}
	return append(setFailures, clusterFailures...)
}

func (s SetSummary) computeAppliedCondition(counts addonsv1.ClusterCounts, failures []addonsv1.Failure) metav1.Condition {
	progress := fmt.Sprintf("the set is applied to %d/%d clusters", counts.Applied, counts.Matched)
	if len(failures) > 0 {
		messages := make([]string, len(truncateList(failures)))
		for i, failure := range truncateList(failures) {
			messages[i] = withClusterPrefix(failure.Cluster, failure.Message)
		}
		total := len(failures)
		for _, cluster := range s.Clusters {
			total += cluster.UnlistedFailureCount
		}
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: failures[0].Reason, Message: progress + "; " + joinMessages(messages, total)}
	}
	if len(s.Issues) > 0 {
		return summarizeIssues(s.Issues)
	}
	if waiting, ok := s.aggregateCondition(progress, func(c ClusterState) metav1.Condition { return c.Applied }); ok {
		return waiting
	}
	if counts.Matched == 0 {
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.NoClustersMatchedReason, Message: "the selector matches no Cluster"}
	}
	differingCount := 0
	for _, cluster := range s.Clusters {
		differingCount += cluster.DifferingObjectCount
	}
	if differingCount > 0 {
		progress += fmt.Sprintf("; ApplyOnce left %d objects with other content unchanged", differingCount)
	}
	if i := slices.IndexFunc(s.Clusters, func(c ClusterState) bool { return c.Applied.Message != "" }); i >= 0 {
		progress += "; " + withClusterPrefix(s.Clusters[i].Name, s.Clusters[i].Applied.Message)
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.AppliedReason, Message: progress}
}

func (s SetSummary) computeReadyCondition(counts addonsv1.ClusterCounts, applied metav1.Condition) metav1.Condition {
	if applied.Status != metav1.ConditionTrue || counts.Matched == 0 {
		return applied
	}
	progress := fmt.Sprintf("the set is Ready on %d/%d clusters", counts.Ready, counts.Matched)
	if notReady, ok := s.aggregateCondition(progress, func(c ClusterState) metav1.Condition { return c.Ready }); ok {
		return notReady
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.ReadyReason, Message: progress}
}

func (s SetSummary) computeHealthyCondition(counts addonsv1.ClusterCounts) metav1.Condition {
	progress := fmt.Sprintf("the objects are healthy on %d/%d clusters", counts.Healthy, counts.Matched)
	s.Clusters = slices.DeleteFunc(slices.Clone(s.Clusters), func(c ClusterState) bool {
		return c.Deselected || (counts.Unhealthy > 0 && c.Healthy.Status != metav1.ConditionFalse)
	})
	if notHealthy, ok := s.aggregateCondition(progress, func(c ClusterState) metav1.Condition { return c.Healthy }); ok {
		return notHealthy
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.HealthyReason, Message: progress}
}

// aggregateCondition joins the conditions that are not True. It returns false if there are none.
func (s SetSummary) aggregateCondition(progress string, getCondition func(ClusterState) metav1.Condition) (metav1.Condition, bool) {
	var result metav1.Condition
	var messages []string
	for _, cluster := range s.Clusters {
		if condition := getCondition(cluster); condition.Status != metav1.ConditionTrue {
			if messages == nil || condition.Reason == addonsv1.UnhealthyReason || condition.Reason == addonsv1.DegradedReason {
				result.Status, result.Reason = condition.Status, condition.Reason
			}
			messages = append(messages, withClusterPrefix(cluster.Name, condition.Message))
		}
	}
	result.Message = progress + "; " + joinMessages(messages, len(messages))
	return result, messages != nil
}

func withClusterPrefix(cluster, message string) string {
	if cluster == "" {
		return message
	}
	return "cluster " + cluster + ": " + message
}

func (s SetSummary) computeMovableCondition() metav1.Condition {
	if len(s.MoveBlockers) == 0 {
		return metav1.Condition{Type: addonsv1.MovableCondition, Status: metav1.ConditionTrue, Reason: addonsv1.MovableReason}
	}
	blockers := slices.Compact(slices.SortedFunc(slices.Values(s.MoveBlockers), strings.Compare))
	return metav1.Condition{
		Type: addonsv1.MovableCondition, Status: metav1.ConditionFalse, Reason: addonsv1.ForeignOwnerReason, Message: joinMessages(blockers, len(blockers)),
	}
}
