package engine

import (
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

func (s *syncScope) addRetryWatch(scope live.WatchScope) {
	if !slices.Contains(s.retryWatches, scope) {
		s.retryWatches = append(s.retryWatches, scope)
	}
}

func (s *syncScope) setWatches(scopes []live.WatchScope) {
	s.state.watchScopes = scopes
	s.conn.SetWatches(s.applier.FieldManager, scopes, s.request.OnChange)
}

// updateWatches starts and stops the set's watches. It reports those that fail, because the state of their objects is
// then unknown.
func (s *syncScope) updateWatches(phase *plan.FinalPhase) (watchCount int) {
	scopes, writtenStates := phase.ListWatchScopes()
	for _, scope := range s.retryWatches {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	s.setWatches(scopes)
	for _, scope := range scopes {
		for _, state := range writtenStates[scope] {
			s.conn.RecordWrite(scope, state)
		}
		if err := s.conn.WatchStatus(scope).Err; err != nil {
			s.recordWatchError(err)
		}
	}
	return len(scopes)
}

func (s *syncScope) recordWatchError(err error) {
	issue := plan.Issue{Reason: addonsv1.WaitingForObjectReason, Message: err.Error()}
	s.result.WatchFailed = true
	s.result.HealthIssues = append(s.result.HealthIssues, issue)
	if s.result.DriftCheckPending {
		s.result.Issues = append(s.result.Issues, issue)
	}
}
