package engine

import (
	"context"
	"time"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const (
	// nodeGracePeriod gives the DaemonSet controller time to schedule pods on the first Node.
	nodeGracePeriod = 3 * time.Second
	// statusGracePeriod is how long a controller has to give a new custom resource a status. Many never do.
	statusGracePeriod = 30 * time.Second
)

var allNodes = live.WatchScope{All: true, Resource: live.Resource{Version: "v1", Kind: "Node", Plural: "nodes"}}

// checkHealth adds the health of the applied objects to the result.
func (s *syncScope) checkHealth(ctx context.Context, phase *plan.FinalPhase) error {
	if s.request.DryRun {
		return nil
	}
	nodes, remainingGrace := s.getNodePresence()
	if s.result.ChangedCount > 0 {
		s.state.statusDeadline = time.Time{}
	}
	input := plan.HealthInput{Nodes: nodes, StatusGraceExpired: !s.state.statusDeadline.IsZero() && time.Now().After(s.state.statusDeadline)}
	health := phase.AssessHealth(input)
	if health.WaitsForDiscovery {
		if err := s.conn.RefreshDiscovery(ctx); err != nil {
			return err
		}
		health = phase.AssessHealth(input)
		s.needsRequeue = s.needsRequeue || health.WaitsForDiscovery
	}
	if health.NeedsNodes {
		s.addRetryWatch(allNodes)
		if remainingGrace > 0 {
			s.requeueAfter(remainingGrace)
		}
	}
	for _, scope := range health.Watches {
		s.addRetryWatch(scope)
	}
	s.updateStatusDeadline(health)
	s.result.HealthIssues, s.result.HealthCheckPending = health.Issues, health.Pending
	return nil
}

// updateStatusDeadline starts statusGracePeriod once the other objects are healthy, since one may be the controller.
func (s *syncScope) updateStatusDeadline(health plan.HealthAssessment) {
	if health.UnreportedCount == 0 || health.Pending || len(health.Issues) > health.UnreportedCount || len(s.result.Issues) > 0 {
		s.state.statusDeadline = time.Time{}
		return
	}
	if s.state.statusDeadline.IsZero() {
		s.state.statusDeadline = time.Now().Add(statusGracePeriod)
	}
	s.requeueAfter(time.Until(s.state.statusDeadline))
}

// getNodePresence reports whether the cluster has Nodes. The first Node counts only after nodeGracePeriod.
func (s *syncScope) getNodePresence() (nodes plan.NodePresence, remainingGrace time.Duration) {
	watch := s.conn.WatchStatus(allNodes)
	remainingGrace = nodeGracePeriod - time.Since(watch.FirstObjectTime)
	switch {
	case watch.ObjectCount > 0 && remainingGrace <= 0:
		return plan.SomeNodes, 0
	case watch.Synced:
		return plan.NoNodes, remainingGrace
	}
	return plan.NodesUnknown, 0
}
