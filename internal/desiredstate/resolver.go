// Package desiredstate computes, from the management cluster alone, what a set specifies for a cluster, whether its
// dependencies are Ready there, and which other sets are its peers. The controller and the CLI both use it.
package desiredstate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/source"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// Resolver computes desired states during one reconcile or one command.
type Resolver struct {
	Reader    management.Reader
	Sources   *source.Session
	Templates *TemplateCache
}

// Result is a desired state, and what the controller needs to know about it.
type Result struct {
	State plan.DesiredState
	// Blocked, if set, is why nothing may be written, not even a repair.
	Blocked *plan.Issue
	// DependsOnVersion is true if the result depends on the cluster's Kubernetes version.
	DependsOnVersion bool
	// Digest covers all of the above. A binding's status is current if status.observed equals it.
	Digest string
}

// Expectation returns what a binding's status must describe to be current.
func (r Result) Expectation() status.Expectation {
	expected := status.Expectation{Digest: r.Digest}
	if r.State.FromRollout {
		expected.RolloutRevision = r.State.Revision
	}
	return expected
}

// GetCurrentSnapshot reads the current content of set, regardless of any rollout.
func (r Resolver) GetCurrentSnapshot(set addonsv1.Set) (*revision.Snapshot, error) {
	compiled := r.Templates.getTemplate(set)
	if err := cmp.Or(compiled.err, compiled.policyErr); err != nil {
		return nil, err
	}
	snapshot := revision.NewSnapshot(compiled.content, compiled.template, r.Sources.NewReader(set.SourceNamespace()))
	if set.SetSpec().Rollout != nil && snapshot.HasSecret() {
		// The salt changes in a move or a restore, which must start no rollout. Other readers report an error.
		state, _ := revision.ReadRolloutState(r.Sources, set)
		if entry, found := state.FindRevision(snapshot.Digest); found {
			snapshot.Name = entry.Name
		}
	}
	return snapshot, nil
}

// ComputeDesiredState renders a set for a cluster that it selects or has deselected. serverVersion is the version that
// the cluster's API server has just reported, or empty.
func (r Resolver) ComputeDesiredState(target management.SetCluster, record addonsv1.Record, serverVersion string) Result {
	getCurrent := func() (*revision.Snapshot, error) { return r.GetCurrentSnapshot(target.Set) }
	result, snapshot := r.selectRevision(target, record, serverVersion, getCurrent)
	return renderResult(result, target, snapshot, r.newContentReader(target.Set, snapshot))
}

// selectRevision returns a result without Content and Digest, and the snapshot to render, which is nil if the result is
// blocked or an uninstall. getCurrent returns the set's current snapshot.
func (r Resolver) selectRevision(target management.SetCluster, record addonsv1.Record, serverVersion string,
	getCurrent func() (*revision.Snapshot, error),
) (Result, *revision.Snapshot) {
	spec := *target.Set.SetSpec()
	result := Result{State: plan.DesiredState{
		Set: target.Key.Set, Spec: &spec, Uninstall: target.Selection != management.Selected,
		KubernetesVersion: ResolveKubernetesVersion(target.Cluster, record.KubernetesVersion, serverVersion),
		Reapply:           addonsv1.Reapply{Set: target.Set.GetAnnotations()[addonsv1.ReapplyAnnotation]},
	}}
	if binding := r.Reader.Bindings.Get(target.Key); binding != nil {
		result.State.Reapply.Binding = binding.Annotations[addonsv1.ReapplyAnnotation]
	}
	var snapshot *revision.Snapshot
	var policyErr error
	if len(spec.IgnoreDifferences)+len(spec.HealthChecks) > 0 {
		compiled := r.Templates.getTemplate(target.Set)
		result.State.IgnoreRules, result.State.HealthChecks, policyErr = compiled.ignoreRules, compiled.healthChecks, compiled.policyErr
	}
	switch {
	case result.State.Uninstall:
		result.Blocked = r.checkUninstallAdmitted(target)
	case policyErr != nil:
		result.Blocked = newFailure(addonsv1.InvalidSpecReason, policyErr)
	case spec.Rollout != nil:
		snapshot, result.Blocked = r.loadRolloutSnapshot(target, record.Revision, &result.State)
	default:
		current, err := getCurrent()
		snapshot, result.Blocked = current, newFailure(addonsv1.InvalidSpecReason, err)
	}
	if snapshot != nil {
		spec.Content, result.State.Revision, result.State.FromRollout = snapshot.Content, snapshot.Name, spec.Rollout != nil
		result.DependsOnVersion = snapshot.Template.NeedsVersion() || reappliesOnUpgrade(&spec)
	}
	return result, snapshot
}

