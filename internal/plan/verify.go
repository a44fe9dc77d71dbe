package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// maxReportedPointers limits the fields that one message names.
const maxReportedPointers = 3

// Verifications caches the comparisons of live objects with their manifests, where the record has no newer result.
// A change by another client therefore costs one read and no write.
type Verifications map[manifest.Key]verification

type verification struct {
	// stateDigest identifies the manifest and the live state that were compared.
	stateDigest string
	// drift is nil if they match.
	drift      *Drift
	cededPaths []string
	// latest is set in the sync that made the comparison, whose read can be newer than the watch.
	latest *changeset.Comparison
}

// RecordComparisons takes one result for each of Comparisons, and returns the Input.Verifications of the next plan.
func (a *ApplyPhase) RecordComparisons(results []changeset.Comparison) Verifications {
	p, verifications := a.planner, Verifications{}
	maps.Copy(verifications, p.previousVerifications)
	for i, result := range results {
		desired := p.objects[a.Comparisons[i].Key]
		verifications[desired.target.Key] = verification{
			stateDigest: p.digestState(desired, result.State), drift: describeDifferences(desired, result), cededPaths: result.CededPaths, latest: &results[i],
		}
	}
	return verifications
}

// verifyValues returns the drift of an existing object, if any. known is false if it must be compared first.
func (p *planner) verifyValues(desired *desiredObject, entry *addonsv1.AppliedObject, state live.State) (drift *Drift, known bool) {
	key, stateDigest := desired.target.Key, p.digestState(desired, state)
	result, isCached := p.previousVerifications[key]
	switch {
	case isCached && result.stateDigest == stateDigest:
	case !p.distrustsRecord && entry.VerifiedState == p.digestStoredState(desired, state):
		result = verification{stateDigest: stateDigest, cededPaths: entry.CededPaths}
	default:
		p.comparisons = append(p.comparisons, p.newWrite(desired, entry))
		return nil, false
	}
	if result.latest = nil; result.stateDigest != entry.VerifiedState {
		p.verifications[key] = result
	}
	if result.drift == nil {
		entry.VerifiedState = p.digestStoredState(desired, state)
	}
	if result.drift == nil || p.desired.Spec.Drift == addonsv1.DriftReport {
		entry.CededPaths = result.cededPaths
	}
	return result.drift, true
}

// recordVerifiedWrite takes the response to a write as correct, whatever defaulting and admission have changed.
func (p *planner) recordVerifiedWrite(desired *desiredObject, entry *addonsv1.AppliedObject, state live.State) {
	entry.VerifiedState, entry.CededPaths = "", nil
	if p.watchesDrift(desired.source) {
		entry.VerifiedState = p.digestStoredState(desired, state)
		p.verifications[desired.target.Key] = verification{stateDigest: p.digestState(desired, state)}
	}
}

func (p *planner) digestState(desired *desiredObject, state live.State) string {
	return p.digestWithIgnoreRule(desired, desired.object.Hash+string(state.Fingerprint[:]))
}

// digestStoredState returns the value for VerifiedState. For a sensitive object it does not depend on the content.
func (p *planner) digestStoredState(desired *desiredObject, state live.State) string {
	if desired.object.Sensitive {
		return p.digestWithIgnoreRule(desired, string(state.UID)+state.ResourceVersion)
	}
	return p.digestState(desired, state)
}

// digestWithIgnoreRule includes the ignored fields, so that an object is compared again when they change.
func (p *planner) digestWithIgnoreRule(desired *desiredObject, text string) string {
	if rule := p.selectIgnoreRule(desired); len(rule.Pointers)+len(rule.Managers) > 0 {
		text += fmt.Sprintf("%q", rule)
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// describeDifferences returns nil if comparison has none.
func describeDifferences(desired *desiredObject, comparison changeset.Comparison) *Drift {
	if len(comparison.Differences) == 0 {
		return nil
	}
	drift := &Drift{Description: "the object was changed"}
	var pointers, quotedPointers []string
	for _, difference := range comparison.Differences {
		drift.Manager = cmp.Or(drift.Manager, difference.Manager)
		if pointer := desired.object.Redact(difference.Pointer); len(pointers) < maxReportedPointers && !slices.Contains(pointers, pointer) {
			pointers, quotedPointers = append(pointers, pointer), append(quotedPointers, strconv.Quote(pointer))
		}
	}
	if drift.Manager = cmp.Or(drift.Manager, comparison.State.LastEditor); drift.Manager != "" {
		drift.Description += ", last by " + drift.Manager + ","
	}
	drift.Description += " at " + strings.Join(pointers, ", ")
	key := desired.target.Key
	drift.IgnoreRule = fmt.Sprintf("{target: {kind: %s, name: %q}, jsonPointers: [%s]}", key.Kind, regexp.QuoteMeta(key.Name), strings.Join(quotedPointers, ", "))
	return drift
}
