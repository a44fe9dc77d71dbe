package engine

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/plan"
)

func TestIsFinished(t *testing.T) {
	type issues = []plan.Issue
	failure, wait, secondaryWait := plan.Issue{Failed: true}, plan.Issue{}, plan.Issue{Secondary: true}
	for name, tc := range map[string]struct {
		result                       SyncResult
		expected, expectedWithHealth bool
	}{
		"success":                               {SyncResult{}, true, true},
		"a pending drift check":                 {SyncResult{DriftCheckPending: true}, false, false},
		"a failure and a pending drift check":   {SyncResult{Issues: issues{failure}, DriftCheckPending: true}, false, false},
		"a failure":                             {SyncResult{Issues: issues{failure}}, true, true},
		"a wait":                                {SyncResult{Issues: issues{wait}}, false, false},
		"a secondary wait":                      {SyncResult{Issues: issues{secondaryWait}}, false, false},
		"a failure and a secondary wait":        {SyncResult{Issues: issues{failure, secondaryWait}}, true, true},
		"a failure and an independent wait":     {SyncResult{Issues: issues{failure, wait}}, false, false},
		"a pending health check":                {SyncResult{HealthCheckPending: true}, true, false},
		"a progressing object":                  {SyncResult{HealthIssues: issues{wait}}, true, false},
		"a progressing and an unhealthy object": {SyncResult{HealthIssues: issues{wait, failure}, HealthCheckPending: true}, true, true},
	} {
		g := NewWithT(t)
		g.Expect(IsFinished(tc.result, false)).To(Equal(tc.expected), name)
		g.Expect(IsFinished(tc.result, true)).To(Equal(tc.expectedWithHealth), "%s, with waitForHealth", name)
	}
}
