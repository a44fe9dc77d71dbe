package remote

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// objectIndex stores the newest known state of each object in a watch scope, from watch events and write responses.
// A deleted object stays as a tombstone until the next sync, so that a late write response cannot add it again.
type objectIndex struct {
	status  WatchStatus
	objects map[types.NamespacedName]live.State
	// syncTime is when the current stream delivered its snapshot. It is zero between streams.
	syncTime time.Time
	// storedDuringSync has the objects that were stored since startSync. It is nil while no sync is running.
	storedDuringSync map[types.NamespacedName]bool
}

// startSync must precede the request for a snapshot. The snapshot then supersedes every state that is already stored,
// even one with a higher resource version, which means that the cluster was restored from a backup.
func (x *objectIndex) startSync() { x.storedDuringSync = map[types.NamespacedName]bool{} }

// getState returns the state of an object, and whether that state is reliable.
func (x *objectIndex) getState(namespace, name string) (state live.State, known bool) {
	if state, found := x.objects[types.NamespacedName{Namespace: namespace, Name: name}]; found {
		return state, x.status.Err == nil
	}
	return live.State{NotFound: true}, x.status.Synced
}

// storeState stores state unless the index has a newer one. It reports whether more than the resource version changed.
func (x *objectIndex) storeState(state live.State) (changed bool) {
	name := types.NamespacedName{Namespace: state.Namespace, Name: state.Name}
	previous, found := x.objects[name]
	if found && previous.IsNewerThan(state.ResourceVersion) {
		return false
	}
	if x.objects == nil {
		x.objects = map[types.NamespacedName]live.State{}
	}
	x.objects[name] = state
	if x.storedDuringSync != nil {
		x.storedDuringSync[name] = true
	}
	if found && !previous.NotFound {
		x.status.ObjectCount--
	}
	if !state.NotFound {
		x.status.ObjectCount++
		if x.status.ObjectCount == 1 && x.status.Synced && !found {
			x.status.FirstObjectTime = time.Now()
		}
	}
	if found && previous.EqualIgnoringVersion(state) {
		return false
	}
	x.status.ChangeCount++
	return true
}

// replaceStates replaces the contents with states, a snapshot at resourceVersion. It keeps a newer state that
// was stored since startSync.
func (x *objectIndex) replaceStates(states []live.State, resourceVersion string) {
	previous, storedDuringSync, changeCount, err := x.objects, x.storedDuringSync, x.status.ChangeCount, x.status.Err
	if x.status.Synced {
		changeCount++
	}
	*x = objectIndex{syncTime: time.Now()}
	for _, state := range states {
		x.storeState(state)
	}
	for name := range storedDuringSync {
		if state := previous[name]; state.IsNewerThan(resourceVersion) {
			x.storeState(state)
		}
	}
	x.status.Synced, x.status.ChangeCount, x.status.Err = true, changeCount, err
}
