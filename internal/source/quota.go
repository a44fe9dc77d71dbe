package source

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// SetLister returns the sets that can have sources in namespace. It must not block for long.
type SetLister func(ctx context.Context, namespace string) ([]addonsv1.Set, error)

// NewLimitedCache is like NewCache, but limits the parsed sources of each namespace, and concurrent parsing.
func NewLimitedCache(apiReader client.Reader, listSets SetLister) *Cache {
	c := NewCache(apiReader)
	c.limiter = &limiter{
		listSets: listSets, notify: c.notifySubscribers,
		parserSlots: [...]chan struct{}{smallSources: make(chan struct{}, 4), largeSources: make(chan struct{}, 1)},
	}
	return c
}

// limiter bounds the memory of the sources in a Cache.
type limiter struct {
	listSets SetLister
	notify   func(ID)
	// parserSlots has a semaphore for each sizeClass. Parsing one source already uses every core.
	parserSlots [sizeClassCount]chan struct{}
	// budgets memoizes a *namespaceBudget for each namespace.
	budgets sync.Map
}

func (l *limiter) getBudget(ctx context.Context, namespace string) *namespaceBudget {
	budget, _ := Memoize(&l.budgets, namespace, func() (*namespaceBudget, error) {
		return newNamespaceBudget(l.listStatusMessages(ctx, namespace), l.notify), nil
	})
	return budget
}

func (l *limiter) listStatusMessages(ctx context.Context, namespace string) (messages []string) {
	sets, _ := l.listSets(ctx, namespace) // Without the messages, only the order of the reservations can differ.
	for _, set := range sets {
		for _, condition := range set.SetStatus().Conditions {
			if set.SourceNamespace() == namespace {
				messages = append(messages, condition.Message)
			}
		}
	}
	return messages
}

// AttachQuotas makes inputs count towards the limits of the namespace for as long as the cache has the object owner,
// which the session has read and decoded them from. It must be called before the inputs are shared.
func (s *Session) AttachQuotas(owner ID, inputs ...*render.Input) {
	if s.cache.limiter == nil {
		return
	}
	s.mu.Lock()
	changeCount := s.versions[owner].changeCount
	s.mu.Unlock()
	budget := s.cache.limiter.getBudget(s.ctx, owner.Namespace)
	s.cache.subscribe(s.subscriber, owner).budget.Store(budget)
	for _, input := range inputs {
		input.Quota = &inputQuota{limiter: s.cache.limiter, budget: budget, owner: owner, ref: input.Ref, changeCount: changeCount}
	}
}

// inputQuota is the render.Quota of one version of an input.
type inputQuota struct {
	limiter *limiter
	budget  *namespaceBudget
	// owner stores the input. It is the source itself, or a Secret of a revision.
	owner       ID
	ref         render.Ref
	changeCount int64
}

type inputClaim struct {
	quota *inputQuota
	usage manifest.Usage
	// isCopy is true for the objects that one set has patched, or has to substitute variables in.
	isCopy bool
}

func (c inputClaim) describe() string {
	switch {
	case c.isCopy:
		return "the set's copies of the objects in this source"
	case c.quota.owner.String() != c.quota.ref.String():
		return "a stored revision of this source"
	default:
		return "this source"
	}
}

func (q *inputQuota) Reserve(claims []render.Claim) error {
	distinct := make([]inputClaim, 0, len(claims))
	for _, claim := range claims {
		// All inputs of a set are from one cache and one namespace.
		if next := (inputClaim{quota: claim.Quota.(*inputQuota), usage: claim.Usage}); !slices.Contains(distinct, next) {
			distinct = append(distinct, next)
		}
	}
	return q.budget.reserve(distinct)
}

func (q *inputQuota) ReserveCopy(usage manifest.Usage) (release func(), err error) {
	return q.budget.reserveCopy(inputClaim{quota: q, usage: usage, isCopy: true})
}

func (q *inputQuota) AcquireParser(usage manifest.Usage) (release func()) {
	slots := q.limiter.parserSlots[classifyUsage(usage)]
	slots <- struct{}{}
	return func() { <-slots }
}
