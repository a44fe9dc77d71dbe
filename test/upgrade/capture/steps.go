package main

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

// step is retried until it succeeds, so it must be idempotent.
type step func(context.Context) error

func (s scenario) runSteps(ctx context.Context, steps ...step) error {
	for _, next := range steps {
		if err := s.Manager.WaitFor(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (s scenario) applyManifests(ctx context.Context, manifests []byte) error {
	objects, err := framework.DecodeManifests(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := s.Management.Apply(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (s scenario) createInitialObjects(ctx context.Context) error {
	if err := s.applyManifests(ctx, initialManifests); err != nil {
		return err
	}
	for _, cluster := range s.Clusters {
		if err := cluster.Apply(ctx, newUserConfigMap("once-preexisting")); err != nil {
			return err
		}
		if err := s.Management.Client.Create(ctx, framework.NewCluster(upgrade.Namespace, cluster.Name, map[string]string{"addons": "enabled"})); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func newUserConfigMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Data: map[string]string{"value": "manual"}}
}

func forEachCluster(clusters []upgrade.Workload, action func(context.Context, upgrade.Workload) error) step {
	return func(ctx context.Context) error {
		for _, cluster := range clusters {
			if err := action(ctx, cluster); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s scenario) editConfigMap(name string) step {
	return forEachCluster(s.Clusters, func(ctx context.Context, cluster upgrade.Workload) error {
		return cluster.Apply(ctx, newUserConfigMap(name))
	})
}

func (s scenario) deleteConfigMap(name string) step {
	return forEachCluster(s.Clusters, func(ctx context.Context, cluster upgrade.Workload) error {
		return client.IgnoreNotFound(cluster.Client.Delete(ctx, newUserConfigMap(name)))
	})
}

func (s scenario) markAvailable(name, image string, clusters ...upgrade.Workload) step {
	return forEachCluster(clusters, func(ctx context.Context, cluster upgrade.Workload) error {
		return cluster.MarkAvailable(ctx, name, image)
	})
}

// markFailed fails the Deployment name once it has its second image.
func (s scenario) markFailed(name string, cluster upgrade.Workload) step {
	return func(ctx context.Context) error { return cluster.MarkFailed(ctx, name, "agent:2") }
}

func (s scenario) editSource(name, oldText, newText string) step {
	return func(ctx context.Context) error {
		source := &corev1.ConfigMap{}
		if err := s.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, source); err != nil {
			return errors.WithStack(err)
		}
		for key, manifests := range source.Data {
			source.Data[key] = strings.ReplaceAll(manifests, oldText, newText)
		}
		return errors.WithStack(s.Management.Client.Update(ctx, source))
	}
}

func (s scenario) withSet(name string, action func(context.Context, *addonsv1.ResourceSet) error) step {
	return func(ctx context.Context) error {
		set := &addonsv1.ResourceSet{}
		if err := s.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, set); err != nil {
			return errors.WithStack(err)
		}
		return errors.Wrapf(action(ctx, set), "set %s", name)
	}
}

func (s scenario) annotateSet(name, key, value string) step {
	return s.withSet(name, func(ctx context.Context, set *addonsv1.ResourceSet) error {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value)
		return s.Management.Client.Update(ctx, set)
	})
}

// expectReason succeeds when the Ready condition of the set name has reason.
func (s scenario) expectReason(name, reason string) step {
	return s.withSet(name, func(_ context.Context, set *addonsv1.ResourceSet) error {
		if ready := meta.FindStatusCondition(set.Status.Conditions, addonsv1.ReadyCondition); ready == nil || ready.Reason != reason {
			return errors.Errorf("the Ready condition is %v, expected reason %s", ready, reason)
		}
		return nil
	})
}

func (s scenario) expectRollout(name string, phase addonsv1.RolloutPhase, updatedCount int32) step {
	return s.withSet(name, func(_ context.Context, set *addonsv1.ResourceSet) error {
		if status := set.Status.Rollout; status == nil || status.Phase != phase || status.Updated != updatedCount {
			return errors.Errorf("status.rollout is %+v, expected phase %s with %d updated", status, phase, updatedCount)
		}
		return nil
	})
}

// completeRollout marks image available in each cluster, and waits until its revision is the last good one.
func (s scenario) completeRollout(name, image string) step {
	isLastGood := s.withSet(name, func(_ context.Context, set *addonsv1.ResourceSet) error {
		if status := set.Status.Rollout; status == nil || status.LastGood != set.Status.Revision {
			return errors.Errorf("status.rollout is %+v, expected lastGood %s", status, set.Status.Revision)
		}
		return nil
	})
	return func(ctx context.Context) error {
		return s.runSteps(ctx, s.markAvailable(name, image, s.Clusters...), s.expectReason(name, addonsv1.ReadyReason), isLastGood)
	}
}
