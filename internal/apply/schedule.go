package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

const (
	// maxConcurrentRequests leaves streams for watches, out of the 100 that a server may allow on one connection.
	maxConcurrentRequests = 48
	// crdEstablishedTimeout allows for a cluster with several API servers, where establishing a CRD takes five seconds.
	crdEstablishedTimeout = 10 * time.Second
)

// ApplyObjects executes writes concurrently, and returns their results in the same order. Each write starts as soon as
// the writes in its Requires and After have finished.
func (a *Applier) ApplyObjects(ctx context.Context, writes []changeset.Write) []changeset.Result {
	s := &writeScheduler{
		applier:   a,
		writes:    writes,
		results:   make([]changeset.Result, len(writes)),
		tasks:     make([]writeTask, len(writes)),
		semaphore: make(chan struct{}, maxConcurrentRequests),

		mayBeAggregated: map[live.Resource]func() bool{},
	}
	for i := range writes {
		s.tasks[i].done = make(chan struct{})
		if resource := writes[i].Resource; s.mayBeAggregated[resource] == nil {
			s.mayBeAggregated[resource] = sync.OnceValue(func() bool { return a.mayBeAggregated(ctx, resource) })
		}
		s.tasks[i].waitUntilUsable = sync.OnceValue(func() *changeset.ApplyError { return s.waitForDependency(ctx, i) })
	}
	var group sync.WaitGroup
	for i := range writes {
		group.Go(func() {
			defer close(s.tasks[i].done)
			s.results[i] = s.runWrite(ctx, writes[i])
			a.notifyObserver(ctx, writes[i].Target, s.results[i])
		})
	}
	group.Wait()
	return s.results
}

// writeScheduler runs writes in dependency order. writes, results and tasks have the same indexes.
type writeScheduler struct {
	applier   *Applier
	writes    []changeset.Write
	results   []changeset.Result
	tasks     []writeTask
	semaphore chan struct{}
	// mayBeAggregated memoizes the request for each resource.
	mayBeAggregated map[live.Resource]func() bool
}

type writeTask struct {
	// done is closed once the result of the write may be read.
	done chan struct{}
	// waitUntilUsable memoizes waitForDependency, so that all the custom resources of a CRD share one watch.
	waitUntilUsable func() *changeset.ApplyError
}

func (s *writeScheduler) runWrite(ctx context.Context, write changeset.Write) changeset.Result {
	if write.SkipReason != nil {
		return changeset.Result{Err: write.SkipReason}
	}
	for _, i := range write.Requires {
		if applyErr := s.tasks[i].waitUntilUsable(); applyErr != nil {
			return changeset.Result{Err: applyErr}
		}
	}
	for _, i := range write.After {
		<-s.tasks[i].done
	}
	s.semaphore <- struct{}{}
	defer func() { <-s.semaphore }()
	defer s.applier.InFlight.track(write.Key)()
	operation := &writeOperation{
		applier:    s.applier,
		write:      write,
		crdUpdated: !s.applier.DryRun && slices.ContainsFunc(write.Requires, s.isUpdatedCRD),
	}
	if write.CreateOnly && !manifest.IsBuiltIn(write.Key.GroupKind()) && !slices.ContainsFunc(write.Requires, s.isCRD) {
		operation.createsWithPost = s.mayBeAggregated[write.Resource]()
	}
	result, err := operation.applyObject(ctx)
	if s.applier.DryRun && apierrors.IsNotFound(err) && slices.ContainsFunc(write.Requires, s.isCreated) {
		// The object's Namespace or CRD was only created in a dry run, so the server cannot validate the object.
		return changeset.Result{Action: changeset.Created, DryRunBody: write.Object.Encode(manifest.EncodeOptions{})}
	}
	if err != nil {
		applyErr := classifyWriteError(write, err)
		applyErr.MayBePersisted = operation.wasSent && applyErr.Class == changeset.Transient && !applyErr.NotFound && !apierrors.IsTooManyRequests(err)
		return changeset.Result{Err: applyErr}
	}
	return result
}

func (s *writeScheduler) isCreated(i int) bool { return s.results[i].Action == changeset.Created }

func (s *writeScheduler) isCRD(i int) bool { return s.writes[i].Object.CRD != nil }

func (s *writeScheduler) isUpdatedCRD(i int) bool {
	return s.isCRD(i) && s.results[i].Action == changeset.Configured
}

// waitForDependency waits until write i has succeeded and, if it is a CRD, is established. Otherwise it returns the
// error for the writes that require it.
func (s *writeScheduler) waitForDependency(ctx context.Context, i int) *changeset.ApplyError {
	<-s.tasks[i].done
	write := s.writes[i]
	if s.results[i].Err != nil {
		return newApplyError(changeset.Blocked, "the object is waiting for %s", write.Key)
	}
	if write.Object.CRD == nil || s.applier.DryRun {
		return nil
	}
	if err := s.applier.waitUntilEstablished(ctx, write.Target); err != nil {
		return newApplyError(changeset.Waiting, "the object is waiting for %s to be established: %v", write.Key, err)
	}
	return nil
}

func (a *Applier) waitUntilEstablished(ctx context.Context, crd changeset.Target) error {
	ctx, cancel := context.WithTimeout(ctx, crdEstablishedTimeout)
	defer cancel()
	query := remote.NewNameQuery(crd.Key.Name)
	query.Set("watch", "true")
	return a.Conn.StreamEvents(ctx, remote.Request{Path: crd.Resource.Path("", ""), Query: query}, func(_ apiwatch.EventType, object []byte) (bool, error) {
		// A CRD that has failed also ends the wait: the writes of its custom resources then report the cause.
		return live.ReadCRDHealth(object).Status != live.Progressing, nil
	})
}

// runConcurrently calls run for each index below count, at most maxConcurrentRequests at a time, and waits for all.
func runConcurrently(count int, run func(i int)) {
	semaphore := make(chan struct{}, maxConcurrentRequests)
	var group sync.WaitGroup
	for i := range count {
		semaphore <- struct{}{}
		group.Go(func() {
			defer func() { <-semaphore }()
			run(i)
		})
	}
	group.Wait()
}
