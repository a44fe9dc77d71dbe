package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

const maxEarlierReapplies = 32

// consumeReapply reports whether a reapply annotation has a new value. The value is stored with the intent, so it
// takes effect once.
func (p *planner) consumeReapply() bool {
	before := p.record.Reapplied
	p.recordReapply("set", &p.record.Reapplied.Set, p.desired.Reapply.Set)
	p.recordReapply("binding", &p.record.Reapplied.Binding, p.desired.Reapply.Binding)
	return p.record.Reapplied != before
}

// recordReapply sets handled to requested, unless the annotation on owner has had that value before.
func (p *planner) recordReapply(owner string, handled *string, requested string) {
	digestValue := func(value string) string {
		sum := sha256.Sum256([]byte(owner + " " + value))
		return hex.EncodeToString(sum[:4])
	}
	earlier := p.record.EarlierReapplies
	if requested == "" || requested == *handled || slices.Contains(earlier, digestValue(requested)) {
		return
	}
	if *handled != "" {
		p.record.EarlierReapplies = slices.Concat(earlier[max(0, len(earlier)+1-maxEarlierReapplies):], []string{digestValue(*handled)})
	}
	*handled = requested
}

// consumeUpgrade reports whether the Kubernetes version has changed while the source had reapplyOn, and records it.
func (p *planner) consumeUpgrade(source *sourceState) bool {
	if source.record == nil {
		return false
	}
	before, after := source.record.KubernetesVersion, p.getTrackedVersion(source)
	source.record.KubernetesVersion = after
	return before != "" && after != "" && before != after
}

func (p *planner) getTrackedVersion(source *sourceState) string {
	if p.desired.reappliesOnUpgrade(source.rendered) {
		return p.desired.KubernetesVersion
	}
	return ""
}

func (p *planner) markApplyPending(source *sourceState) {
	if source.record != nil {
		source.record.ApplyPending = true
	}
	for _, entry := range p.inventory {
		if entry.Source == source.name {
			entry.ApplyPending, entry.FromEarlierSet, entry.Attempt = true, false, nil
		}
	}
}

// reopenSources handles the record of an earlier set of the same name: the ApplyOnce sources of this set are not
// finished, but the objects in the inventory stay as they are.
func (p *planner) reopenSources() {
	if !p.record.SetDeleted && !p.desired.RestoredFromCluster {
		return
	}
	wasReadyOnce := map[string]bool{}
	for _, record := range p.record.Sources {
		wasReadyOnce[formatSourceName(record)] = record.ReadyOnce
	}
	isEarlier := map[string]bool{}
	for _, entry := range p.inventory {
		// Only a Reconcile source has verified objects. It was never finished, so it needs no mark.
		source := p.findSource(entry.Source)
		wasReconciled := entry.VerifiedState != "" && !wasReadyOnce[entry.Source] && source != nil && source.isApplyOnce
		isEarlier[entry.Source] = isEarlier[entry.Source] || p.record.SetDeleted || (p.desired.RestoredFromCluster && wasReconciled)
	}
	for _, source := range p.sources {
		if isEarlier[source.name] && source.isApplyOnce && source.record != nil && !p.isSameHash(source.record.Hash, source.rendered.Hash) {
			source.record = nil
		}
	}
	for _, entry := range p.inventory {
		if isEarlier[entry.Source] && !entry.ApplyPending {
			entry.FromEarlierSet, entry.ReadyOnce = true, entry.ReadyOnce || wasReadyOnce[entry.Source]
		}
	}
	p.record.SetDeleted = false
}
