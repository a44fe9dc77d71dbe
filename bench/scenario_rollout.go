package main

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// dependencyName is the name of the set that is rolled out and that the bundle's set depends on. Its source and its one
// Deployment have the same name.
const (
	dependencyName = "dependency"
	deploymentPath = "/apis/apps/v1/namespaces/default/deployments/" + dependencyName
)

// newDependencySource returns a source with one Deployment, which is not ready until markDeploymentReady is called.
func newDependencySource(imageTag string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: dependencyName},
		Data: map[string]string{"deployment.yaml": fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: default, name: %s}
spec:
  selector: {matchLabels: {app: dependency}}
  template:
    metadata: {labels: {app: dependency}}
    spec: {containers: [{name: app, image: "example.com/app:%s"}]}
`, dependencyName, imageTag)},
	}
}

// runRolloutScenario measures the latency of the two operations that wait for Ready: applying a set that depends on
// another set, and admitting the next cluster of a rollout.
func (e *benchmarkEnv) runRolloutScenario(ctx context.Context) error {
	if e.options.clusterCount < 2 {
		return errors.New("the rollout scenario requires --clusters to be at least 2")
	}
	if err := e.startServers(ctx, e.options.clusterCount); err != nil {
		return err
	}
	if err := e.registerClusters(ctx, e.targets...); err != nil {
		return err
	}
	if err := e.newController().setUp(ctx); err != nil {
		return err
	}
	dependency := newResourceSet(dependencyName, addonsv1.Content{Resources: framework.Bundle{newDependencySource("v1")}.Sources()})
	dependency.Spec.Rollout = &addonsv1.Rollout{}
	dependent := newResourceSet(setName, e.newSetContent())
	dependent.Spec.DependsOn = []addonsv1.Dependency{{Name: dependencyName}}
	if err := e.servers.Management.Apply(ctx, newDependencySource("v1"), dependency, dependent); err != nil {
		return err
	}
	if err := e.measureDependencyLatency(ctx); err != nil {
		return err
	}
	return e.measureRolloutLatency(ctx)
}

// measureDependencyLatency records the median time from the dependency becoming ready on a cluster until the first
// write of the dependent set.
func (e *benchmarkEnv) measureDependencyLatency(ctx context.Context) error {
	isDependentWrite := func(r framework.Request) bool { return r.Path != deploymentPath && !isDependencyInventoryRequest(r) }
	var latencies []result
	for _, t := range e.targets {
		if err := e.waitUntilIdle(ctx); err != nil {
			return err
		}
		e.resetRequests()
		readyTime, err := t.markDeploymentReady(ctx)
		if err != nil {
			return err
		}
		_, writeTime, err := e.waitForNextWrite(ctx, readyTime, isDependentWrite)
		if err != nil {
			return err
		}
		latencies = append(latencies, result{value: writeTime.Sub(readyTime).Seconds()})
	}
	e.recordResult("From a dependency becoming Ready to the dependent set's first write, s", computeMedian(latencies).value)
	return e.waitUntilIdle(ctx)
}

// isDependencyInventoryRequest reports whether r is for the dependency's inventory ConfigMap.
func isDependencyInventoryRequest(r framework.Request) bool {
	return path.Base(r.Path) == addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: dependencyName}.FieldManager()
}

// measureRolloutLatency starts a rollout, and records the median time from one cluster becoming ready until the first
// write to the next cluster.
func (e *benchmarkEnv) measureRolloutLatency(ctx context.Context) error {
	isDeploymentWrite := func(r framework.Request) bool { return r.Path == deploymentPath }
	e.resetRequests()
	since := time.Now()
	if err := e.servers.Management.Apply(ctx, newDependencySource("v2")); err != nil {
		return err
	}
	var latencies []result
	for range e.targets {
		t, writeTime, err := e.waitForNextWrite(ctx, since, isDeploymentWrite)
		if err != nil {
			return err
		}
		latencies = append(latencies, result{value: writeTime.Sub(since).Seconds()})
		if err := e.waitUntilIdle(ctx); err != nil {
			return err
		}
		if since, err = t.markDeploymentReady(ctx); err != nil {
			return err
		}
	}
	// The first latency is excluded, because it starts at the edit and not when another cluster became ready.
	e.recordResult("From a cluster becoming Ready to the first write to the next cluster, s", computeMedian(latencies[1:]).value)
	return nil
}

// waitForNextWrite waits until a target receives a write after since that satisfies matches. writeTime comes from the
// link's request log, so the poll interval does not affect it.
func (e *benchmarkEnv) waitForNextWrite(ctx context.Context, since time.Time, matches func(framework.Request) bool) (found *target, writeTime time.Time, err error) {
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, e.options.timeout, false, func(context.Context) (bool, error) {
		for _, t := range e.targets {
			writes := t.link.Writes().Filter(func(r framework.Request) bool { return r.Time.After(since) && matches(r) })
			if len(writes) > 0 {
				found, writeTime = t, writes[0].Time
			}
		}
		return found != nil, nil
	})
	return found, writeTime, errors.Wrap(err, "failed to wait for the next write")
}

// markDeploymentReady sets the status that the Deployment controller would set, and returns the time of that request.
func (t *target) markDeploymentReady(ctx context.Context) (time.Time, error) {
	deployment := &appsv1.Deployment{}
	if err := t.server.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: dependencyName}, deployment); err != nil {
		return time.Time{}, errors.WithStack(err)
	}
	status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
		"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`, deployment.Generation)
	requestTime := time.Now()
	return requestTime, errors.WithStack(t.server.Client.Status().Patch(ctx, deployment, client.RawPatch(types.MergePatchType, status)))
}
