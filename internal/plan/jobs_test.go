package plan_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
)

const expiringJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: job, namespace: default}, spec: {ttlSecondsAfterFinished: 60}}`

func TestAbsentJobIsCreatedOnlyIfItCannotHaveRun(t *testing.T) {
	sendTime := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	lost, rejected := &changeset.ApplyError{MayBePersisted: true}, &changeset.ApplyError{Class: changeset.Denied}
	for name, c := range map[string]struct {
		// firstErr is nil if the manager stopped after it stored the intent.
		firstErr  *changeset.ApplyError
		elapsed   time.Duration
		setup     func(*fixture)
		isCreated bool
	}{
		"a lost response, within the TTL": {lost, 59 * time.Second, func(*fixture) {}, true},
		"a lost response, after the TTL":  {lost, time.Minute, func(*fixture) {}, false},
		"a crash, after the TTL":          {nil, time.Minute, func(*fixture) {}, false},
		"a rejection":                     {rejected, time.Hour, func(*fixture) {}, true},
		"a watch that saw no Job":         {lost, time.Hour, func(f *fixture) { f.cluster.watchedSince = sendTime }, true},
		"a watch that started later":      {lost, time.Hour, func(f *fixture) { f.cluster.watchedSince = sendTime.Add(time.Second) }, false},
		"a watch that saw the Job deleted": {lost, time.Second, func(f *fixture) {
			f.cluster.watchedSince, f.cluster.statesByName["job"] = sendTime, live.State{UID: "deleted", NotFound: true}
		}, false},
		"a reapply": {lost, time.Hour, func(f *fixture) { f.desired.Reapply.Set = "again" }, true},
		"an edit":   {lost, time.Hour, func(f *fixture) { f.setManifests(withChangedContent(expiringJob)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.cluster = newMemoryCluster(newResource("batch", "Job", true))
			f.setManifests(expiringJob)
			first := f.buildPlan()
			f.record = first.BuildIntent(sendTime)
			if c.firstErr != nil {
				f.record = first.RecordApplyResults([]changeset.Result{{Err: c.firstErr}}, metav1.Time{}).RecordPatchResults(nil).RecordRemovalResults(nil).Summarize().Record
			}
			c.setup(f)
			second := f.buildPlan()
			second.Writes[0].Live = &live.State{NotFound: true}
			second.BuildIntent(sendTime.Add(c.elapsed))
			isCreated := second.Writes[0].SkipReason == nil
			f.g.Expect(isCreated).To(Equal(c.isCreated))
		})
	}
}

func TestRetryOfJobDoesNotForgetThatItMayHaveRun(t *testing.T) {
	type attempt struct {
		seconds int
		live    *live.State
		// err is nil if the manager stopped after it stored the intent.
		err *changeset.ApplyError
	}
	lost, throttled, blocked := &changeset.ApplyError{MayBePersisted: true}, &changeset.ApplyError{}, &changeset.ApplyError{Class: changeset.Blocked}
	absent, present := &live.State{NotFound: true}, &live.State{UID: "created"}
	for name, attempts := range map[string][]attempt{
		"a retry that finds the Job and is throttled": {{0, nil, lost}, {1, present, throttled}, {3600, absent, nil}},
		"a retry that finds the Job and is lost too":  {{0, nil, lost}, {50, present, lost}, {70, absent, nil}},
		"a crash after the Job was blocked":           {{0, nil, blocked}, {1, absent, nil}, {3600, absent, nil}},
	} {
		f := newFixture(t)
		f.cluster = newMemoryCluster(newResource("batch", "Job", true))
		f.setManifests(expiringJob)
		for i, next := range attempts {
			phase := f.buildPlan()
			phase.Writes[0].Live = next.live
			f.record = phase.BuildIntent(time.Date(2030, 1, 1, 0, 0, next.seconds, 0, time.UTC))
			isSkipped := phase.Writes[0].SkipReason != nil
			f.g.Expect(isSkipped).To(Equal(i == len(attempts)-1), "%s, attempt %d", name, i)
			if next.err != nil {
				f.record = phase.RecordApplyResults([]changeset.Result{{Err: next.err}}, metav1.Time{}).RecordPatchResults(nil).RecordRemovalResults(nil).Summarize().Record
			}
		}
	}
}
