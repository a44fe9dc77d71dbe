// Package source reads and caches the ConfigMaps and Secrets that sets use. Each version is read and decoded once for
// all clusters.
//
// Only objects that have a subscriber are cached, so memory does not depend on the others. The caller watches metadata
// and passes each change to Cache.Invalidate, which notifies the subscribers.
package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// ID identifies a ConfigMap or Secret.
type ID struct{ Kind, Namespace, Name string }

func (id ID) String() string { return id.Kind + "/" + MaskDigests(id.Name) }

// ObjectKey returns the object's namespace and name.
func (id ID) ObjectKey() client.ObjectKey {
	return client.ObjectKey{Namespace: id.Namespace, Name: id.Name}
}

// NewMetadata returns an empty object to read the metadata into.
func (id ID) NewMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: id.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name},
	}
}

// Subscriber is notified of changes to the objects that it read in its last Session.
type Subscriber interface {
	// OnChange is called when the object with this ID has changed.
	OnChange(ID)
}

// Cache has the objects that its subscribers read in their last sessions.
type Cache struct {
	apiReader client.Reader
	// limiter is nil if the cache has no limits.
	limiter *limiter

	mu            sync.Mutex
	entries       map[ID]*cacheEntry
	subscriptions map[Subscriber]map[ID]bool
}

type cacheEntry struct {
	// subscribers is guarded by Cache.mu.
	subscribers map[Subscriber]bool
	changeCount atomic.Int64
	current     atomic.Pointer[objectVersion]
	// fetchLock makes concurrent cache misses share one request.
	fetchLock sync.Mutex
	// budget is set if an input that was decoded from the object has a quota.
	budget atomic.Pointer[namespaceBudget]
}

func (e *cacheEntry) releaseReservations(id ID) {
	if budget := e.budget.Load(); budget != nil {
		budget.release(id)
	}
}

// objectVersion is one version of an object, with the values that have been decoded from it.
type objectVersion struct {
	changeCount int64
	// object is nil if the object does not exist.
	object client.Object
	// decoded has a value for each Decoder. Consecutive versions with equal content share it.
	decoded *sync.Map
}

// NewCache returns a cache that reads from the API server.
func NewCache(apiReader client.Reader) *Cache {
	return &Cache{apiReader: apiReader, entries: map[ID]*cacheEntry{}, subscriptions: map[Subscriber]map[ID]bool{}}
}

// Invalidate notifies the subscribers of id unless the cached version has resourceVersion. An empty resourceVersion
// always invalidates.
func (c *Cache) Invalidate(id ID, resourceVersion string) {
	var subscribers []Subscriber
	c.mu.Lock()
	if entry := c.entries[id]; entry != nil && (resourceVersion == "" || entry.current.Load().resourceVersion() != resourceVersion) {
		entry.changeCount.Add(1)
		for subscriber := range entry.subscribers {
			subscribers = append(subscribers, subscriber)
		}
	}
	c.mu.Unlock()
	for _, subscriber := range subscribers {
		subscriber.OnChange(id)
	}
}

// notifySubscribers calls OnChange for an object that has not changed.
func (c *Cache) notifySubscribers(id ID) {
	var subscribers []Subscriber
	c.mu.Lock()
	if entry := c.entries[id]; entry != nil {
		subscribers = slices.Collect(maps.Keys(entry.subscribers))
	}
	c.mu.Unlock()
	for _, subscriber := range subscribers {
		subscriber.OnChange(id)
	}
}

func (v *objectVersion) resourceVersion() string {
	if v == nil || v.object == nil {
		return ""
	}
	return v.object.GetResourceVersion()
}

func (c *Cache) subscribe(subscriber Subscriber, id ID) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[id] == nil {
		c.entries[id] = &cacheEntry{subscribers: map[Subscriber]bool{}}
	}
	if c.subscriptions[subscriber] == nil {
		c.subscriptions[subscriber] = map[ID]bool{}
	}
	c.entries[id].subscribers[subscriber], c.subscriptions[subscriber][id] = true, true
	return c.entries[id]
}

// retainSubscriptions ends the subscriptions of subscriber that are not in retained.
func (c *Cache) retainSubscriptions(subscriber Subscriber, retained map[ID]*objectVersion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.subscriptions[subscriber] {
		if _, ok := retained[id]; ok {
			continue
		}
		delete(c.subscriptions[subscriber], id)
		delete(c.entries[id].subscribers, subscriber)
		if len(c.entries[id].subscribers) == 0 {
			c.entries[id].releaseReservations(id)
			delete(c.entries, id)
		}
	}
	if len(retained) == 0 {
		delete(c.subscriptions, subscriber)
	}
}

func (c *Cache) getCurrentVersion(ctx context.Context, id ID, entry *cacheEntry) (*objectVersion, error) {
	entry.fetchLock.Lock()
	defer entry.fetchLock.Unlock()
	old, next := entry.current.Load(), &objectVersion{changeCount: entry.changeCount.Load(), decoded: &sync.Map{}}
	if old != nil && old.changeCount == next.changeCount {
		return old, nil
	}
	object, err := c.readFromServer(ctx, id)
	if err != nil {
		return nil, err
	}
	if next.object = object; object == nil {
		entry.releaseReservations(id)
	}
	if old != nil && hasEqualContent(old.object, next.object) {
		next.decoded = old.decoded
	}
	entry.current.Store(next)
	return next, nil
}

func (c *Cache) readFromServer(ctx context.Context, id ID) (client.Object, error) {
	var object client.Object = &corev1.ConfigMap{}
	if id.Kind == addonsv1.SecretKind {
		object = &corev1.Secret{}
	}
	if id.Name == "" || len(content.IsPathSegmentName(id.Name)) > 0 {
		return nil, nil // No object has such a name.
	}
	err := c.apiReader.Get(WithoutBodyLogging(ctx), id.ObjectKey(), object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	object.SetManagedFields(nil)
	object.SetAnnotations(nil)
	return object, errors.Wrapf(MaskError(err), "failed to read %s", id)
}

// WithoutBodyLogging prevents client-go from logging request and response bodies, as it does at high verbosity.
func WithoutBodyLogging(ctx context.Context) context.Context {
	return logr.NewContext(ctx, logr.Discard())
}
