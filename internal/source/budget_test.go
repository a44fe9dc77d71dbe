package source

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// budgetFixture is a limited cache in which every ConfigMap exists.
type budgetFixture struct {
	*WithT
	ctx    context.Context
	reader *countingReader
	cache  *Cache
}

func runBudgetTest(t *testing.T, test func(*budgetFixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &budgetFixture{WithT: NewWithT(t), ctx: t.Context(), reader: &countingReader{}}
		f.restart("")
		test(f)
	})
}

// restart replaces the cache with an empty one, in whose namespace a set has statusMessage.
func (f *budgetFixture) restart(statusMessage string) {
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team-a"}}
	set.Status.Conditions = []metav1.Condition{{Message: statusMessage}}
	f.cache = NewLimitedCache(f.reader, func(context.Context, string) ([]addonsv1.Set, error) { return []addonsv1.Set{set}, nil })
}

type countingSubscriber struct{ changeCount atomic.Int64 }

func (s *countingSubscriber) OnChange(ID) { s.changeCount.Add(1) }

// reserve reads the ConfigMaps in names for subscriber, and reserves usage for each.
func (f *budgetFixture) reserve(subscriber Subscriber, namespace string, usage manifest.Usage, names ...string) error {
	session := f.cache.OpenSession(f.ctx, subscriber)
	defer session.Close()
	var claims []render.Claim
	for _, name := range names {
		input, err := session.NewReader(namespace)(render.Ref{Kind: addonsv1.ConfigMapKind, Name: name})
		if err != nil {
			return err
		}
		claims = append(claims, render.Claim{Quota: input.Quota, Usage: usage})
	}
	return claims[0].Quota.Reserve(claims)
}

func (f *budgetFixture) reserveMebibytes(subscriber Subscriber, mebibytes int64, names ...string) error {
	return f.reserve(subscriber, "team-a", manifest.Usage{Bytes: mebibytes << 20}, names...)
}

func (f *budgetFixture) editSource(name string) {
	f.reader.data += "x"
	f.cache.Invalidate(ID{Kind: addonsv1.ConfigMapKind, Namespace: "team-a", Name: name}, "")
}

func TestNamespaceLimitRefusesOnlyNewContent(t *testing.T) {
	runBudgetTest(t, func(f *budgetFixture) {
		working, other := &countingSubscriber{}, &countingSubscriber{}
		f.Expect(f.reserveMebibytes(working, 64, "a", "b", "c", "c")).To(Succeed())
		f.Expect(f.reserveMebibytes(other, 40, "d", "e")).To(MatchError(And(HavePrefix("ConfigMap/e: "), ContainSubstring("256 MiB"))))
		f.Expect(f.reserveMebibytes(&countingSubscriber{}, 64, "a", "f")).To(Succeed(), "a shared source counts once, and a refused set not at all")

		f.editSource("a")
		f.Expect(f.reserveMebibytes(other, 40, "d")).NotTo(Succeed())
		f.Expect(f.reserveMebibytes(working, 64, "a", "b", "c")).To(Succeed(), "an edited source keeps its reservation")
		f.Expect(f.reserve(other, "team-b", manifest.Usage{Bytes: 64 << 20}, "d")).To(Succeed())
		for i := range 5000 {
			f.Expect(f.reserve(&countingSubscriber{}, "team-a", manifest.Usage{Bytes: 32 << 10, Entries: 1000}, fmt.Sprint("small-", i))).To(Succeed())
		}
		f.Expect(f.reserve(other, "team-a", manifest.Usage{Entries: 4_000_000}, "g", "h")).To(MatchError(ContainSubstring("6000000 map entries")))
	})
}

func TestRefusedSourceRecoversWhenMemoryIsFreed(t *testing.T) {
	for name, freeMemory := range map[string]func(*budgetFixture, Subscriber){
		"the set is deleted": func(f *budgetFixture, large Subscriber) { f.cache.OpenSession(f.ctx, large).Close() },
		"the source shrinks": func(f *budgetFixture, large Subscriber) {
			f.editSource("large")
			f.Expect(f.reserveMebibytes(large, 100, "large")).To(Succeed())
		},
		"the source is deleted": func(f *budgetFixture, large Subscriber) {
			f.editSource("large")
			f.reader.err = errAPINotFound
			f.Expect(f.reserveMebibytes(large, 0, "large")).To(MatchError(ErrNotFound))
		},
	} {
		t.Run(name, func(t *testing.T) {
			runBudgetTest(t, func(f *budgetFixture) {
				large, refused := &countingSubscriber{}, &countingSubscriber{}
				f.Expect(f.reserveMebibytes(large, 250, "large")).To(Succeed())
				f.Expect(f.reserveMebibytes(refused, 10, "refused")).NotTo(Succeed())
				freeMemory(f, large)
				synctest.Wait()
				f.Expect(refused.changeCount.Load()).To(BeEquivalentTo(1))
				f.Expect(f.reserveMebibytes(refused, 10, "refused")).To(Succeed())
			})
		})
	}
}

func TestRefusalIsReplayedAfterRestart(t *testing.T) {
	runBudgetTest(t, func(f *budgetFixture) {
		working, refused := &countingSubscriber{}, &countingSubscriber{}
		f.Expect(f.reserveMebibytes(working, 200, "working")).To(Succeed())
		err := f.reserveMebibytes(refused, 100, "refused")
		for range 2 {
			f.restart("cluster a: " + err.Error())
			refused = &countingSubscriber{}
			err = f.reserveMebibytes(refused, 100, "refused")
			f.Expect(err).To(HaveOccurred())
		}
		f.Expect(f.reserveMebibytes(working, 150, "working")).To(Succeed())

		time.Sleep(refusalReplayDuration)
		synctest.Wait()
		f.Expect(refused.changeCount.Load()).To(BeEquivalentTo(1))
		f.Expect(f.reserveMebibytes(refused, 100, "refused")).To(Succeed())
	})
}

func TestLargeSourcesAreParsedInTurnAndDelayNoSmallSource(t *testing.T) {
	runBudgetTest(t, func(f *budgetFixture) {
		quota, large := &inputQuota{limiter: f.cache.limiter}, manifest.Usage{Bytes: 2 << 20}
		release := quota.AcquireParser(large)
		var isSecondParsed atomic.Bool
		go func() {
			defer quota.AcquireParser(large)()
			isSecondParsed.Store(true)
		}()
		synctest.Wait()
		quota.AcquireParser(manifest.Usage{Bytes: 1000})()
		f.Expect(isSecondParsed.Load()).To(BeFalse())
		release()
		synctest.Wait()
		f.Expect(isSecondParsed.Load()).To(BeTrue())
	})
}
