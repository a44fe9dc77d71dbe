package plan

import (
	"cmp"
	"iter"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Peer is another set that selects the cluster or has a record for it.
type Peer struct {
	Set addonsv1.SetReference
	// Cluster is empty unless the peer reaches the workload cluster through another Cluster. Set may then be this set.
	Cluster string
	Record  addonsv1.Record
	// Desired is nil until the caller resolves it. That renders the peer, so see ApplyPhase.UnresolvedPeers.
	Desired *DesiredObjects
	// IsDependent is true if the peer depends on this set, and so must be removed first.
	IsDependent bool
	// Prunes is true if the peer deletes its stale objects.
	Prunes bool
}

func (p Peer) String() string {
	if p.Cluster == "" {
		return p.Set.String()
	}
	return p.Set.String() + " on Cluster " + p.Cluster
}

// peerState is a Peer with its inventory indexed.
type peerState struct {
	set addonsv1.SetReference
	// name identifies the peer in messages.
	name                string
	hasRootOwner        bool
	inventory           map[manifest.Key]*addonsv1.AppliedObject
	desired             *DesiredObjects
	isDependent, prunes bool
	// assumed replaces desired if that was nil when the planner needed it.
	assumed *DesiredObjects
}

// getDesiredObjects assumes that an unresolved peer retains its inventory and may specify more, which blocks every delete.
func (s *peerState) getDesiredObjects() DesiredObjects {
	if s.desired == nil && s.assumed == nil {
		s.assumed = &DesiredObjects{Hashes: map[manifest.Key]string{}, IncompleteReason: "its desired state is not resolved"}
		for key, entry := range s.inventory {
			s.assumed.Hashes[key] = entry.Hash
		}
	}
	return *cmp.Or(s.desired, s.assumed)
}

func (s *peerState) isIncomplete() bool { return s.getDesiredObjects().IncompleteReason != "" }

type peerList []*peerState

func newPeerList(peers []Peer) peerList {
	list := make(peerList, len(peers))
	for i, peer := range peers {
		list[i] = &peerState{
			set: peer.Set, name: peer.String(), hasRootOwner: peer.Record.RootOwnerUID != "",
			inventory: indexInventory(peer.Record.Objects), desired: peer.Desired,
			isDependent: peer.IsDependent, prunes: peer.Prunes,
		}
	}
	return list
}

// entriesFor yields each peer whose inventory contains key, with its entry.
func (l peerList) entriesFor(key manifest.Key) iter.Seq2[*peerState, *addonsv1.AppliedObject] {
	return func(yield func(*peerState, *addonsv1.AppliedObject) bool) {
		for _, peer := range l {
			if entry := peer.inventory[key]; entry != nil && !yield(peer, entry) {
				return
			}
		}
	}
}

func (l peerList) findFirst(matches func(*peerState) bool) *peerState {
	if i := slices.IndexFunc(l, matches); i >= 0 {
		return l[i]
	}
	return nil
}

func (l peerList) withoutPeer(excluded *peerState) peerList {
	return slices.DeleteFunc(slices.Clone(l), func(peer *peerState) bool { return peer == excluded })
}

// findOwningPeer returns a peer whose inventory contains key, or nil.
func (l peerList) findOwningPeer(key manifest.Key) *peerState {
	return l.findFirst(func(peer *peerState) bool { return peer.inventory[key] != nil })
}

// findPendingOwningPeer returns a peer that specifies the object and has not recorded it yet. It returns nil while another
// peer owns the object: that peer is then responsible for it, and may be the reason why the first cannot apply it.
func (l peerList) findPendingOwningPeer(key manifest.Key) *peerState {
	if l.findOwningPeer(key) != nil {
		return nil
	}
	return l.findFirst(func(peer *peerState) bool {
		desired := peer.getDesiredObjects()
		_, isDesired := desired.Hashes[key]
		_, isPendingRollout := desired.PendingRollout[key]
		return isDesired || isPendingRollout
	})
}

// shareCreatedFlag sets entry.Created if a peer created the same object, so that the last set to drop it deletes it.
func (l peerList) shareCreatedFlag(entry *addonsv1.AppliedObject) {
	for _, peerEntry := range l.entriesFor(KeyOf(entry)) {
		entry.Created = entry.Created || (peerEntry.Created && peerEntry.UID == entry.UID)
	}
}

// FindPendingOwningPeer returns a peer that has yet to take over an object in record, or a new peer whose desired objects
// are incomplete. The peers must be resolved.
func FindPendingOwningPeer(record addonsv1.Record, peers []Peer) (name string, found bool) {
	list := newPeerList(peers)
	newIncompletePeer := list.findFirst(func(peer *peerState) bool { return len(peer.inventory) == 0 && peer.isIncomplete() })
	for i := range record.Objects {
		if peer := cmp.Or(list.findPendingOwningPeer(KeyOf(&record.Objects[i])), newIncompletePeer); peer != nil {
			return peer.name, true
		}
	}
	return "", false
}

// isTwin reports whether peer has this set's field manager, so that the cluster cannot tell the two apart.
func (p *planner) isTwin(peer *peerState) bool { return peer.set == p.desired.Set }

// markOverwrittenObjects sets ApplyPending on each object to which a peer applied other content while this set had no
// binding.
func (p *planner) markOverwrittenObjects() {
	for key, entry := range p.inventory {
		for _, peerEntry := range p.peers.entriesFor(key) {
			entry.ApplyPending = entry.ApplyPending || (peerEntry.FieldsDigest != "" && !p.isSameHash(peerEntry.Hash, entry.Hash))
		}
	}
}
