package controllers

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

func TestIsReportable(t *testing.T) {
	issues := []plan.Issue{{Failed: true}}
	for name, c := range map[string]struct {
		synced                         engine.SyncResult
		replacesCurrent, replacesStale bool
	}{
		"a complete result":                    {replacesCurrent: true, replacesStale: true},
		"a pending health check":               {synced: engine.SyncResult{HealthCheckPending: true}, replacesStale: true},
		"a pending drift check":                {synced: engine.SyncResult{DriftCheckPending: true}},
		"both checks pending":                  {synced: engine.SyncResult{DriftCheckPending: true, HealthCheckPending: true}},
		"a pending drift check with a failure": {synced: engine.SyncResult{DriftCheckPending: true, Issues: issues}, replacesStale: true},
		"a failed watch":                       {synced: engine.SyncResult{DriftCheckPending: true, WatchFailed: true}, replacesCurrent: true, replacesStale: true},
	} {
		g := NewWithT(t)
		g.Expect(isReportable(c.synced, true)).To(Equal(c.replacesCurrent), "%s, with a current status", name)
		g.Expect(isReportable(c.synced, false)).To(Equal(c.replacesStale), "%s, with a stale status", name)
	}
}
