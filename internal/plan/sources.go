package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// sourceState is a rendered source and its progress on the cluster.
type sourceState struct {
	rendered render.Source
	name     string
	// record is nil if the source has never been fully applied.
	record *addonsv1.AppliedSource
	// keys lists its objects, including those that an earlier source also contains.
	keys []manifest.Key
	// isApplyOnce is true if its strategy is ApplyOnce.
	isApplyOnce bool
	// appliedOnce is true for an ApplyOnce source that has been applied. The inventory then defines its objects.
	appliedOnce bool
	// unusable is true if it is not finished and has an error, so that none of its objects may be applied.
	unusable           bool
	hasUnservedObjects bool
	// isHeld is true if its changes must wait for the rollout.
	isHeld bool
	// fullyApplied is true once the results of the writes show that all its objects are applied.
	fullyApplied bool
}

func (s *sourceState) isReadyOnce() bool { return s.record != nil && s.record.ReadyOnce }

func (s *sourceState) updateReadyOnce(isReady bool) {
	if s.record != nil {
		s.record.ReadyOnce = s.isApplyOnce && !s.record.ApplyPending && (s.record.ReadyOnce || isReady)
	}
}

func (p *planner) loadSources() {
	for _, err := range p.desired.Content.Errs {
		p.addFailure(addonsv1.SourceFailedReason, err.Error())
		p.contentIncomplete = true
	}
	for _, rendered := range p.desired.Content.Sources {
		p.sources = append(p.sources, &sourceState{
			rendered: rendered, name: rendered.Ref.String(), record: findAppliedSource(p.record.Sources, rendered.Ref),
			isApplyOnce: p.desired.Spec.StrategyOf(rendered.Spec) == addonsv1.ApplyOnce,
		})
	}
	p.reopenSources()
	reapplyRequested := p.consumeReapply()
	for _, source := range p.sources {
		if upgraded := p.consumeUpgrade(source); upgraded || reapplyRequested {
			p.markApplyPending(source)
		}
	}
	hasPendingObjects, hasLostObjects := map[string]bool{}, map[string]bool{}
	for _, entry := range p.inventory {
		hasPendingObjects[entry.Source] = hasPendingObjects[entry.Source] || entry.ApplyPending
		hasLostObjects[entry.Source] = hasLostObjects[entry.Source] || entry.Lost
	}
	for _, source := range p.sources {
		source.appliedOnce = source.isApplyOnce && source.record != nil && !source.record.ApplyPending && !hasPendingObjects[source.name]
		switch err := source.rendered.Err; {
		case err == nil:
			p.holdClusterInput(source)
		case source.appliedOnce && !hasLostObjects[source.name]:
			p.warnings = append(p.warnings, "an ApplyOnce source that is finished cannot be used: "+err.Error())
		default:
			source.unusable = true
			p.addFailure(addonsv1.SourceFailedReason, err.Error())
		}
	}
}

// holdClusterInput makes an edit wait for the rollout if no revision covers it.
func (p *planner) holdClusterInput(source *sourceState) {
	source.isHeld = p.desired.HoldsClusterInputs && source.rendered.ReadsClusterInput && p.record.Revision == p.desired.Revision &&
		source.record != nil && !source.appliedOnce && !p.isSameHash(source.record.Hash, source.rendered.Hash)
	if source.isHeld {
		p.addIssue(Issue{Reason: addonsv1.WaitingForRolloutReason, Message: "a change of " + source.name + " is waiting for the rollout to admit the cluster"})
	}
}

// recordSourceResult sets fullyApplied and, if that is true, records the source's hash.
func (p *planner) recordSourceResult(source *sourceState, now metav1.Time) {
	isNotApplied := func(key manifest.Key) bool { return p.objects[key] == nil || p.objects[key].notApplied }
	source.fullyApplied = !source.unusable && !source.isHeld && !source.hasUnservedObjects && (source.appliedOnce || !slices.ContainsFunc(source.keys, isNotApplied))
	if !source.fullyApplied || source.appliedOnce {
		return
	}
	if rendered := source.rendered; source.record == nil || source.record.ApplyPending || !p.isSameHash(source.record.Hash, rendered.Hash) {
		source.record = &addonsv1.AppliedSource{
			Kind: rendered.Ref.Kind, Name: rendered.Ref.Name, Hash: rendered.Hash, AppliedAt: now, KubernetesVersion: p.getTrackedVersion(source),
		}
	}
}

// isFullyApplied reports whether every desired object is known and applied.
func (p *planner) isFullyApplied() bool {
	return !p.contentIncomplete && !slices.ContainsFunc(p.sources, func(source *sourceState) bool { return !source.fullyApplied })
}

// buildSourceRecords retains the record of a removed source while it has objects, or while an error leaves it unknown
// whether the source was removed.
func (p *planner) buildSourceRecords() []addonsv1.AppliedSource {
	var records []addonsv1.AppliedSource
	for _, source := range p.sources {
		if source.record != nil {
			records = append(records, *source.record)
		}
	}
	for _, previous := range p.record.Sources {
		name := formatSourceName(previous)
		isFromSource := func(entry *addonsv1.AppliedObject) bool { return entry.Source == name }
		if p.findSource(name) == nil && (p.hasUnusableContent() || p.hasEntry(isFromSource)) {
			records = append(records, previous)
		}
	}
	return records
}

func formatSourceName(source addonsv1.AppliedSource) string {
	return render.Ref{Kind: source.Kind, Name: source.Name}.String()
}

func (p *planner) hasUnusableContent() bool {
	return p.contentIncomplete || slices.ContainsFunc(p.sources, func(source *sourceState) bool { return source.unusable })
}

func (p *planner) findSource(name string) *sourceState {
	for _, source := range p.sources {
		if source.name == name {
			return source
		}
	}
	return nil
}

func (p *planner) listOutdatedSources() []string {
	var names []string
	for _, source := range p.sources {
		if source.appliedOnce && source.rendered.Err == nil && !p.isSameHash(source.record.Hash, source.rendered.Hash) {
			names = append(names, source.name)
		}
	}
	return names
}

// recordRevision does not record a revision that ApplyOnce or an error keeps from the cluster, unless a rollout needs
// it to track the cluster.
func (p *planner) recordRevision() {
	p.record.FromRollout, p.record.RevisionDigest = p.desired.FromRollout, p.desired.RevisionDigest
	hasError := func(source *sourceState) bool { return source.rendered.Err != nil }
	if p.desired.FromRollout || (len(p.listOutdatedSources()) == 0 && !p.hasUnusableContent() && !slices.ContainsFunc(p.sources, hasError)) {
		p.record.Revision = p.desired.Revision
	} else if p.hasPlainSensitiveHash() {
		// The revision is as old as that hash, and so has no salt.
		p.record.Revision = ""
	}
}
