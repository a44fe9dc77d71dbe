package plan

import (
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Input is everything that a plan depends on.
type Input struct {
	Desired DesiredState
	// Record is the set's current record for the cluster. The planner does not modify it.
	Record  addonsv1.Record
	Peers   []Peer
	Cluster ClusterCache
	// Verifications is that of the previous Summary, or the result of RecordComparisons. The planner does not modify it.
	Verifications Verifications
	// DistrustsRecord has every object compared, even one in the state that the record has verified.
	DistrustsRecord bool
	// DigestKey may be nil; see ApplyPhase.NeedsDigestKey.
	DigestKey DigestKey
}

// ClusterCache is the in-memory state of a workload cluster. Its methods must not send requests.
type ClusterCache interface {
	// Discovery returns the resources that the cluster serves.
	Discovery() *live.Discovery
	// Version returns the version of the API server.
	Version() string
	// Lookup returns the state of a watched object, and false if no watch has reported it yet.
	Lookup(scope live.WatchScope, namespace, name string) (live.State, bool)
	// WatchedSince returns the time since which Lookup has missed no object in scope, or zero.
	WatchedSince(scope live.WatchScope) time.Time
}

// Issue is a failure or a wait that is reported in status.
type Issue struct {
	Reason, Message string
	// Failed is true for a failure and false for a wait.
	Failed bool
	// Secondary is true if the issue is only a consequence of another one.
	Secondary bool
	// Transient is true for a failure that an overloaded or failing server causes, and not the content.
	Transient bool
}

// planner is the state that the phases of one plan share.
type planner struct {
	desired DesiredState
	cluster ClusterCache
	peers   peerList

	// record is the next record, without its Objects and Sources, which buildRecord derives from the next two fields.
	record    addonsv1.Record
	inventory map[manifest.Key]*addonsv1.AppliedObject
	sources   []*sourceState

	objects  map[manifest.Key]*desiredObject
	writes   []changeset.Write
	repairs  map[manifest.Key]Drift
	unserved []UnservedObject
	issues   []Issue
	warnings []string
	// skippedHooks has the Helm hooks that are never applied.
	skippedHooks map[manifest.Key]bool
	// olderInventory is that of desired.OlderRecord.
	olderInventory map[manifest.Key]*addonsv1.AppliedObject

	previousVerifications, verifications Verifications
	distrustsRecord                      bool
	// comparisons has a write, which is not sent, for each object that must be compared with its manifest.
	comparisons []changeset.Write

	// writtenStates has the server's response to each successful write, which can be newer than the watch.
	writtenStates map[manifest.Key]live.State

	digestKey DigestKey
	// usesDigestKey is true if a keyed hash has been compared with a plain one.
	usesDigestKey bool
	// serverWarningCount is the number of Warnings in the inventory.
	serverWarningCount int

	// contentIncomplete is true if rendering failed, so that the set may have more objects than are known.
	contentIncomplete bool
	// driftCheckPending is true if a watch has not reported on an applied object yet.
	driftCheckPending bool
}

// desiredObject is a rendered object, resolved to its resource and namespace in the cluster.
type desiredObject struct {
	target changeset.Target
	object *manifest.Object
	source *sourceState
	// notApplied is true until the cluster is known to have the object's content.
	notApplied bool
}

// New compares the desired state with the record, the peers and the live state, and returns the first phase.
func New(input Input) *ApplyPhase {
	p := &planner{
		desired:       input.Desired,
		cluster:       input.Cluster,
		peers:         newPeerList(input.Peers),
		record:        input.Record,
		inventory:     indexInventory(input.Record.Objects),
		objects:       map[manifest.Key]*desiredObject{},
		repairs:       map[manifest.Key]Drift{},
		writtenStates: map[manifest.Key]live.State{},
		skippedHooks:  map[manifest.Key]bool{},

		previousVerifications: input.Verifications,
		verifications:         Verifications{},
		distrustsRecord:       input.DistrustsRecord,
		digestKey:             input.DigestKey,
	}
	p.record.KubernetesVersion = input.Desired.KubernetesVersion
	if input.Desired.Uninstall {
		p.record.Sources = nil
		p.reconcileOlderRecord()
	} else {
		p.planWrites()
	}
	for _, entry := range p.inventory {
		p.recordAdoption(entry)
		p.serverWarningCount += len(entry.Warnings)
	}
	return &ApplyPhase{planner: p, Comparisons: p.comparisons, Writes: p.writes, Repairs: p.repairs, Unserved: p.unserved}
}

func (p *planner) planWrites() {
	if p.desired.RestoredFromCluster {
		p.markOverwrittenObjects()
	}
	p.loadSources()
	p.resolveObjects()
	p.reconcileOlderRecord()
	for _, key := range sortedKeys(p.objects) {
		p.planObject(p.objects[key])
	}
	p.orderWrites()
	p.recordRevision()
}

func (p *planner) addFailure(reason, message string) {
	p.addIssue(Issue{Reason: reason, Message: message, Failed: true})
}

func (p *planner) addIssue(issue Issue) {
	if !slices.Contains(p.issues, issue) {
		p.issues = append(p.issues, issue)
	}
}
