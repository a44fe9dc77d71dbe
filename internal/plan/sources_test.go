package plan_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func newMissingSource(name string) render.Source {
	return render.Source{Ref: render.Ref{Kind: addonsv1.ConfigMapKind, Name: name}, Err: errors.New("missing")}
}

func TestNewApplyOnceSetRetainsWhatTheDeletedOneApplied(t *testing.T) {
	f := newFixture(t)
	f.desired.Spec.Strategy = addonsv1.ApplyOnce
	f.install(retainedConfigMap, staleConfigMap)
	f.record.SetDeleted = true
	f.setManifests(retainedConfigMap, otherConfigMap)
	// The first attempt fails, so the second starts from a record without the mark.
	f.failsWrites = true
	f.record = f.applyWrites().RecordRemovalResults(nil).Summarize().Record
	f.failsWrites = false
	f.g.Expect(f.buildPlan().Writes).To(ConsistOf(HaveField("Key.Name", "other")))
	f.g.Expect(f.applyWrites().PlanRemovals(nil).Operations).To(BeEmpty())
}

func TestObjectsOfReplacedSourceAreMonitoredUntilTheReplacementIsApplied(t *testing.T) {
	f := newFixture(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: default}}`)
	f.cluster.statesByName["app"] = live.State{UID: "app", Health: live.Health{Status: live.Failed, Message: "down"}}
	f.desired.Content = render.Result{Sources: []render.Source{newMissingSource("replacement")}}
	final := f.applyWrites().RecordRemovalResults(nil)
	f.g.Expect(final.AssessHealth(plan.HealthInput{}).Issues).To(matchIssue("^Unhealthy: Deployment/default/app"))
	scopes, _ := final.ListWatchScopes()
	f.g.Expect(scopes).To(HaveLen(1))

	f.setManifests(otherConfigMap)
	f.g.Expect(f.applyWrites().RecordRemovalResults(nil).AssessHealth(plan.HealthInput{}).Issues).To(BeEmpty(), "the object is about to be removed")
}

func TestMigrationDropsRevisionThatCannotBeReplaced(t *testing.T) {
	f := newFixture(t)
	f.desired.Spec.Strategy, f.desired.Revision = addonsv1.ApplyOnce, "unsalted"
	f.install(retainedConfigMap)
	f.findEntry("retained").Sensitive = true
	f.desired.Revision, f.desired.Content = "salted", render.Result{Sources: []render.Source{newMissingSource("main")}}
	record := applyAll(plan.New(plan.Input{Desired: f.desired, Record: f.record, Cluster: f.cluster, DigestKey: plan.DigestKey("key")}), f.desired)
	f.g.Expect(record.Revision).To(BeEmpty())
	f.g.Expect(record.Objects).To(HaveEach(HaveField("Hash", HavePrefix("hmac:"))))
	f.g.Expect(record.Sources).To(HaveEach(HaveField("Hash", HavePrefix("hmac:"))))
}
