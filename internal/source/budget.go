package source

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// The limits on the parsed sources of one namespace. They apply to each sizeClass.
const (
	maxNamespaceBytes   = 256 << 20
	maxNamespaceEntries = 6_000_000
)

// refusalReplayDuration is how long a namespace repeats the refusals that were in its sets' status when it was first
// used. After a restart, the sets that were working thus reserve their memory first.
const refusalReplayDuration = time.Minute

const refusalText = "the namespace would exceed its limit"

// sizeClass separates small sources from large ones, so that neither can use up the memory or the parsers of the other.
type sizeClass int

const (
	smallSources sizeClass = iota
	largeSources
	sizeClassCount
)

func classifyUsage(usage manifest.Usage) sizeClass {
	const smallSourceEntries = 50_000
	if usage.Exceeds(manifest.Usage{Bytes: render.SmallSourceBytes, Entries: smallSourceEntries}) {
		return largeSources
	}
	return smallSources
}

func (c sizeClass) String() string { return [...]string{"small sources", "large sources"}[c] }

// classUsage has the usage of each sizeClass.
type classUsage [sizeClassCount]manifest.Usage

func (u *classUsage) add(usage manifest.Usage) {
	u[classifyUsage(usage)] = u[classifyUsage(usage)].Add(usage)
}

func (u *classUsage) subtract(usage manifest.Usage) {
	u[classifyUsage(usage)] = u[classifyUsage(usage)].Subtract(usage)
}

// namespaceBudget accounts for the parsed sources of one namespace. It never revokes a reservation, so only new or
// larger content is refused.
type namespaceBudget struct {
	// notify tells the subscribers of an object to render again.
	notify func(ID)

	mu   sync.Mutex
	used classUsage
	// reservations has the usage of each input, by the object that stores it. A new version takes over that of the old.
	reservations map[ID]map[render.Ref]reservation
	// refused has the objects to notify when memory is freed.
	refused map[ID]bool
	// replayedRefusals has status messages during the first refusalReplayDuration.
	replayedRefusals []string
}

type reservation struct {
	usage       manifest.Usage
	changeCount int64
}

func newNamespaceBudget(statusMessages []string, notify func(ID)) *namespaceBudget {
	b := &namespaceBudget{notify: notify, reservations: map[ID]map[render.Ref]reservation{}, refused: map[ID]bool{}}
	b.replayedRefusals = slices.DeleteFunc(statusMessages, func(message string) bool { return !strings.Contains(message, refusalText) })
	if len(b.replayedRefusals) > 0 {
		time.AfterFunc(refusalReplayDuration, func() {
			b.update(func() bool {
				b.replayedRefusals = nil
				return true
			})
		})
	}
	return b
}

// update calls change with the lock held. If it returns true, the refused sources are tried again.
func (b *namespaceBudget) update(change func() (shouldRetry bool)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !change() {
		return
	}
	for id := range b.refused {
		go b.notify(id) // The caller may hold the cache's lock.
	}
	clear(b.refused)
}

// reserve reserves the usage of every quota, or of none.
func (b *namespaceBudget) reserve(claims []inputClaim) (err error) {
	b.update(func() (shouldRetry bool) {
		claims = slices.DeleteFunc(claims, func(c inputClaim) bool {
			current, found := b.reservations[c.quota.owner][c.quota.ref]
			return found && current.changeCount >= c.quota.changeCount
		})
		// Subtract first, because content can move from one source to another.
		used := b.used
		for _, c := range claims {
			used.subtract(b.reservations[c.quota.owner][c.quota.ref].usage)
		}
		for _, c := range claims {
			used.add(c.usage)
			if err = b.checkClaim(c, used); err != nil {
				return false
			}
		}
		shouldRetry = b.used[smallSources].Exceeds(used[smallSources]) || b.used[largeSources].Exceeds(used[largeSources])
		b.used = used
		for _, c := range claims {
			b.storeReservation(c)
			shouldRetry = shouldRetry || b.refused[c.quota.owner]
		}
		return shouldRetry
	})
	return err
}

func (b *namespaceBudget) storeReservation(c inputClaim) {
	if b.reservations[c.quota.owner] == nil {
		b.reservations[c.quota.owner] = map[render.Ref]reservation{}
	}
	b.reservations[c.quota.owner][c.quota.ref] = reservation{usage: c.usage, changeCount: c.quota.changeCount}
}

// checkClaim refuses c if used, which includes it, exceeds the limit, or if its refusal is being replayed. That of a
// copy is not replayed, because a set that was working may have a copy of the same source.
func (b *namespaceBudget) checkClaim(c inputClaim, used classUsage) error {
	limit, class := manifest.Usage{Bytes: maxNamespaceBytes, Entries: maxNamespaceEntries}, classifyUsage(c.usage)
	prefix := fmt.Sprintf("%s: with %s, %s", c.quota.ref, c.describe(), refusalText)
	var message string
	switch {
	case used[class].Exceeds(limit):
		message = fmt.Sprintf("%s for %s, which is %s: remove sources, or use another namespace", prefix, class, render.DescribeExceededLimit(used[class], limit))
	case !c.isCopy && slices.ContainsFunc(b.replayedRefusals, func(status string) bool { return strings.Contains(status, prefix) }):
		message = prefix + ", as before the manager started: the source is tried again within a minute"
	default:
		return nil
	}
	b.refused[c.quota.owner] = true
	return &render.QuotaError{Message: message}
}

// reserveCopy reserves the usage of c in addition to that of its input.
func (b *namespaceBudget) reserveCopy(c inputClaim) (release func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	used := b.used
	used.add(c.usage)
	if err := b.checkClaim(c, used); err != nil {
		return nil, err
	}
	b.used = used
	return func() {
		b.update(func() bool {
			b.used.subtract(c.usage)
			return true
		})
	}, nil
}

// release frees the reservations of the inputs that owner stores.
func (b *namespaceBudget) release(owner ID) {
	b.update(func() bool {
		released := b.reservations[owner]
		for _, r := range released {
			b.used.subtract(r.usage)
		}
		delete(b.reservations, owner)
		return len(released) > 0
	})
}
