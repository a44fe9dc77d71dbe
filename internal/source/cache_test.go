package source

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/render"
)

var (
	cniID = ID{Kind: addonsv1.ConfigMapKind, Namespace: "team-a", Name: "cni"}
	csiID = ID{Kind: addonsv1.ConfigMapKind, Namespace: "team-a", Name: "csi"}

	errAPINotFound = apierrors.NewNotFound(schema.GroupResource{}, "")
)

// countingReader responds to each Get with its fields as they were when the request began.
type countingReader struct {
	client.Reader
	resourceVersion, data string
	err                   error
	// unblock, if not nil, delays each response until it is closed.
	unblock      chan struct{}
	requestCount atomic.Int64
}

func (r *countingReader) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	r.requestCount.Add(1)
	object.SetResourceVersion(r.resourceVersion)
	object.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: r.data})
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "kubectl"}})
	if configMap, ok := object.(*corev1.ConfigMap); ok {
		configMap.Name = key.Name
		configMap.Data = map[string]string{"key": r.data}
	}
	err := r.err
	if r.unblock != nil {
		<-r.unblock
	}
	return err
}

type recordingSubscriber struct{ changes []ID }

func (s *recordingSubscriber) OnChange(id ID) { s.changes = append(s.changes, id) }

// readInSession reads id in a session of its own.
func readInSession(t *testing.T, cache *Cache, subscriber Subscriber, id ID) (client.Object, error) {
	session := cache.OpenSession(t.Context(), subscriber)
	defer session.Close()
	return session.GetObject(id)
}

func haveResourceVersion(expected string) OmegaMatcher {
	return HaveField("ObjectMeta.ResourceVersion", expected)
}

func TestInvalidateDuringReadIsNotLost(t *testing.T) {
	for name, isCached := range map[string]bool{"the first read": false, "a later read": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, reader, subscriber := NewWithT(t), &countingReader{resourceVersion: "1"}, &recordingSubscriber{}
				cache := NewCache(reader)
				if isCached {
					g.Expect(readInSession(t, cache, subscriber, cniID)).To(haveResourceVersion("1"))
					cache.Invalidate(cniID, "2")
					subscriber.changes = nil
				}
				reader.resourceVersion, reader.unblock = "2", make(chan struct{})
				var stale client.Object
				go func() { stale, _ = readInSession(t, cache, subscriber, cniID) }()
				synctest.Wait()

				reader.resourceVersion = "3"
				cache.Invalidate(cniID, "3")
				close(reader.unblock)
				synctest.Wait()
				g.Expect(stale).To(haveResourceVersion("2"))
				g.Expect(subscriber.changes).To(ConsistOf(cniID))
				g.Expect(readInSession(t, cache, subscriber, cniID)).To(haveResourceVersion("3"))
			})
		})
	}
}

func countSubscribers(cache *Cache) int {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	return len(cache.subscriptions)
}

// This test polls, because synctest.Wait does not return while a goroutine waits for a mutex.
func TestConcurrentCacheMissesShareOneRequest(t *testing.T) {
	const sessionCount = 20
	g, reader := NewWithT(t), &countingReader{resourceVersion: "1", unblock: make(chan struct{})}
	cache, objects := NewCache(reader), make([]client.Object, sessionCount)
	var sessions sync.WaitGroup
	for i := range objects {
		sessions.Go(func() { objects[i], _ = readInSession(t, cache, &recordingSubscriber{}, cniID) })
	}
	g.Eventually(countSubscribers, "10s", "1ms").WithArguments(cache).Should(Equal(sessionCount))
	close(reader.unblock)
	sessions.Wait()
	g.Expect(reader.requestCount.Load()).To(BeEquivalentTo(1))
	g.Expect(objects).To(HaveEach(BeIdenticalTo(objects[0])))
}

func TestEventForCachedVersionIsIgnored(t *testing.T) {
	g, reader, subscriber := NewWithT(t), &countingReader{resourceVersion: "1"}, &recordingSubscriber{}
	cache := NewCache(reader)
	g.Expect(readInSession(t, cache, subscriber, cniID)).To(haveResourceVersion("1"))
	cache.Invalidate(cniID, "1")
	g.Expect(readInSession(t, cache, subscriber, cniID)).To(haveResourceVersion("1"))
	g.Expect(subscriber.changes).To(BeEmpty())
	g.Expect(reader.requestCount.Load()).To(BeEquivalentTo(1))
}

func TestMissingObjectIsCachedUntilInvalidated(t *testing.T) {
	for _, resourceVersion := range []string{"1", ""} {
		g, reader, subscriber := NewWithT(t), &countingReader{err: errAPINotFound}, &recordingSubscriber{}
		cache := NewCache(reader)
		g.Expect(readInSession(t, cache, subscriber, cniID)).Error().To(MatchError(ErrNotFound))
		reader.resourceVersion, reader.err = "1", nil
		g.Expect(readInSession(t, cache, subscriber, cniID)).Error().To(MatchError(ErrNotFound))

		cache.Invalidate(cniID, resourceVersion)
		g.Expect(subscriber.changes).To(ConsistOf(cniID))
		g.Expect(readInSession(t, cache, subscriber, cniID)).To(haveResourceVersion("1"))
	}
}

