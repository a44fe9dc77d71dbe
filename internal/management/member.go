package management

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// Member is a cluster that counts towards a set's status.
type Member struct {
	Target SetCluster
	// Binding is nil if there is none yet.
	Binding *addonsv1.ResourceSetBinding
}

// ListMembers returns the members of set, ordered by cluster.
func (r Reader) ListMembers(ctx context.Context, set addonsv1.Set) ([]Member, error) {
	keys, err := r.ListBindingKeys(ctx, set)
	if err != nil {
		return nil, err
	}
	members := make([]Member, 0, len(keys))
	for _, key := range keys {
		cluster, err := r.GetCluster(ctx, key.Cluster)
		if err != nil {
			return nil, err
		}
		members, err = r.AppendIfMember(ctx, members, key, set, cluster)
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// AppendIfMember appends cluster, which may be nil, to members if it is a member of set.
func (r Reader) AppendIfMember(ctx context.Context, members []Member, key BindingKey, set addonsv1.Set, cluster *clusterv1.Cluster) ([]Member, error) {
	target, err := r.EvaluateSelection(ctx, key, set, cluster)
	if binding := r.Bindings.Get(key); err == nil && isMember(target, binding) {
		members = append(members, Member{Target: target, Binding: binding})
	}
	return members, err
}

// isMember is true for a selected cluster, and for one whose binding is being removed, blocks the set's deletion or
// needs the user's attention.
func isMember(target SetCluster, binding *addonsv1.ResourceSetBinding) bool {
	if target.Selection == Selected {
		return true
	}
	return binding != nil && (target.Selection == Deselected || target.Set.GetDeletionTimestamp() != nil || target.UnknownReason != "")
}

// HasDesiredState reports whether the set is to be applied to the cluster or removed from it.
func (m Member) HasDesiredState() bool {
	return m.Target.Selection == Selected || m.Target.Selection == Deselected
}

// Record returns the binding's record, which is empty if there is no binding.
func (m Member) Record() addonsv1.Record { return getRecord(m.Binding) }

// DisplayName returns the name of the cluster, with its namespace if the set has none.
func (m Member) DisplayName() string {
	if m.Target.Set.GetNamespace() == "" {
		return m.Target.Key.Cluster.String()
	}
	return m.Target.Key.Cluster.Name
}

// ComputeState returns the state of the set on the cluster. setRevision is the set's current revision.
func (m Member) ComputeState(expected status.Expectation, setRevision string) status.ClusterState {
	return status.ComputeClusterState(status.ClusterInput{
		Name:             m.DisplayName(),
		Binding:          m.Binding,
		Selected:         m.Target.Selection == Selected,
		SelectionUnknown: m.Target.Selection == SelectionUnknown,
		UnknownReason:    m.Target.UnknownReason,
		PausedMessage:    m.Target.PausedMessage,
		Expected:         expected,
		SetRevision:      setRevision,
	})
}
