// Package migrate replaces Cluster API's ClusterResourceSets with ResourceSets, in files and in live clusters.
//
// A live migration can be interrupted after any step:
//  1. Pause the old set (the ClusterResourceSet).
//  2. Write a ResourceSetBinding for each cluster, which records what the old set applied.
//  3. Remove the old set's owner references from the sources.
//  4. Create the new set (the ResourceSet), and wait until the controller reports its status.
//  5. Delete the old set.
//
// The bindings exist before the new set does, so the controller never treats a migrated cluster as new. A second run
// resumes at the wait in step 4 if the new set exists, and otherwise at step 1.
package migrate

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/workloads"
	"github.com/capi-resourceset/resourceset/internal/retry"
)

// ErrPaused is wrapped in the error of a migration that failed after the old set was paused and before the controller
// reconciled the new set. Neither set is applied until the migration is resumed.
var ErrPaused = errors.New("the ClusterResourceSet stays paused")

// Migrator migrates the ClusterResourceSets of a management cluster.
type Migrator struct {
	Client client.Client
	// FieldManager is the field manager under which Cluster API wrote to workload clusters.
	FieldManager string
	DryRun       bool
	// Report is called with a progress message for each step.
	Report func(string)
}

// ListSets returns the keys of the ClusterResourceSets in namespace, or in all namespaces if it is empty.
func (m Migrator) ListSets(ctx context.Context, namespace string) ([]client.ObjectKey, error) {
	var list upstreamv1.ClusterResourceSetList
	err := m.Client.List(ctx, &list, client.InNamespace(namespace))
	keys := make([]client.ObjectKey, len(list.Items))
	for i := range list.Items {
		keys[i] = client.ObjectKeyFromObject(&list.Items[i])
	}
	return keys, errors.WithStack(err)
}

// CheckExists returns an error unless key names a ClusterResourceSet, or a ResourceSet that was migrated from one.
func (m Migrator) CheckExists(ctx context.Context, key client.ObjectKey) error {
	_, _, err := m.getSets(ctx, key)
	return err
}

// getSets returns the ClusterResourceSet and the ResourceSet named key. The ResourceSet is nil if it has not been
// created yet, and the ClusterResourceSet is nil if the migration is complete.
func (m Migrator) getSets(ctx context.Context, key client.ObjectKey) (*upstreamv1.ClusterResourceSet, *addonsv1.ResourceSet, error) {
	oldSet, set := &upstreamv1.ClusterResourceSet{}, &addonsv1.ResourceSet{}
	if err := m.Client.Get(ctx, key, set); apierrors.IsNotFound(err) {
		set = nil
	} else if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	err := m.Client.Get(ctx, key, oldSet)
	if apierrors.IsNotFound(err) && isMigrated(set) {
		return nil, set, nil
	}
	return oldSet, set, errors.WithStack(err)
}

func isMigrated(set *addonsv1.ResourceSet) bool {
	return set != nil && metav1.HasAnnotation(set.ObjectMeta, addonsv1.MigratedAnnotation)
}

// Migrate replaces the ClusterResourceSet named key with a ResourceSet.
func (m Migrator) Migrate(ctx context.Context, key client.ObjectKey) error {
	oldSet, set, err := m.getSets(ctx, key)
	switch {
	case err != nil:
		return err
	case oldSet == nil:
		m.Report("the ClusterResourceSet was migrated already")
		return nil
	case set != nil && !isMigrated(set):
		return errors.New("a ResourceSet of that name already exists and was not created by a migration: delete it with deletionPolicy: Orphan first")
	case set == nil && oldSet.DeletionTimestamp != nil:
		return errors.New("the ClusterResourceSet is being deleted")
	case set == nil:
		if err := m.dryRunMigration(ctx, oldSet.DeepCopy()); err != nil {
			return err
		}
	}
	if m.DryRun {
		m.Report("the ClusterResourceSet would be replaced by a ResourceSet (dry run)")
		return nil
	}
	if err := m.takeOver(ctx, oldSet, set); err != nil {
		return err
	}
	m.Report("the ClusterResourceSet was migrated")
	return nil
}

// dryRunMigration sends every write as a server-side dry run, so that a migration that would be rejected does not start.
func (m Migrator) dryRunMigration(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	m.Client = client.NewDryRunClient(m.Client) // m is a copy.
	if !m.DryRun {
		m.Report = func(string) {}
	}
	// Create the set first, because an invalid set is the root cause of any error in the other steps.
	if err := m.createResourceSet(ctx, convertToResourceSet(oldSet)); err != nil {
		return err
	}
	if err := m.pauseOldSet(ctx, oldSet.DeepCopy()); err != nil {
		return err
	}
	if err := m.prepareTakeover(ctx, oldSet); err != nil {
		return err
	}
	return m.deleteOldSet(ctx, oldSet)
}

// takeOver performs the migration. If set is not nil, an earlier run created it, and takeOver resumes from there.
func (m Migrator) takeOver(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet, set *addonsv1.ResourceSet) error {
	if set == nil {
		if err := m.pauseOldSet(ctx, oldSet); err != nil {
			return err
		}
		m.Report("the ClusterResourceSet was paused")
		if err := m.createReplacement(ctx, oldSet); err != nil {
			return fmt.Errorf("%w: %w", ErrPaused, err)
		}
	}
	if err := m.waitForController(ctx, client.ObjectKeyFromObject(oldSet)); err != nil {
		return fmt.Errorf("%w: %w", ErrPaused, err)
	}
	return m.deleteAndWait(ctx, oldSet)
}

// createReplacement writes the bindings and creates the new set. It reads the clusters again after the dry run, because
// Cluster API can change them until oldSet is paused.
func (m Migrator) createReplacement(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	if err := m.waitUntilPaused(ctx, oldSet); err != nil {
		return err
	}
	if err := m.prepareTakeover(ctx, oldSet); err != nil {
		return err
	}
	return m.createResourceSet(ctx, convertToResourceSet(oldSet))
}

// prepareTakeover performs the steps that must precede the creation of the new set.
func (m Migrator) prepareTakeover(ctx context.Context, oldSet *upstreamv1.ClusterResourceSet) error {
	bindings, err := m.buildBindings(ctx, convertToResourceSet(oldSet))
	if err != nil {
		return err
	}
	m.reportBindings(bindings)
	if err := workloads.ForEach(bindings, func(_ int, binding *addonsv1.ResourceSetBinding) error { return m.saveBinding(ctx, binding) }); err != nil {
		return err
	}
	return m.removeSourceOwnerReferences(ctx, oldSet)
}

func (m Migrator) createResourceSet(ctx context.Context, set *addonsv1.ResourceSet) error {
	return errors.Wrap(m.Client.Create(ctx, set), "failed to create the ResourceSet")
}

// waitForController waits until the controller reports status on the new set. Until then the old set is retained, so
// that the user can revert the migration.
func (m Migrator) waitForController(ctx context.Context, key client.ObjectKey) error {
	err := retry.Poll(ctx, func(ctx context.Context) (bool, error) {
		var set addonsv1.ResourceSet
		err := m.Client.Get(ctx, key, &set)
		return err == nil && set.Status.ObservedGeneration > 0, err
	})
	return errors.Wrap(err, "the ResourceSet controller is not running, or does not reconcile the new set")
}
