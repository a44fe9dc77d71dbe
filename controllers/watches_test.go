package controllers

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/workqueue"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// controller-runtime calls WaitForSync only if a type assertion to this interface succeeds.
var _ ctrlsource.TypedSyncingSource[management.SetKey] = (*setEventSource)(nil)

func TestSetEventSourceWaitsForBindingCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, events, result := NewWithT(t), newSetEventSource(), make(chan error, 1)
		go func() { result <- events.WaitForSync(t.Context()) }()
		time.Sleep(time.Hour)
		g.Expect(result).NotTo(Receive())

		events.markBindingsSynced()
		synctest.Wait()
		g.Expect(result).To(Receive(Succeed()))
	})
}

func TestSetEventSourceFailsOnTimeoutButNotOnShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		g.Expect(newSetEventSource().WaitForSync(ctx)).To(MatchError(context.DeadlineExceeded))

		ctx, cancel = context.WithCancel(t.Context())
		cancel()
		g.Expect(newSetEventSource().WaitForSync(ctx)).To(Succeed())
	})
}

func TestSetEventSourceEnqueuesOnceStarted(t *testing.T) {
	g, events := NewWithT(t), newSetEventSource()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[management.SetKey]())
	defer queue.ShutDown()
	events.enqueue(keyA.SetKey())

	g.Expect(events.Start(t.Context(), queue)).To(Succeed())
	setSourceSubscriber{events: events, key: keyB.SetKey()}.OnChange(source.ID{})
	g.Expect(queue.Len()).To(Equal(1))
	key, _ := queue.Get()
	g.Expect(key).To(Equal(keyB.SetKey()))
}
