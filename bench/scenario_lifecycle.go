package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// listLifecycleScenarios returns the scenarios of runLifecycleScenarios, which are the default for --scenarios.
func listLifecycleScenarios() []string {
	return []string{"first", "edit", "drift", "noise", "idle", "hang", "boot"}
}

// runLifecycleScenarios measures the first apply, and then runs the selected scenarios that need the bundle applied.
func (e *benchmarkEnv) runLifecycleScenarios(ctx context.Context) error {
	impl := e.newImplementation()
	if err := e.startServers(ctx, e.options.clusterCount); err != nil {
		return err
	}
	if err := e.registerClusters(ctx, e.targets...); err != nil {
		return err
	}
	if err := impl.setUp(ctx); err != nil {
		return err
	}
	_, isController := impl.(controller)
	_, repairsDrift := impl.(*resourceSetController)
	for _, scenario := range []struct {
		enabled bool
		run     func(context.Context, implementation) error
	}{
		{true, e.measureFirstApply},
		{e.options.hasScenario("edit"), e.measureEdit},
		{e.options.hasScenario("drift") && repairsDrift, e.measureDriftRepair},
		{e.options.hasScenario("noise") && isController, e.measureIrrelevantUpdates},
		{e.options.hasScenario("idle") && isController, e.measureIdleRequests},
		{e.options.hasScenario("hang") && e.options.clusterCount > 1, e.measureEditWithUnresponsiveCluster},
		{e.options.hasScenario("boot") && isController, e.measureClusterBoot},
	} {
		if !scenario.enabled {
			continue
		}
		if err := e.waitUntilIdle(ctx); err != nil {
			return err
		}
		e.resetRequests()
		if err := scenario.run(ctx, impl); err != nil {
			return err
		}
	}
	return nil
}

// measureTimeAndRequests records the time until every target has accepted a write to each of paths, and the number of
// requests until the implementation is idle.
func (e *benchmarkEnv) measureTimeAndRequests(ctx context.Context, rowPrefix string, paths []string, trigger func(context.Context) error) error {
	if _, err := e.runMeasurement(ctx, measurement{row: rowPrefix + ", s", targets: e.targets, paths: paths, trigger: trigger}); err != nil {
		return err
	}
	if err := e.waitUntilIdle(ctx); err != nil {
		return err
	}
	e.recordResult(rowPrefix+", requests per cluster", e.countRequestsPerCluster())
	return nil
}

func (e *benchmarkEnv) measureFirstApply(ctx context.Context, impl implementation) error {
	return e.measureTimeAndRequests(ctx, "First apply", e.listObjectPaths(), impl.startInstall)
}

func (e *benchmarkEnv) measureEdit(ctx context.Context, impl implementation) error {
	e.editCount++
	return e.measureTimeAndRequests(ctx, "Edit one object", []string{markerPath}, impl.startEdit)
}

// measureEditWithUnresponsiveCluster blocks the requests to the first cluster in name order, and measures an edit on
// the other clusters.
func (e *benchmarkEnv) measureEditWithUnresponsiveCluster(ctx context.Context, impl implementation) error {
	e.editCount++
	unresponsive := e.targets[0]
	unresponsive.expectWrites(markerPath)
	unresponsive.link.Hang()
	_, err := e.runMeasurement(ctx, measurement{
		row:     "Edit one object while one cluster is unresponsive, s",
		targets: e.targets[1:],
		paths:   []string{markerPath},
		trigger: impl.startEdit,
	})
	if err != nil {
		return err
	}
	if err := unresponsive.link.Resume(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.options.timeout)
	defer cancel()
	_, err = unresponsive.waitForWrites(ctx)
	return errors.Wrap(err, "failed to wait for the edit on the previously unresponsive cluster")
}

func (e *benchmarkEnv) measureDriftRepair(ctx context.Context, _ implementation) error {
	marker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: markerName}}
	patch := client.RawPatch(types.MergePatchType, []byte(`{"data":{"value":"drifted"}}`))
	_, err := e.runMeasurement(ctx, measurement{
		row:     "Repair drift of one object, s",
		targets: e.targets[:1],
		paths:   []string{markerPath},
		trigger: func(ctx context.Context) error {
			return errors.WithStack(e.targets[0].server.Client.Patch(ctx, marker, patch))
		},
	})
	return err
}

// annotateCluster updates an annotation of the first Cluster updateCount times, once a second. The annotation does not
// affect the desired state.
func (e *benchmarkEnv) annotateCluster(ctx context.Context, updateCount int) error {
	for i := range updateCount {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/count":"%d"}}}`, i))
		if err := e.servers.Management.Client.Patch(ctx, e.clusters[0], patch); err != nil {
			return errors.WithStack(err)
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	return nil
}

func (e *benchmarkEnv) measureIrrelevantUpdates(ctx context.Context, _ implementation) error {
	if err := e.annotateCluster(ctx, 10); err != nil {
		return err
	}
	if err := e.waitUntilIdle(ctx); err != nil {
		return err
	}
	e.recordResult("Management requests for 10 irrelevant Cluster updates", float64(len(e.managementLink.Requests())))
	return nil
}

func (e *benchmarkEnv) measureIdleRequests(ctx context.Context, _ implementation) error {
	if err := sleep(ctx, e.options.window); err != nil {
		return err
	}
	minutes := e.options.window.Minutes()
	e.recordResult("Idle, requests per cluster per minute", e.countRequestsPerCluster()/minutes)
	e.recordResult("Idle, management requests per minute", float64(len(e.managementLink.Requests()))/minutes)
	return nil
}

// measureClusterBoot registers a Cluster whose API server is unreachable for --boot-time, and measures the first apply
// from the time that it becomes reachable.
func (e *benchmarkEnv) measureClusterBoot(ctx context.Context, _ implementation) error {
	server, err := e.servers.NewServer(ctx, framework.ServerOptions{NoWebhooks: true})
	if err != nil {
		return err
	}
	t, err := newTarget(server, e.roundTrip)
	if err != nil {
		return err
	}
	t.link.Disconnect()
	if err := e.registerClusters(ctx, t); err != nil {
		return err
	}
	if err := sleep(ctx, e.options.bootTime); err != nil {
		return err
	}
	_, err = e.runMeasurement(ctx, measurement{
		row:     "First apply after the API server becomes reachable, s",
		targets: []*target{t},
		paths:   e.listObjectPaths(),
		trigger: func(context.Context) error { return t.link.Resume() },
	})
	return err
}
