package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// runScaleScenario measures a controller with --fleet-sizes simulated clusters.
func (e *benchmarkEnv) runScaleScenario(ctx context.Context) error {
	s, err := e.startSimulation(ctx)
	if err != nil {
		return err
	}
	c := e.newController()
	steps := []func(context.Context) error{
		c.setUp,
		e.waitUntilIdle,
		func(ctx context.Context) error { return s.measureFirstApply(ctx, c) },
		e.waitUntilIdle,
		func(ctx context.Context) error { return s.measureEdits(ctx, c) },
		e.waitUntilIdle,
		func(ctx context.Context) error { return s.measureIdleUsage(ctx, c) },
	}
	if resourceSet, ok := c.(*resourceSetController); ok {
		steps = append(steps,
			func(ctx context.Context) error {
				return s.measureNewCluster(ctx, "a fleet-wide edit", s.newEditTrigger(c))
			},
			e.waitUntilIdle,
			func(ctx context.Context) error { return s.measureRestart(ctx, resourceSet) },
		)
	}
	return runSteps(ctx, steps...)
}

// formatRow prefixes label with the number of clusters and sets.
func (s *simulation) formatRow(label string) string {
	return fmt.Sprintf("%d simulated clusters, %d sets: %s", s.env.fleetSize, s.countSets(), label)
}

// recordResult records value in the row that formatRow returns for label.
func (s *simulation) recordResult(label string, value float64) {
	s.env.recordResult(s.formatRow(label), value)
}

func (s *simulation) measureFirstApply(ctx context.Context, c controller) error {
	if upstream, ok := c.(*upstreamController); ok && s.env.options.preinstallUpstream {
		return s.preinstallUpstream(ctx, upstream)
	}
	s.env.resetRequests()
	firstApply, err := s.env.runMeasurement(ctx, measurement{
		row:     s.formatRow("first apply, s"),
		targets: s.env.targets,
		paths:   s.objectPaths,
		trigger: func(ctx context.Context) error { return s.createSets(ctx, c) },
	})
	if err != nil {
		return err
	}
	if err := s.env.waitUntilIdle(ctx); err != nil {
		return err
	}
	s.recordResult("first apply including inventory and status updates, s", s.findLastBindingWriteTime().Sub(firstApply.start).Seconds())
	return s.recordResourceUsage(ctx, c)
}

// recordResourceUsage records the CPU time, requests and allocations of c so far. Unlike times, requests and allocations
// do not depend on the machine.
func (s *simulation) recordResourceUsage(ctx context.Context, c controller) error {
	usage, err := c.process().ReadUsage()
	if err != nil {
		return err
	}
	s.recordResult("CPU time through the first apply, s", usage.CPU.Seconds())
	s.recordResult("first apply, requests per cluster", s.env.countRequestsPerCluster())
	s.recordResult("first apply, management requests per cluster", float64(len(s.env.managementLink.Requests()))/float64(s.env.fleetSize))
	resourceSet, ok := c.(*resourceSetController)
	if !ok {
		return nil
	}
	allocatedBytes, err := resourceSet.manager.ReadMetric(ctx, "go_memstats_alloc_bytes_total")
	s.recordResult("memory allocated through the first apply, MiB", allocatedBytes/mebibyte)
	return err
}

// findLastBindingWriteTime returns the response time of the last write to a binding. It ignores the status of the sets,
// which is debounced.
func (s *simulation) findLastBindingWriteTime() (last time.Time) {
	for _, write := range s.env.managementLink.Writes() {
		if strings.Contains(write.Path, "bindings") && write.ResponseTime.After(last) {
			last = write.ResponseTime
		}
	}
	return last
}

// newEditTrigger returns a function that starts an edit with a new marker value on each call.
func (s *simulation) newEditTrigger(c controller) func(context.Context) error {
	return func(ctx context.Context) error {
		s.env.editCount++
		return c.startEdit(ctx)
	}
}

// measureEdits measures --fleet-edits consecutive edits. It forces no garbage collection first, because only a small
// fleet's edit would then finish before the next collection. Over several edits, the time for every fleet size includes
// the collection of the garbage that it produces.
func (s *simulation) measureEdits(ctx context.Context, c controller) error {
	m := measurement{row: s.formatRow("edit one object, s"), targets: s.env.targets, paths: []string{markerPath}, trigger: s.newEditTrigger(c)}
	var samples []sample
	for range s.env.options.fleetEditCount {
		edit, err := s.env.takeSample(ctx, m)
		if err == nil {
			err = s.env.waitUntilIdle(ctx)
		}
		if err != nil {
			return cmp.Or(s.recordPeakMemory(c), err)
		}
		samples = append(samples, edit)
	}
	s.env.recordMean(m.row, samples...)
	slowest := slices.MaxFunc(samples, func(a, b sample) int { return cmp.Compare(a.duration, b.duration) })
	s.recordResult("slowest edit, s", slowest.duration.Seconds())
	return s.recordPeakMemory(c)
}

func (s *simulation) recordPeakMemory(c controller) error {
	usage, err := c.process().ReadUsage()
	if err == nil {
		s.recordResult("peak memory, MiB", float64(usage.PeakRSS)/mebibyte)
	}
	return err
}

// countWrites returns the number of writes to the workload clusters and the management cluster since the last resetRequests.
func (s *simulation) countWrites() float64 {
	return float64(s.env.countRequests(framework.Request.IsWrite) + len(s.env.managementLink.Writes()))
}

func (s *simulation) measureIdleUsage(ctx context.Context, c controller) error {
	s.env.resetRequests()
	before, err := c.process().ReadUsage()
	if err != nil {
		return err
	}
	if err := sleep(ctx, s.env.options.window); err != nil {
		return err
	}
	after, err := c.process().ReadUsage()
	s.recordResult("idle, % of a core", 100*(after.CPU-before.CPU).Seconds()/s.env.options.window.Seconds())
	s.recordResult("idle, writes", s.countWrites())
	return err
}

// measureNewCluster measures the first apply to a cluster that is added shortly after startLoad has caused a reconcile
// of every other cluster. loadLabel describes startLoad in the row label.
func (s *simulation) measureNewCluster(ctx context.Context, loadLabel string, startLoad func(context.Context) error) error {
	if err := startLoad(ctx); err != nil {
		return err
	}
	if err := sleep(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	t, err := s.addCluster(ctx)
	if err != nil {
		return err
	}
	// The measurement starts when the Cluster exists. addCluster called expectWrites before that, so no write is missed.
	start := time.Now()
	timeoutCtx, cancel := context.WithTimeout(ctx, s.env.options.timeout)
	defer cancel()
	lastWriteTime, err := t.waitForWrites(timeoutCtx)
	if err == nil {
		s.recordResult("first apply to a new cluster during "+loadLabel+", s", (lastWriteTime.Sub(start) + s.env.roundTrip/2).Seconds())
	}
	return err
}

// measureRestart counts the writes that a restart of the manager causes, and measures a new cluster during a second restart.
func (s *simulation) measureRestart(ctx context.Context, c *resourceSetController) error {
	s.env.resetRequests()
	if err := c.manager.Restart(ctx); err != nil {
		return err
	}
	if err := s.env.waitUntilIdle(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(s.env.targets, func(t *target) bool { return t.link.OpenWatchCount() == 0 }) {
		return errors.New("a cluster has no open watch after the manager restarted")
	}
	s.recordResult("writes caused by a restart", s.countWrites())
	return s.measureNewCluster(ctx, "a restart", c.manager.Restart)
}
