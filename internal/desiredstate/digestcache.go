package desiredstate

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// DigestCache has the digest of one set's desired state on each cluster, so that aggregating the set's status renders
// only the clusters whose inputs have changed. The zero value is ready to use. It is not safe for concurrent use.
type DigestCache struct {
	entries map[management.BindingKey]digestEntry
}

type digestEntry struct {
	inputs digestInputs
	reads  sourceReads
	digest string
	// hasQuotaError is true if the digest can change although no input has.
	hasQuotaError bool
}

// digestInputs has the version of everything that a digest depends on, except the sources.
type digestInputs struct {
	setUID, clusterUID     types.UID
	setGeneration          int64
	clusterResourceVersion string
	revision               string
	kubernetesVersion      string
	uninstall              bool
	reapply                addonsv1.Reapply
	blocked                plan.Issue
}

func newDigestInputs(result Result, target management.SetCluster) digestInputs {
	inputs := digestInputs{
		setUID: target.Set.GetUID(), setGeneration: target.Set.GetGeneration(),
		clusterUID: target.Cluster.UID, clusterResourceVersion: target.Cluster.ResourceVersion,
		revision: result.State.Revision, kubernetesVersion: result.State.KubernetesVersion,
		uninstall: result.State.Uninstall, reapply: result.State.Reapply,
	}
	if result.Blocked != nil {
		inputs.blocked = *result.Blocked
	}
	return inputs
}

// ComputeExpectations returns the expectation for each member of set. That of a member without a desired state is empty.
// The cache retains only these members.
func (c *DigestCache) ComputeExpectations(resolver Resolver, set addonsv1.Set, members []management.Member) []status.Expectation {
	getCurrent := sync.OnceValues(func() (*revision.Snapshot, error) { return resolver.GetCurrentSnapshot(set) })
	expectations := make([]status.Expectation, len(members))
	entries := make(map[management.BindingKey]digestEntry, len(members))
	for i, member := range members {
		if !member.HasDesiredState() {
			continue
		}
		result, snapshot := resolver.selectRevision(member.Target, member.Record(), "", getCurrent)
		entry := c.getOrRender(result, member.Target, snapshot, resolver.newContentReader(set, snapshot))
		result.Digest = entry.digest
		entries[member.Target.Key], expectations[i] = entry, result.Expectation()
	}
	c.entries = entries
	return expectations
}

func (c *DigestCache) getOrRender(result Result, target management.SetCluster, snapshot *revision.Snapshot, reader render.Reader) digestEntry {
	inputs := newDigestInputs(result, target)
	if cached, found := c.entries[target.Key]; found && !cached.hasQuotaError && cached.inputs == inputs && cached.reads.areUnchanged(reader) {
		return cached
	}
	entry := digestEntry{inputs: inputs}
	recordingReader := func(ref render.Ref) (*render.Input, error) {
		input, err := reader(ref)
		entry.reads = append(entry.reads, newSourceRead(ref, input, err))
		return input, err
	}
	result = renderResult(result, target, snapshot, recordingReader)
	entry.digest, entry.hasQuotaError = result.Digest, result.State.Content.HasQuotaError()
	return entry
}

// sourceRead is the result of one read. A reader returns the same pointer until the content changes.
type sourceRead struct {
	ref          render.Ref
	input        *render.Input
	errorMessage string
}

func newSourceRead(ref render.Ref, input *render.Input, err error) sourceRead {
	if err != nil {
		return sourceRead{ref: ref, errorMessage: err.Error()}
	}
	return sourceRead{ref: ref, input: input}
}

type sourceReads []sourceRead

// areUnchanged repeats the reads, which also renews the session's subscriptions.
func (reads sourceReads) areUnchanged(reader render.Reader) bool {
	for _, previous := range reads {
		input, err := reader(previous.ref)
		if newSourceRead(previous.ref, input, err) != previous {
			return false
		}
	}
	return true
}
