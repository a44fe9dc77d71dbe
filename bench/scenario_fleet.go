package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const mebibyte = 1 << 20

// runFleetScenario measures a controller's resource usage with many Clusters whose links all connect to one real API
// server. The links add no latency, because upstream processes clusters sequentially and would take too long.
func (e *benchmarkEnv) runFleetScenario(ctx context.Context) error {
	if err := e.startServers(ctx, 1); err != nil {
		return err
	}
	e.targets[0].link.SetRoundTrip(0)
	for len(e.targets) < e.fleetSize {
		t, err := newTarget(e.servers.Workloads[0], 0)
		if err != nil {
			return err
		}
		e.targets = append(e.targets, t)
	}
	c := e.newController()
	rowPrefix := fmt.Sprintf("%d Clusters on one API server without latency", e.fleetSize)
	return runSteps(ctx,
		func(ctx context.Context) error { return e.registerClusters(ctx, e.targets...) },
		c.setUp,
		e.waitUntilIdle,
		func(ctx context.Context) error { return e.measureFleetApply(ctx, c, rowPrefix) },
		e.waitUntilIdle,
		func(ctx context.Context) error { return e.measureFleetUsage(ctx, c, rowPrefix) },
	)
}

// measureFleetApply measures the time until c reports every cluster as applied. It cannot wait for writes: the targets
// share a server, so a controller may skip an object that it has already written through another link.
func (e *benchmarkEnv) measureFleetApply(ctx context.Context, c controller, rowPrefix string) error {
	row, start := rowPrefix+": time until all are reported as applied, s", time.Now()
	if err := c.startInstall(ctx); err != nil {
		return err
	}
	if err := e.waitUntilApplied(ctx, c, e.fleetSize); err != nil {
		return e.handleWaitError(row, err)
	}
	e.recordResult(row, time.Since(start).Seconds())
	return e.targets[0].verifyMarker(ctx, e.markerValue())
}

// waitUntilApplied polls until c.countApplied returns expectedCount.
func (e *benchmarkEnv) waitUntilApplied(ctx context.Context, c controller, expectedCount int) error {
	// For upstream each poll lists all bindings, so the interval grows with the fleet size.
	interval := time.Duration(max(250, 3*e.fleetSize)) * time.Millisecond
	return errors.WithStack(wait.PollUntilContextTimeout(ctx, interval, e.options.timeout, false, func(context.Context) (bool, error) {
		count, err := c.countApplied(ctx)
		return count == expectedCount, err
	}))
}

// measureFleetUsage measures the memory, CPU time and management requests of c while one Cluster is updated every second.
func (e *benchmarkEnv) measureFleetUsage(ctx context.Context, c controller, rowPrefix string) error {
	e.resetRequests()
	before, err := c.process().ReadUsage()
	if err != nil {
		return err
	}
	if err := e.annotateCluster(ctx, int(e.options.window.Seconds())); err != nil {
		return err
	}
	after, err := c.process().ReadUsage()
	if err != nil {
		return err
	}
	updateRowPrefix := fmt.Sprintf("%s, one Cluster update per second for %s", rowPrefix, e.options.window)
	e.recordResult(rowPrefix+": peak memory, MiB", float64(after.PeakRSS)/mebibyte)
	e.recordResult(updateRowPrefix+": management requests", float64(len(e.managementLink.Requests())))
	e.recordResult(updateRowPrefix+": CPU time, s", (after.CPU - before.CPU).Seconds())
	return nil
}