func TestFailedRequestIsReportedAndNotCached(t *testing.T) {
	requestErr := errors.New("timeout")
	g, reader := NewWithT(t), &countingReader{resourceVersion: "1", err: requestErr}
	session := NewCache(reader).OpenSession(t.Context(), &recordingSubscriber{})
	g.Expect(session.GetObject(cniID)).Error().To(MatchError(requestErr))
	reader.err = nil
	g.Expect(session.GetObject(cniID)).To(haveResourceVersion("1"))
	g.Expect(session.Err()).To(MatchError(requestErr))
	g.Expect(session.VerifyUnchanged(t.Context())).To(MatchError(requestErr))
}

func TestCloseEndsSubscriptionsToUnreadObjects(t *testing.T) {
	g, cache := NewWithT(t), NewCache(&countingReader{resourceVersion: "1"})
	first, second := &recordingSubscriber{}, &recordingSubscriber{}
	g.Expect(readInSession(t, cache, first, cniID)).NotTo(BeNil())
	g.Expect(readInSession(t, cache, second, cniID)).NotTo(BeNil())
	g.Expect(readInSession(t, cache, first, csiID)).NotTo(BeNil())

	cache.Invalidate(cniID, "2")
	cache.Invalidate(csiID, "2")
	cache.Invalidate(ID{Name: "unread"}, "2")
	g.Expect(first.changes).To(ConsistOf(csiID))
	g.Expect(second.changes).To(ConsistOf(cniID))
	g.Expect(cache.subscriptions[first]).To(HaveLen(1))

	cache.OpenSession(t.Context(), first).Close()
	cache.OpenSession(t.Context(), second).Close()
	g.Expect(cache.entries).To(BeEmpty())
	g.Expect(cache.subscriptions).To(BeEmpty())
}

func TestSessionKeepsItsVersionAndDetectsChanges(t *testing.T) {
	g, reader := NewWithT(t), &countingReader{resourceVersion: "1", data: "old"}
	cache := NewCache(reader)
	session := cache.OpenSession(t.Context(), &recordingSubscriber{})
	g.Expect(session.NewReader(cniID.Namespace)(render.Ref{Kind: cniID.Kind, Name: cniID.Name})).NotTo(BeNil())
	g.Expect(session.VerifyUnchanged(t.Context())).To(Succeed())

	reader.resourceVersion = "2"
	g.Expect(session.VerifyUnchanged(t.Context())).To(MatchError(HaveSuffix("changed during the reconcile")), "it does not depend on the watch")
	cache.Invalidate(cniID, "2")
	g.Expect(session.HasChangedSources()).To(BeFalse(), "only metadata has changed")

	reader.resourceVersion, reader.data = "3", "new"
	cache.Invalidate(cniID, "3")
	g.Expect(session.HasChangedSources()).To(BeTrue())
	g.Expect(session.GetObject(cniID)).To(haveResourceVersion("1"))
}

func TestCachedSecretHasNoAnnotationsOrManagedFields(t *testing.T) {
	cache, id := NewCache(&countingReader{resourceVersion: "1"}), ID{Kind: addonsv1.SecretKind, Name: "token"}
	NewWithT(t).Expect(readInSession(t, cache, &recordingSubscriber{}, id)).To(Equal(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}}))
}

func TestInvalidNameIsNotFoundWithoutRequest(t *testing.T) {
	g, reader := NewWithT(t), &countingReader{resourceVersion: "1"}
	session := NewCache(reader).OpenSession(t.Context(), &recordingSubscriber{})
	for _, name := range []string{"", "..", "a/b"} {
		g.Expect(session.GetObject(ID{Kind: addonsv1.ConfigMapKind, Name: name})).Error().To(MatchError(ErrNotFound), "name %q", name)
	}
	g.Expect(session.VerifyUnchanged(t.Context())).To(Succeed())
	g.Expect(reader.requestCount.Load()).To(BeZero())
}

func TestFailedRequestIsNeitherChangeNorVerification(t *testing.T) {
	g, reader := NewWithT(t), &countingReader{resourceVersion: "1"}
	cache := NewCache(reader)
	session := cache.OpenSession(t.Context(), &recordingSubscriber{})
	g.Expect(session.NewReader(cniID.Namespace)(render.Ref{Kind: cniID.Kind, Name: cniID.Name})).NotTo(BeNil())

	reader.err = errors.New("timeout")
	cache.Invalidate(cniID, "")
	g.Expect(session.HasChangedSources()).To(BeFalse())
	g.Expect(session.VerifyUnchanged(t.Context())).To(MatchError(reader.err))
}
