package management

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var testKey = newBindingKey(addonsv1.ResourceSetKind, "cni", "team-a", "prod")

func newBindingKey(setKind, setName, namespace, clusterName string) BindingKey {
	return BindingKey{Set: addonsv1.SetReference{Kind: setKind, Name: setName}, Cluster: client.ObjectKey{Namespace: namespace, Name: clusterName}}
}

func newBindingVersion(key BindingKey, uid types.UID, resourceVersion int) *addonsv1.ResourceSetBinding {
	return &addonsv1.ResourceSetBinding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Cluster.Namespace, Name: key.Set.BindingName(key.Cluster.Name), UID: uid, ResourceVersion: strconv.Itoa(resourceVersion),
		},
		Spec: addonsv1.ResourceSetBindingSpec{Set: key.Set, ClusterName: key.Cluster.Name},
	}
}

func TestOlderWatchEventDoesNotReplaceWriteResponse(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	response := newBindingVersion(testKey, "a", 10)
	g.Expect(cache.Observe(response)).To(BeTrue())

	g.Expect(cache.Observe(newBindingVersion(testKey, "a", 9))).To(BeFalse(), "resource versions are compared as numbers")
	g.Expect(cache.Get(testKey)).To(BeIdenticalTo(response))
	g.Expect(cache.Observe(response.DeepCopy())).To(BeFalse(), "the event for the controller's own write is not a change")

	newer := newBindingVersion(testKey, "a", 11)
	newer.Spec.Revision = "r2"
	g.Expect(cache.Observe(newer)).To(BeTrue())
	g.Expect(cache.GetRecord(testKey).Revision).To(Equal("r2"))
	g.Expect(cache.Get(testKey)).To(BeIdenticalTo(newer))
}

func TestIncomparableResourceVersionIsTreatedAsNewer(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	cache.Observe(newBindingVersion(testKey, "a", 10))
	opaque := newBindingVersion(testKey, "a", 0)
	opaque.ResourceVersion = "opaque"
	g.Expect(cache.Observe(opaque)).To(BeTrue())
	g.Expect(cache.Get(testKey)).To(BeIdenticalTo(opaque))
}

func TestLateWatchEventDoesNotRestoreDeletedBinding(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	binding := newBindingVersion(testKey, "a", 2)
	cache.Observe(binding)
	cache.markDeleted(binding)

	g.Expect(cache.Observe(binding.DeepCopy())).To(BeFalse())
	g.Expect(cache.Get(testKey)).To(BeNil())
	g.Expect(cache.GetRecord(testKey)).To(BeZero())

	cache.ObserveDeletion(newBindingVersion(testKey, "a", 3))
	g.Expect(cache).To(Equal(NewBindingCache()))
}

func TestEventsForOldUIDDoNotAffectRecreatedBinding(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	deleted, recreated := newBindingVersion(testKey, "a", 1), newBindingVersion(testKey, "b", 3)
	cache.Observe(deleted)
	cache.markDeleted(deleted)
	g.Expect(cache.Observe(recreated)).To(BeTrue())

	g.Expect(cache.Observe(deleted)).To(BeFalse())
	cache.ObserveDeletion(newBindingVersion(testKey, "a", 2))
	g.Expect(cache.Get(testKey)).To(BeIdenticalTo(recreated))
	g.Expect(cache.KeysForSet(testKey.SetKey())).To(ConsistOf(testKey))
	g.Expect(cache.tombstones).To(BeEmpty())
}

func TestMisnamedBindingIsIgnored(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	original, duplicate := newBindingVersion(testKey, "a", 1), newBindingVersion(testKey, "b", 2)
	duplicate.Name += "-copy"
	cache.Observe(original)

	g.Expect(cache.Observe(duplicate)).To(BeFalse())
	cache.ObserveDeletion(duplicate)
	g.Expect(cache.Get(testKey)).To(BeIdenticalTo(original))
}

func TestBindingsAreIndexedByClusterAndBySet(t *testing.T) {
	g, cache := NewWithT(t), NewBindingCache()
	var (
		otherSet             = newBindingKey(addonsv1.ResourceSetKind, "csi", "team-a", "prod")
		otherCluster         = newBindingKey(addonsv1.ResourceSetKind, "cni", "team-a", "dev")
		otherNamespace       = newBindingKey(addonsv1.ResourceSetKind, "cni", "team-b", "prod")
		global               = newBindingKey(addonsv1.GlobalResourceSetKind, "cni", "team-a", "prod")
		globalOtherNamespace = newBindingKey(addonsv1.GlobalResourceSetKind, "cni", "team-b", "prod")
	)
	keys := []BindingKey{otherSet, testKey, otherCluster, otherNamespace, global, globalOtherNamespace}
	for _, key := range keys {
		cache.Observe(newBindingVersion(key, types.UID(key.String()), 1))
	}
	g.Expect(cache.KeysForCluster(testKey.Cluster)).To(Equal([]BindingKey{global, testKey, otherSet}))
	g.Expect(cache.KeysForSet(testKey.SetKey())).To(ConsistOf(testKey, otherCluster))
	g.Expect(cache.KeysForSet(global.SetKey())).To(ConsistOf(global, globalOtherNamespace))

	for _, key := range keys {
		cache.ObserveDeletion(cache.Get(key))
		g.Expect(cache.KeysForCluster(key.Cluster)).NotTo(ContainElement(key))
		g.Expect(cache.KeysForSet(key.SetKey())).NotTo(ContainElement(key))
	}
	g.Expect(cache).To(Equal(NewBindingCache()))
}

