package controllers

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

var errInputsChanged = errors.New("the operation was cancelled, because a set, a source or the Cluster changed during the reconcile")

// syncGuard implements engine.Guard. A sync can take long, so it checks that the plan's inputs are still current.
type syncGuard struct {
	reconciler *ResourceSetBindingReconciler
	scope      *bindingScope
	// plannedSets are the sets that the plan took into account.
	plannedSets []addonsv1.Set

	mu sync.Mutex
	// verifiedReadCount is the number of objects that the session had read at the last verification, which gave verifyErr.
	verifiedReadCount int
	verifyErr         error
}

// CheckWrite compares the set and the Cluster with the cache.
func (g *syncGuard) CheckWrite(ctx context.Context) error {
	return verifyTarget(ctx, g.reconciler.cachedReader, g.scope.target)
}

// CheckDelete compares the sources with the cache. It also compares the sets, the Cluster and the sources with the API
// server, before the first delete and again if more sources have been read since. The caches of different kinds lag by
// different amounts, so together they can show a state that never existed.
func (g *syncGuard) CheckDelete(ctx context.Context) error {
	sources := g.scope.resolver.Sources
	g.mu.Lock()
	defer g.mu.Unlock()
	// The count is never zero, because the kubeconfig is among the objects.
	if readCount := sources.ReadCount(); readCount != g.verifiedReadCount {
		g.verifiedReadCount, g.verifyErr = readCount, g.verifyWithAPIServer(ctx)
	}
	if g.verifyErr == nil && sources.HasChangedSources() {
		return errInputsChanged
	}
	return g.verifyErr
}

// IsSuperseded reports whether the set or a source has changed. A change of the Cluster only stops further writes: the
// result of one that is cancelled is unknown, so ApplyOnce could repeat it.
func (g *syncGuard) IsSuperseded(ctx context.Context) bool {
	planned := g.scope.target
	latest, err := g.reconciler.cachedReader.GetSet(ctx, planned.Key.SetKey())
	return err != nil || latest == nil || !isSameSetVersion(latest, planned.Set) || g.scope.resolver.Sources.HasChangedSources()
}

func (g *syncGuard) verifyWithAPIServer(ctx context.Context) error {
	reader, planned := g.reconciler.apiReader, g.scope.target
	latest, err := reader.GetSetCluster(ctx, planned.Key)
	if err != nil {
		return err
	}
	latestSets, err := reader.ListSets(ctx, planned.Key.Cluster.Namespace)
	if err != nil {
		return err
	}
	if !isDeleteStillValid(planned, latest, g.plannedSets, latestSets) {
		return errInputsChanged
	}
	return g.scope.resolver.Sources.VerifyUnchanged(ctx)
}

// isDeleteStillValid reports whether no change since the plan could make this set or a peer need a deleted object.
// A peer that has been deleted since cannot need more than before.
func isDeleteStillValid(planned, latest management.SetCluster, plannedSets, latestSets []addonsv1.Set) bool {
	isNewOrChanged := func(set addonsv1.Set) bool {
		return !slices.ContainsFunc(plannedSets, func(plannedSet addonsv1.Set) bool { return isSameSetVersion(set, plannedSet) })
	}
	return isWriteStillValid(planned, latest) && latest.Cluster.Generation == planned.Cluster.Generation &&
		maps.Equal(latest.Cluster.Labels, planned.Cluster.Labels) && maps.Equal(latest.Cluster.Annotations, planned.Cluster.Annotations) &&
		!slices.ContainsFunc(latestSets, isNewOrChanged)
}

// isWriteStillValid requires that planned is Selected or Deselected, so that an equal latest has a set and a Cluster.
func isWriteStillValid(planned, latest management.SetCluster) bool {
	return latest.Selection == planned.Selection && !latest.IsPaused() &&
		latest.Cluster.UID == planned.Cluster.UID && isSameSetVersion(latest.Set, planned.Set)
}

func isSameSetVersion(a, b addonsv1.Set) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() && management.IsPaused(a) == management.IsPaused(b)
}

// verifyTarget returns errInputsChanged if reader shows a change that invalidates writes for planned.
func verifyTarget(ctx context.Context, reader management.Reader, planned management.SetCluster) error {
	latest, err := reader.GetSetCluster(ctx, planned.Key)
	if err != nil {
		return err
	}
	if !isWriteStillValid(planned, latest) {
		return errInputsChanged
	}
	return nil
}

func (r *ResourceSetBindingReconciler) isTargetUnchanged(ctx context.Context, s *bindingScope) bool {
	return verifyTarget(ctx, r.cachedReader, s.target) == nil
}