// newContentReader returns the reader for rendering snapshot. Under a rollout, shared sources come from the snapshot.
func (r Resolver) newContentReader(set addonsv1.Set, snapshot *revision.Snapshot) render.Reader {
	reader := r.Sources.NewReader(set.SourceNamespace())
	if snapshot != nil && set.SetSpec().Rollout != nil {
		return snapshot.NewReader(reader)
	}
	return reader
}

// renderResult completes the result of selectRevision.
func renderResult(result Result, target management.SetCluster, snapshot *revision.Snapshot, reader render.Reader) Result {
	if snapshot != nil {
		result.State.Content = snapshot.Template.Render(render.Target{Cluster: target.Cluster, KubernetesVersion: result.State.KubernetesVersion}, reader)
	}
	result.Digest = computeDigest(result, target)
	return result
}

// loadRolloutSnapshot returns the revision that the rollout assigns to a cluster that has recordedRevision. It
// sets the fields of desired that only a rollout has.
func (r Resolver) loadRolloutSnapshot(target management.SetCluster, recordedRevision string, desired *plan.DesiredState) (*revision.Snapshot, *plan.Issue) {
	state, err := revision.ReadRolloutState(r.Sources, target.Set)
	if err != nil {
		return nil, newFailure(addonsv1.HistoryMissingReason, err)
	}
	cluster := target.Key.Cluster.String()
	if state == nil || !state.HasRevision(state.DesiredRevision(cluster, recordedRevision)) {
		return nil, &plan.Issue{Reason: addonsv1.WaitingForRolloutReason, Message: "the cluster is waiting for the rollout"}
	}
	entry, _ := state.FindRevision(state.DesiredRevision(cluster, recordedRevision))
	snapshot, err := revision.LoadSnapshot(r.Sources, target.Set, entry)
	desired.HoldsClusterInputs = !state.MayUpdateInputs(cluster)
	if err == nil && snapshot.HasSecret() {
		desired.RevisionDigest = snapshot.Digest
	}
	return snapshot, newFailure(addonsv1.HistoryMissingReason, err)
}

// checkUninstallAdmitted returns an issue if the set's rollout has not admitted the cluster for uninstall.
func (r Resolver) checkUninstallAdmitted(target management.SetCluster) *plan.Issue {
	if target.Set.SetSpec().Rollout == nil || !target.ShouldUninstall() {
		return nil
	}
	state, err := revision.ReadRolloutState(r.Sources, target.Set)
	switch {
	case err != nil:
		return newFailure(addonsv1.HistoryMissingReason, err)
	case state == nil && target.Set.GetDeletionTimestamp() != nil:
		// A foreground deletion deletes the history before the set.
		return nil
	case state != nil && state.IsUninstallAdmitted(target.Key.Cluster.String()):
		return nil
	}
	return &plan.Issue{Reason: addonsv1.WaitingForRolloutReason, Message: "the cluster is waiting for the rollout to admit its uninstall"}
}

// newFailure returns nil if err is nil.
func newFailure(reason string, err error) *plan.Issue {
	if err == nil {
		return nil
	}
	return &plan.Issue{Reason: reason, Message: err.Error(), Failed: true}
}

// computeDigest is stored in status.observed, so a change to it makes every binding outdated after an upgrade.
func computeDigest(result Result, target management.SetCluster) string {
	hash, state := sha256.New(), result.State
	spec := *state.Spec
	// The revision represents the content. The selector and the rollout policy do not affect one cluster's objects.
	spec.Content, spec.ClusterSelector, spec.AllClusters, spec.Rollout = addonsv1.Content{}, metav1.LabelSelector{}, false, nil
	_ = json.NewEncoder(hash).Encode(spec) // The spec is plain data, and writing to a hash does not fail.
	_, _ = fmt.Fprintln(hash, target.Cluster.UID, state.Revision, state.FromRollout, state.Uninstall, state.Reapply, result.Blocked)
	if result.DependsOnVersion {
		_, _ = fmt.Fprintln(hash, state.KubernetesVersion)
	}
	_, _ = io.WriteString(hash, state.Content.Salt)
	for _, rendered := range state.Content.Sources {
		_, _ = fmt.Fprintln(hash, rendered.Ref, rendered.Hash, rendered.Err)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
