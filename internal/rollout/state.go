// Package rollout is the state machine that decides which clusters get a new revision, and when to stop. It does no I/O.
//
// A cluster must be admitted before it is updated or uninstalled, and the budget (spec.rollout.maxUnavailable) limits
// the number of admissions. An admitted cluster that stays Ready on the target revision becomes verified, which
// releases its admission. One that fails or exceeds the progress deadline stops the rollout.
//
// Only Advance changes a State, and a cluster is changed only after the State that admits it is stored. The budget is
// therefore enforced across restarts and leader changes.
package rollout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// State is the progress of a set's rollout. It is stored as JSON, so its JSON names must not change.
// Clusters are named "namespace/name".
type State struct {
	// Target is the revision that is being rolled out.
	Target string `json:"target"`
	// LastGood is the last verified revision whose rollout completed.
	LastGood string                `json:"lastGood,omitempty"`
	Phase    addonsv1.RolloutPhase `json:"phase"`
	// Cause names the cluster on which the rollout stopped, and the reason.
	Cause string `json:"cause,omitempty"`
	// Started is when the rollout of Target was started or last resumed.
	Started time.Time `json:"started"`
	// Admitted holds the admissions by cluster. They count against the budget.
	Admitted map[string]Admission `json:"admitted,omitempty"`
	// InputAdmitted holds the admissions for input updates. They count against the budget too.
	InputAdmitted map[string]InputAdmission `json:"inputAdmitted,omitempty"`
	// CanaryPassed is true once a canary has been verified on Target.
	CanaryPassed bool `json:"canaryPassed,omitempty"`
	// Verified lists the clusters that have stayed Ready on Target for minReadySeconds.
	Verified []string `json:"passed,omitempty"`
	// History lists the stored revisions, oldest first.
	History []Revision `json:"history"`
	// ObservedContentChange is true once Target has changed in the lifetime of this State. Until then, a cluster on an
	// unknown revision may have been kept there on purpose by a rollout whose history is lost.
	ObservedContentChange bool `json:"witnessed,omitempty"`
	// Reapply is the last observed value of the reapply annotation. A new value resumes a halted rollout.
	Reapply string `json:"reapply,omitempty"`
}

// Admission permits one cluster to be updated to the target revision, or to be uninstalled.
type Admission struct {
	// Since is when the cluster was admitted. The progress deadline is measured from it.
	Since time.Time `json:"since"`
	// ReadySince is when the cluster was first observed Ready on the target.
	ReadySince time.Time `json:"readySince,omitzero"`
	// WasUnhealthy is true if the cluster was not Ready before its admission. Its failure then does not stop the
	// rollout of a verified target.
	WasUnhealthy bool `json:"wasUnhealthy,omitempty"`
	// Uninstall is true if the cluster is admitted for uninstall.
	Uninstall bool `json:"uninstall,omitempty"`
}

// Revision is one entry of the history.
type Revision struct {
	Name string `json:"name"`
	// Digest identifies the content, and is an alias of Name. If it is empty, it is Name.
	Digest  string    `json:"digest,omitempty"`
	Created time.Time `json:"created"`
	// LastPhase is the phase that the last rollout of this revision reached.
	LastPhase addonsv1.RolloutPhase `json:"outcome"`
}

// GetDigest returns the digest under which the revision is stored.
func (r Revision) GetDigest() string { return cmp.Or(r.Digest, r.Name) }

// FindRevision returns the entry of the history whose name or digest is revision. s may be nil.
func (s *State) FindRevision(revision string) (Revision, bool) {
	if s != nil && revision != "" {
		if i := slices.IndexFunc(s.History, func(r Revision) bool { return r.Name == revision || r.Digest == revision }); i >= 0 {
			return s.History[i], true
		}
	}
	return Revision{}, false
}

// ResolveName returns the name of the revision whose digest is revision, and otherwise revision. s may be nil.
func (s *State) ResolveName(revision string) string {
	entry, _ := s.FindRevision(revision)
	return cmp.Or(entry.Name, revision)
}

// Equal reports whether s and other have the same JSON encoding.
func (s *State) Equal(other *State) bool {
	a, errA := json.Marshal(s)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// HasRevision reports whether revision is in the history.
func (s *State) HasRevision(revision string) bool {
	return slices.ContainsFunc(s.History, func(r Revision) bool { return r.Name == revision })
}

// HasUnknownRevision reports whether member got its revision from a rollout whose history is lost. s may be nil.
func (s *State) HasUnknownRevision(member Member, target string) bool {
	return member.FromRollout && !member.Uninstall && member.Revision != target &&
		(s == nil || (!s.ObservedContentChange && !s.HasRevision(member.Revision)))
}

// ResolveUndo returns the revision to roll out. undo is the value of the undo annotation, "<from>:<to>". The result
// is <to> if <from> is current and <to> is in the history, and otherwise current. s may be nil.
func (s *State) ResolveUndo(current, undo string) string {
	if from, to, _ := strings.Cut(undo, ":"); s.ResolveName(from) == current && s != nil && s.HasRevision(s.ResolveName(to)) {
		return s.ResolveName(to)
	}
	return current
}

// IsStopped reports whether the rollout has halted or rolled back.
func (s *State) IsStopped() bool {
	return s.Phase == addonsv1.RolloutHalted || s.Phase == addonsv1.RolloutRolledBack
}

// isTargetVerified reports whether Target has been shown to work on at least one cluster.
func (s *State) isTargetVerified() bool { return len(s.Verified) > 0 || s.LastGood == s.Target }

// listUpdatingClusters returns the sorted names of the clusters that are admitted for an update.
func (s *State) listUpdatingClusters() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Admitted)), s.IsUninstallAdmitted)
}

// DesiredRevision returns the desired revision of cluster. recorded is the revision in its record, or "" for a new cluster.
func (s *State) DesiredRevision(cluster, recorded string) string {
	recorded = s.ResolveName(recorded)
	switch {
	case recorded == "" && (s.Phase == addonsv1.RolloutComplete || s.LastGood == ""):
		return s.Target
	case recorded == "", s.IsRollingBack(cluster, recorded):
		return s.LastGood
	case s.isUpdateAdmitted(cluster) && !s.IsStopped():
		return s.Target
	}
	return recorded
}

// IsRollingBack reports whether cluster, whose record has the revision recorded, is being rolled back to LastGood.
func (s *State) IsRollingBack(cluster, recorded string) bool {
	return s.Phase == addonsv1.RolloutRolledBack && (s.isUpdateAdmitted(cluster) || s.ResolveName(recorded) == s.Target)
}

func (s *State) isUpdateAdmitted(cluster string) bool {
	admission, admitted := s.Admitted[cluster]
	return admitted && !admission.Uninstall
}

// IsUninstallAdmitted reports whether cluster is admitted for uninstall.
func (s *State) IsUninstallAdmitted(cluster string) bool { return s.Admitted[cluster].Uninstall }