// bindingHistory simulates one binding that only the controller writes. Its watch events arrive in order, each any time
// after the write, and possibly before the write's response.
type bindingHistory struct {
	cache           *BindingCache
	stored          *addonsv1.ResourceSetBinding
	resourceVersion int
	pendingEvents   []func()
}

// write creates, updates or deletes the binding, and returns the function that delivers the response.
func (h *bindingHistory) write(random *rand.Rand) (deliverResponse func()) {
	h.resourceVersion++
	uid := types.UID(fmt.Sprint("uid-", h.resourceVersion))
	previous := h.stored
	if previous != nil {
		uid = previous.UID
	}
	next := newBindingVersion(testKey, uid, h.resourceVersion)
	if previous != nil && random.IntN(3) == 0 {
		h.stored, h.pendingEvents = nil, append(h.pendingEvents, func() { h.cache.ObserveDeletion(next) })
		return func() { h.cache.markDeleted(previous) }
	}
	observe := func() { h.cache.Observe(next) }
	h.stored, h.pendingEvents = next, append(h.pendingEvents, observe)
	return observe
}

func (h *bindingHistory) deliverEvent() {
	h.pendingEvents[0]()
	h.pendingEvents = h.pendingEvents[1:]
}

func TestCacheHasLastWriteForAnyInterleavingWithWatchEvents(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(500) {
		random, history := rand.New(rand.NewPCG(seed, 0)), &bindingHistory{cache: NewBindingCache()}
		expectLastWrite := func() { g.Expect(history.cache.Get(testKey)).To(BeIdenticalTo(history.stored), "seed %d", seed) }
		for range 20 {
			deliverResponse := history.write(random)
			for len(history.pendingEvents) > 0 && random.IntN(3) == 0 {
				history.deliverEvent()
			}
			deliverResponse()
			expectLastWrite()
			for len(history.pendingEvents) > 0 && random.IntN(3) == 0 {
				history.deliverEvent()
				expectLastWrite()
			}
		}
		for len(history.pendingEvents) > 0 {
			history.deliverEvent()
			expectLastWrite()
		}
		g.Expect(history.cache.tombstones).To(BeEmpty(), "seed %d", seed)
	}
}

// blockingDeleteClient blocks each Delete until it receives the response.
type blockingDeleteClient struct {
	client.Client
	responses chan error
}

func (c blockingDeleteClient) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	return <-c.responses
}

type noLimit struct{}

func (noLimit) Acquire() (release func()) { return func() {} }

// startDelete returns once the request is in flight. respond completes it, and returns the result of Delete.
func startDelete(t *testing.T, cache *BindingCache, binding *addonsv1.ResourceSetBinding) (respond func(error) error) {
	responses, result := make(chan error), make(chan error)
	writer := BindingWriter{Client: blockingDeleteClient{responses: responses}, Cache: cache, Limiter: noLimit{}}
	go func() { result <- writer.Delete(t.Context(), binding) }()
	synctest.Wait()
	return func(response error) error {
		responses <- response
		return <-result
	}
}

func TestDeleteResponseAndWatchEventMayArriveInEitherOrder(t *testing.T) {
	for name, c := range map[string]struct {
		isEventFirst bool
		response     error
	}{
		"the response first":        {},
		"the event first":           {isEventFirst: true},
		"a NotFound response first": {response: apierrors.NewNotFound(schema.GroupResource{}, "")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, cache, binding := NewWithT(t), NewBindingCache(), newBindingVersion(testKey, "a", 1)
				cache.Observe(binding)
				respond := startDelete(t, cache, binding)
				if c.isEventFirst {
					cache.ObserveDeletion(binding)
				}
				g.Expect(respond(c.response)).To(Succeed())
				g.Expect(cache.Get(testKey)).To(BeNil())
				if !c.isEventFirst {
					cache.ObserveDeletion(binding)
				}
				g.Expect(cache).To(Equal(NewBindingCache()))
			})
		})
	}
}

func TestFailedDeleteKeepsBindingInCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cache, binding := NewWithT(t), NewBindingCache(), newBindingVersion(testKey, "a", 1)
		cache.Observe(binding)
		respond, requestErr := startDelete(t, cache, binding), errors.New("connection reset")
		g.Expect(respond(requestErr)).To(MatchError(requestErr))
		g.Expect(cache.Get(testKey)).To(BeIdenticalTo(binding))
	})
}
