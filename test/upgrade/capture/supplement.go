package main

import (
	"bytes"
	"context"
	_ "embed"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

//go:embed supplement.yaml
var supplementManifests []byte

// runSupplement adds sets that read Secrets, and one with an expired Job, to the restored state of the scenario.
func (s scenario) runSupplement(ctx context.Context, managerBinary string) error {
	if err := s.applyManifests(ctx, supplementManifests); err != nil {
		return err
	}
	if err := s.StartManager(ctx, managerBinary); err != nil {
		return err
	}
	a, b := s.Clusters[0], s.Clusters[1]
	return s.runSteps(ctx,
		s.expectReason("secret-manifest", addonsv1.ReadyReason),
		s.expectReason("secret-shared", addonsv1.ReadyReason),

		s.expectReason("secret-once", addonsv1.ReadyReason),
		s.deleteConfigMap("secret-once"),

		s.completeJob("expired-job"),
		s.expectReason("expired-job", addonsv1.ReadyReason),
		s.deleteJob("expired-job"),

		s.completeRollout("secret-completed", "agent:1"),
		s.editSecretSource("secret-completed", "agent:1", "agent:2"),
		s.completeRollout("secret-completed", "agent:2"),

		s.completeRollout("secret-progressing", "agent:1"),
		s.editSource("secret-progressing", "agent:1", "agent:2"),
		s.markAvailable("secret-progressing", "agent:2", a),
		s.expectRollout("secret-progressing", addonsv1.RolloutProgressing, 2),

		s.completeRollout("secret-halted", "agent:1"),
		s.editSecretSource("secret-halted", "agent:1", "agent:2"),
		s.markAvailable("secret-halted", "agent:2", a),
		s.markFailed("secret-halted", b),
		s.expectRollout("secret-halted", addonsv1.RolloutHalted, 2),

		s.completeRollout("secret-rolled-back", "agent:1"),
		s.editSecretSource("secret-rolled-back", "agent:1", "agent:2"),
		s.markAvailable("secret-rolled-back", "agent:2", a),
		s.markFailed("secret-rolled-back", b),
		s.markAvailable("secret-rolled-back", "agent:1", a, b),
		s.expectRollout("secret-rolled-back", addonsv1.RolloutRolledBack, 0),

		s.rollOutAndUndo("secret-undone"),
	)
}

func (s scenario) editSecretSource(name, oldText, newText string) step {
	return func(ctx context.Context) error {
		source := &corev1.Secret{}
		if err := s.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, source); err != nil {
			return errors.WithStack(err)
		}
		for key, manifests := range source.Data {
			source.Data[key] = bytes.ReplaceAll(manifests, []byte(oldText), []byte(newText))
		}
		return errors.WithStack(s.Management.Client.Update(ctx, source))
	}
}

// rollOutAndUndo completes the rollouts of agent:1 and agent:2, and then that of an undo to agent:1.
func (s scenario) rollOutAndUndo(name string) step {
	var firstRevision string
	return func(ctx context.Context) error {
		return s.runSteps(ctx,
			s.completeRollout(name, "agent:1"),
			s.withSet(name, func(_ context.Context, set *addonsv1.ResourceSet) error {
				firstRevision = set.Status.Revision
				return nil
			}),
			s.editSource(name, "agent:1", "agent:2"),
			s.completeRollout(name, "agent:2"),
			s.withSet(name, func(ctx context.Context, set *addonsv1.ResourceSet) error {
				return s.annotateSet(name, addonsv1.UndoAnnotation, set.Status.Revision+":"+firstRevision)(ctx)
			}),
			s.markAvailable(name, "agent:1", s.Clusters...),
			s.expectRollout(name, addonsv1.RolloutComplete, int32(len(s.Clusters))),
		)
	}
}

func newJob(name string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
}

func (s scenario) completeJob(name string) step {
	return forEachCluster(s.Clusters, func(ctx context.Context, cluster upgrade.Workload) error {
		job := newJob(name)
		if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(job), job); err != nil || job.Status.CompletionTime != nil {
			return errors.WithStack(err)
		}
		now := metav1.Now()
		job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		return errors.WithStack(cluster.Client.Status().Update(ctx, job))
	})
}

// deleteJob substitutes for the TTL controller.
func (s scenario) deleteJob(name string) step {
	return forEachCluster(s.Clusters, func(ctx context.Context, cluster upgrade.Workload) error {
		return client.IgnoreNotFound(cluster.Client.Delete(ctx, newJob(name), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
}
