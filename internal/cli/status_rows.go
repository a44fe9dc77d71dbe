package cli

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// phaseIdle is the phase of a set that selects no cluster.
const phaseIdle status.Phase = "Idle"

var (
	phaseOrder  = []status.Phase{status.PhaseFailed, status.PhaseUnhealthy, status.PhaseWaiting, status.PhaseApplied, status.PhaseReady, phaseIdle}
	phaseColors = map[status.Phase]color{
		status.PhaseFailed: red, status.PhaseUnhealthy: red, status.PhaseWaiting: yellow, status.PhaseApplied: yellow, status.PhaseReady: green,
	}
)

// stalenessCheck selects how rows treat a status that may predate a change of the sources.
type stalenessCheck int

const (
	// assumeUpToDate reads no source.
	assumeUpToDate stalenessCheck = iota
	// compareWithSources renders the current sources, as the controller does.
	compareWithSources
)

// statusRow is the status of a set on one cluster or, if Cluster is empty, of the set itself.
type statusRow struct {
	Namespace string       `json:"namespace,omitempty"`
	Set       string       `json:"set"`
	Cluster   string       `json:"cluster,omitempty"`
	State     status.Phase `json:"state"`
	Revision  string       `json:"revision,omitempty"`
	Reason    string       `json:"reason,omitempty"`
	Message   string       `json:"message,omitempty"`

	// hasOutdatedSource is true if ApplyOnce skips a change of a source.
	hasOutdatedSource bool
	// isApplied is true if the current content is applied, whatever its health.
	isApplied bool
}

func (r statusRow) withState(state status.Phase, reason, message string) statusRow {
	r.State, r.Reason, r.Message = state, reason, message
	return r
}

func (s *managementSnapshot) hasCluster(name string) bool {
	return slices.ContainsFunc(s.clusters, func(cluster clusterv1.Cluster) bool {
		return matchesClusterFilter(client.ObjectKeyFromObject(&cluster), name)
	})
}

// listRows returns the rows of sets, sorted by state with failures first.
func (s *managementSnapshot) listRows(ctx context.Context, sets []addonsv1.Set, clusterFilter string, check stalenessCheck) ([]statusRow, error) {
	rows := []statusRow{}
	for _, set := range sets {
		members, err := s.listMembers(ctx, set, clusterFilter)
		if err != nil {
			return nil, err
		}
		if len(members) == 0 && (clusterFilter != "" || (set.GetNamespace() == "" && set.SetStatus().Clusters.Matched > 0)) {
			continue // All clusters of the set are outside the scope.
		}
		base := statusRow{Namespace: set.GetNamespace(), Set: set.GetName()}
		if set.GetNamespace() == "" {
			base.Set = set.Reference().String()
		}
		rows = append(rows, s.buildSetRows(base, set, len(members), check)...)
		for _, member := range members {
			rows = append(rows, s.buildClusterRow(base, member, check))
		}
	}
	slices.SortStableFunc(rows, func(a, b statusRow) int {
		return cmp.Or(slices.Index(phaseOrder, a.State)-slices.Index(phaseOrder, b.State), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Set, b.Set))
	})
	return rows, s.resolver.Sources.Err()
}

// buildSetRows returns the rows about the set itself.
func (s *managementSnapshot) buildSetRows(base statusRow, set addonsv1.Set, clusterCount int, check stalenessCheck) []statusRow {
	reported := set.SetStatus()
	if reported.ObservedGeneration != set.GetGeneration() || (check == compareWithSources && !s.reportsCurrentRevision(set)) {
		return []statusRow{base.withState(status.PhaseWaiting, addonsv1.ApplyingReason, "the controller has not seen the latest change")}
	}
	var rows []statusRow
	for _, failure := range reported.Failures {
		if failure.Cluster == "" {
			rows = append(rows, base.withState(status.PhaseFailed, failure.Reason, failure.Message))
		}
	}
	if len(rows)+clusterCount > 0 {
		return rows
	}
	condition := status.GetCondition(reported.Conditions, addonsv1.ResourcesAppliedCondition)
	if condition.Status != metav1.ConditionTrue {
		return []statusRow{base.withState(status.PhaseWaiting, condition.Reason, condition.Message)}
	}
	return []statusRow{base.withState(phaseIdle, condition.Reason, condition.Message)}
}

func (s *managementSnapshot) reportsCurrentRevision(set addonsv1.Set) bool {
	current, err := s.resolver.GetCurrentSnapshot(set)
	return err == nil && current.Name == set.SetStatus().Revision
}

func (s *managementSnapshot) buildClusterRow(row statusRow, member management.Member, check stalenessCheck) statusRow {
	record, expected := member.Record(), status.ExpectAsReported(member.Binding)
	row.Cluster, row.Revision = member.DisplayName(), record.Revision
	if check == compareWithSources && member.HasDesiredState() {
		expected = s.resolver.ComputeDesiredState(member.Target, record, "").Expectation()
	}
	state := member.ComputeState(expected, member.Target.Set.SetStatus().Revision)
	row.isApplied = state.Applied.Status == metav1.ConditionTrue
	row.hasOutdatedSource = row.isApplied && len(member.Binding.Status.OutdatedSources) > 0
	return row.withState(state.Summarize())
}

// rowGroup is the clusters of one set that have the same state and message.
type rowGroup struct {
	row      statusRow
	clusters []string
	// totalClusterCount is the number of clusters of the set, in all groups.
	totalClusterCount int
}

// groupRows merges the rows of a set that have the same state and message. Messages beyond maxMessagesPerState,
// such as dial errors that each contain a different address, share one group.
func groupRows(rows []statusRow) []*rowGroup {
	const maxMessagesPerState = 5
	var groups []*rowGroup
	index, totals, messageCounts := map[statusRow]*rowGroup{}, map[statusRow]int{}, map[statusRow]int{}
	for _, r := range rows {
		cluster, set := r.Cluster, statusRow{Namespace: r.Namespace, Set: r.Set}
		key, stateKey := set.withState(r.State, "", r.Message), set.withState(r.State, "", "")
		if index[key] == nil {
			messageCounts[stateKey]++
			if messageCounts[stateKey] > maxMessagesPerState {
				key.Message = "these clusters have other messages; use -o wide to list them"
			}
		}
		if index[key] == nil {
			index[key] = &rowGroup{row: key}
			groups = append(groups, index[key])
		}
		if cluster != "" {
			index[key].clusters = append(index[key].clusters, cluster)
			totals[set]++
		}
	}
	for _, g := range groups {
		g.totalClusterCount = totals[statusRow{Namespace: g.row.Namespace, Set: g.row.Set}]
	}
	return groups
}
