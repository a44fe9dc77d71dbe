package main

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

const unrelatedObjectCount = 2000

// runUnrelatedScenario measures the manager's peak memory after a restart in three states: with the bundle applied to
// real clusters, with unrelated Deployments added to one of them, and with unrelated Secrets also added to the
// management cluster.
func (e *benchmarkEnv) runUnrelatedScenario(ctx context.Context) error {
	c := &resourceSetController{env: e}
	if err := e.startServers(ctx, e.options.clusterCount); err != nil {
		return err
	}
	return runSteps(ctx,
		func(ctx context.Context) error { return e.registerClusters(ctx, e.targets...) },
		c.setUp,
		c.startInstall,
		e.waitUntilIdle,
		func(ctx context.Context) error { return e.measureRestartMemory(ctx, c, "without unrelated objects") },
		func(ctx context.Context) error {
			return createUnrelatedObjects(ctx, e.targets[0].server, newUnrelatedDeployment)
		},
		func(ctx context.Context) error {
			return e.measureRestartMemory(ctx, c, "with 2,000 unrelated Deployments")
		},
		func(ctx context.Context) error {
			return createUnrelatedObjects(ctx, e.servers.Management.Server, newUnrelatedSecret)
		},
		func(ctx context.Context) error {
			return e.measureRestartMemory(ctx, c, "with 2,000 unrelated Deployments and 2,000 unrelated 500 KiB Secrets")
		},
	)
}

// measureRestartMemory restarts the manager three times and records each peak RSS in the row for stateLabel.
func (e *benchmarkEnv) measureRestartMemory(ctx context.Context, c *resourceSetController, stateLabel string) error {
	for range 3 {
		if err := c.manager.Restart(ctx); err != nil {
			return err
		}
		if err := e.waitUntilIdle(ctx); err != nil {
			return err
		}
		usage, err := c.process().ReadUsage()
		if err != nil {
			return err
		}
		e.recordResult("Peak memory after a restart "+stateLabel+", MiB", float64(usage.PeakRSS)/mebibyte)
	}
	return nil
}

func createUnrelatedObjects(ctx context.Context, server *framework.Server, newObject func(metav1.ObjectMeta) client.Object) error {
	for i := range unrelatedObjectCount {
		object := newObject(metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("unrelated-", i)})
		if err := server.Client.Create(ctx, object); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func newUnrelatedSecret(meta metav1.ObjectMeta) client.Object {
	return &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"data": make([]byte, 500<<10)}}
}

func newUnrelatedDeployment(meta metav1.ObjectMeta) client.Object {
	labels := map[string]string{"app": meta.Name}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		},
	}}
}
