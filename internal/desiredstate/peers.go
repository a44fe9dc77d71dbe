package desiredstate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// PeerSets are the other sets that select one set's cluster or have a binding on it, through any Cluster.
type PeerSets struct {
	resolver Resolver
	target   management.SetCluster
	workload Workload
	// allSets are the sets that could select the cluster.
	allSets []addonsv1.Set
	peers   []management.SetCluster
}

// Workload describes the workload cluster that a Cluster points at.
type Workload struct {
	UID types.UID
	// ServerVersion is as for ComputeDesiredState.
	ServerVersion string
}

// FindPeerSets finds the peers of target among allSets, which are the sets that could select its cluster, and among the
// bindings of the workload cluster.
func (r Resolver) FindPeerSets(ctx context.Context, target management.SetCluster, allSets []addonsv1.Set, workload Workload) (*PeerSets, error) {
	p := &PeerSets{resolver: r, target: target, workload: workload, allSets: allSets}
	for _, set := range allSets {
		key := management.BindingKey{Set: set.Reference(), Cluster: target.Key.Cluster}
		if key == target.Key {
			continue
		}
		peer, err := r.Reader.EvaluateSelection(ctx, key, set, target.Cluster)
		if err != nil {
			return nil, err
		}
		if peer.Selection == management.Selected || r.Reader.Bindings.Get(key) != nil {
			p.peers = append(p.peers, peer)
		}
	}
	for _, key := range r.Reader.Bindings.KeysForCluster(target.Key.Cluster) {
		if findSet(allSets, key.Set) == nil {
			p.peers = append(p.peers, management.SetCluster{Key: key, Cluster: target.Cluster})
		}
	}
	for _, key := range r.Reader.Bindings.KeysForAliases(target.Key.Cluster, workload.UID) {
		peer, err := r.Reader.GetSetCluster(ctx, key)
		if err != nil {
			return nil, err
		}
		if peer.Set != nil && key.SetKey() == target.Key.SetKey() {
			// Both must be rendered from one version of the set, which in a diff is not the stored one.
			peer.Set = target.Set
		}
		p.peers = append(p.peers, peer)
	}
	return p, nil
}

// getRecord returns an empty record in place of one that describes an earlier workload cluster.
func (p *PeerSets) getRecord(key management.BindingKey) addonsv1.Record {
	if record := p.resolver.Reader.Bindings.GetRecord(key); record.WorkloadUID == p.workload.UID {
		return record
	}
	return addonsv1.Record{}
}

// getAliasName returns the value of plan.Peer.Cluster.
func (p *PeerSets) getAliasName(peer management.SetCluster) string {
	if peer.Key.Cluster == p.target.Key.Cluster {
		return ""
	}
	return peer.Key.Cluster.String()
}

func (p *PeerSets) findPeer(set addonsv1.SetReference, aliasName string) (management.SetCluster, bool) {
	i := slices.IndexFunc(p.peers, func(peer management.SetCluster) bool { return peer.Key.Set == set && p.getAliasName(peer) == aliasName })
	if i < 0 {
		return management.SetCluster{}, false
	}
	return p.peers[i], true
}

// ListUnresolved returns the peers as the planner takes them, with their current records. It renders none of them.
func (p *PeerSets) ListUnresolved() []plan.Peer {
	peers := make([]plan.Peer, len(p.peers))
	for i, peer := range p.peers {
		peers[i] = plan.Peer{Set: peer.Key.Set, Cluster: p.getAliasName(peer), Record: p.getRecord(peer.Key)}
		if peer.Set != nil && peers[i].Cluster == "" {
			peers[i].Prunes = peer.Set.SetSpec().Prune && peer.Selection == management.Selected
			peers[i].IsDependent = slices.Contains(listDependencies(peer.Set), p.target.Key.Set) && findCycle(peer.Set, p.allSets) == nil
		}
	}
	return peers
}

// ListResolved is ListUnresolved with every peer rendered.
func (p *PeerSets) ListResolved() []plan.Peer {
	peers := p.ListUnresolved()
	for i := range peers {
		peers[i].Desired = new(p.ResolvePeer(peers[i]))
	}
	return peers
}

// ResolvePeer renders one of the peers that ListUnresolved returned.
func (p *PeerSets) ResolvePeer(peer plan.Peer) plan.DesiredObjects {
	target, _ := p.findPeer(peer.Set, peer.Cluster)
	objects := p.listDesiredObjects(target, peer.Record)
	if peer.Cluster != "" {
		// Objects move between the sets of one Cluster. Those that this peer has are retained anyway.
		objects.IncompleteReason = ""
	}
	return objects
}

// listDesiredObjects assumes that a set retains its inventory if it is paused or its desired state is unknown.
func (p *PeerSets) listDesiredObjects(peer management.SetCluster, record addonsv1.Record) plan.DesiredObjects {
	inventory := plan.DesiredObjectsFromInventory(record)
	if peer.Selection != management.Selected {
		// No connection has confirmed the workloadUID of such a binding, so it may prevent deletes but not updates.
		isUnconfirmed := p.getAliasName(peer) != "" && management.IsMovedOrRestored(p.resolver.Reader.Bindings.Get(peer.Key))
		if !isUnconfirmed && (peer.Selection == management.SelectionUnknown || peer.IsPaused()) {
			return inventory
		}
		return plan.DesiredObjects{}
	}
	desired := p.resolver.ComputeDesiredState(peer, record, p.workload.ServerVersion)
	if desired.Blocked != nil {
		spec := peer.Set.SetSpec()
		if slices.ContainsFunc(spec.Resources, func(source addonsv1.Source) bool {
			return !plan.IsSourceFinished(spec, render.Source{Ref: render.Ref{Kind: source.Kind, Name: source.Name}, Spec: source}, record)
		}) {
			inventory.IncompleteReason = "its reconcile is blocked with the reason " + desired.Blocked.Reason
		}
		return inventory
	}
	objects := desired.State.ListObjects(record)
	if desired.State.FromRollout {
		peer.Set = WithoutRollout(peer.Set)
		afterRollout := p.listDesiredObjects(peer, record)
		objects.PendingRollout, objects.IncompleteReason = afterRollout.Hashes, cmp.Or(objects.IncompleteReason, afterRollout.IncompleteReason)
	}
	if peer.IsPaused() {
		maps.Copy(objects.Hashes, inventory.Hashes)
	}
	return objects
}

// WithoutRollout returns a copy of set whose desired state is its current content, as it is once a rollout is complete.
func WithoutRollout(set addonsv1.Set) addonsv1.Set {
	copied := set.DeepCopyObject().(addonsv1.Set) // A copy has the same type.
	copied.SetSpec().Rollout = nil
	return copied
}
