package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

var storageClassResource = live.Resource{Group: storagev1.GroupName, Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}

// HealthInput is what health depends on, besides the applied objects.
type HealthInput struct {
	Nodes NodePresence
	// StatusGraceExpired is true once new custom resources have had the time to get a status.
	StatusGraceExpired bool
}

// HealthAssessment is the health of the applied objects.
type HealthAssessment struct {
	Issues []Issue
	// Pending is true if a watch has not reported on an object yet.
	Pending bool
	// WaitsForDiscovery is true if a kind is not in discovery. No watch reports when it appears there.
	WaitsForDiscovery bool
	// NeedsNodes is true if the health of a DaemonSet depends on whether the cluster has Nodes.
	NeedsNodes bool
	// UnreportedCount is the number of Issues that are about a new custom resource with no status.
	UnreportedCount int
	// Watches cover the other objects on which health depends.
	Watches []live.WatchScope
}

// NodePresence describes whether a cluster has Nodes.
type NodePresence int

// Values of NodePresence.
const (
	NodesUnknown NodePresence = iota
	NoNodes
	SomeNodes
)

// healthAssessor is the state of one call of AssessHealth.
type healthAssessor struct {
	planner    *planner
	input      HealthInput
	assessment HealthAssessment
	// unscheduledSources has the sources with a DaemonSet that has no desired pods.
	unscheduledSources map[string]bool
}

// AssessHealth evaluates the health of the applied objects, and sets ReadyOnce on each ApplyOnce source that is Ready.
func (f *FinalPhase) AssessHealth(input HealthInput) HealthAssessment {
	p := f.planner
	a := &healthAssessor{planner: p, input: input, unscheduledSources: map[string]bool{}}
	notReady, isFullyApplied := map[*sourceState]bool{}, p.isFullyApplied()
	for _, key := range sortedKeys(p.inventory) {
		entry := p.inventory[key]
		source := p.findSource(entry.Source)
		if !p.isMonitored(entry, isFullyApplied) {
			continue
		}
		switch issue, known := a.checkEntry(entry); {
		case !known:
			a.assessment.Pending, notReady[source] = true, true
		case issue != nil:
			issue.Message, notReady[source] = key.String()+": "+issue.Message, true
			a.assessment.Issues = append(a.assessment.Issues, *issue)
		}
	}
	for _, source := range p.sources {
		source.updateReadyOnce(source.fullyApplied && !notReady[source])
		a.assessment.NeedsNodes = a.assessment.NeedsNodes || (a.unscheduledSources[source.name] && !source.isReadyOnce())
	}
	return a.assessment
}

// isMonitored reports whether an object is applied and its health still matters. That of an object which no source
// contains does until its replacement is applied.
func (p *planner) isMonitored(entry *addonsv1.AppliedObject, isFullyApplied bool) bool {
	source := p.findSource(entry.Source)
	switch {
	case entry.Hash == "" || p.desired.Uninstall:
		return false
	case source == nil:
		wasReadyOnce := func(record addonsv1.AppliedSource) bool {
			return record.ReadyOnce && formatSourceName(record) == entry.Source
		}
		return !isFullyApplied && !entry.ReadyOnce && !slices.ContainsFunc(p.record.Sources, wasReadyOnce)
	case source.isApplyOnce && (entry.ReadyOnce || source.appliedOnce):
		return !entry.ReadyOnce && !source.isReadyOnce()
	}
	return !isFullyApplied || p.objects[KeyOf(entry)] != nil
}

// checkEntry returns nil for a healthy object. known is false if a watch has yet to report.
func (a *healthAssessor) checkEntry(entry *addonsv1.AppliedObject) (issue *Issue, known bool) {
	p, kind := a.planner, KeyOf(entry).GroupKind()
	if manifest.IsCRD(kind) && !p.isCRDServed(KeyOf(entry)) {
		a.assessment.WaitsForDiscovery = true
		return newProgressIssue("the CRD is not established"), true
	}
	if !p.hasHealth(kind) {
		return nil, true
	}
	resource, served := p.findResource(entry)
	if !served {
		a.assessment.WaitsForDiscovery = true
		return newProgressIssue("the cluster does not serve this kind"), true
	}
	state, known := p.lookupLiveState(entry, resource)
	if entry.Expires && known {
		if issue := checkExpiringJob(entry, state); state.NotFound || state.Terminating {
			return issue, true
		}
	}
	switch {
	case !known:
		return nil, false
	case state.NotFound:
		return newProgressIssue("the object does not exist"), true
	case state.Terminating:
		return newProgressIssue(p.redactMessage(entry, state.DescribeTermination())), true
	}
	return a.checkHealth(entry, state.Health)
}

// checkHealth is checkEntry for an object that exists.
func (a *healthAssessor) checkHealth(entry *addonsv1.AppliedObject, health live.Health) (issue *Issue, known bool) {
	entry.AwaitsStatus = entry.AwaitsStatus && health.Status == live.Unreported && !a.input.StatusGraceExpired && a.planner.mayGetStatus(entry)
	isHealthy, known := false, true
	switch health.Status {
	case live.Healthy:
		isHealthy = true
	case live.Progressing:
	case live.Failed:
		return &Issue{Reason: addonsv1.UnhealthyReason, Message: a.planner.redactMessage(entry, health.Message), Failed: true}, true
	case live.Unscheduled:
		a.unscheduledSources[entry.Source] = true
		isHealthy, known = a.input.Nodes == SomeNodes, a.input.Nodes != NodesUnknown
	case live.Unreported:
		if entry.AwaitsStatus {
			a.assessment.UnreportedCount++
			return newProgressIssue("the object has no status yet"), true
		}
		isHealthy = true
	case live.Unclaimed:
		scope := live.WatchScope{Resource: storageClassResource, Name: health.StorageClass}
		a.assessment.Watches = append(a.assessment.Watches, scope)
		class, isClassKnown := a.planner.cluster.Lookup(scope, "", scope.Name)
		isHealthy, known = class.WaitsForConsumer && !class.NotFound, isClassKnown
	}
	if isHealthy || !known {
		return nil, known
	}
	return newProgressIssue(a.planner.redactMessage(entry, health.Message)), true
}

func newProgressIssue(message string) *Issue {
	return &Issue{Reason: addonsv1.ProgressingReason, Message: message}
}

func (p *planner) hasHealth(kind schema.GroupKind) bool {
	return live.HasHealth(kind) || p.desired.HealthChecks[kind] != nil
}

// mayGetStatus is also true for a kind that is too new to be in discovery.
func (p *planner) mayGetStatus(entry *addonsv1.AppliedObject) bool {
	kind, discovery := KeyOf(entry).GroupKind(), p.cluster.Discovery()
	_, served := discovery.FindResource(kind, "")
	return !served || discovery.HasStatus(kind)
}

// isCRDServed uses discovery, because a watch of a CRD's status would transfer its whole schema with each event.
func (p *planner) isCRDServed(key manifest.Key) bool {
	desired := p.objects[key]
	if desired == nil || desired.object.CRD == nil || len(desired.object.CRD.Versions) == 0 {
		return true
	}
	crd := desired.object.CRD
	resource, served := p.cluster.Discovery().FindResource(schema.GroupKind{Group: crd.Group, Kind: crd.Kind}, "")
	return served && resource.Plural == crd.Plural
}

// redactMessage replaces the whole message about a sensitive object whose applied manifest is not available.
func (p *planner) redactMessage(entry *addonsv1.AppliedObject, message string) string {
	if desired := p.objects[KeyOf(entry)]; desired != nil && p.isSameHash(desired.object.Hash, entry.Hash) {
		return desired.object.Redact(message)
	}
	if entry.Sensitive {
		return "the object is not ready"
	}
	return message
}

// digestWorkloads identifies the applied content of the objects in record that have health. While it is the same, a
// loss of health is not caused by an update.
func (p *planner) digestWorkloads(record addonsv1.Record) string {
	digest := sha256.New()
	for i, entry := range record.Objects {
		if key := KeyOf(&record.Objects[i]); entry.Hash != "" && p.hasHealth(key.GroupKind()) {
			_, _ = fmt.Fprintln(digest, entry.Hash)
			if key.Kind == "Job" {
				// Each instance has to run anew.
				_, _ = fmt.Fprintln(digest, entry.UID)
			}
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
