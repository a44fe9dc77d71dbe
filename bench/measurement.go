package main

import (
	"context"
	"runtime"
	"time"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// errTimeout ends an experiment whose measurement exceeded --timeout. The result is recorded as a lower bound, so the
// benchmark does not fail.
var errTimeout = errors.New("the measurement exceeded --timeout")

// measurement describes a change whose duration is measured. It is complete when each of targets has accepted a write to each of paths.
type measurement struct {
	// row is the label of the table row for the result.
	row     string
	targets []*target
	paths   []string
	// trigger makes the change.
	trigger func(context.Context) error
}

// sample is the outcome of one execution of a measurement.
type sample struct {
	start    time.Time
	duration time.Duration
	// cpuUsages is empty without --cpu.
	cpuUsages []cpuUsage
}

// runMeasurement forces a garbage collection, takes one sample of m and records it.
func (e *benchmarkEnv) runMeasurement(ctx context.Context, m measurement) (sample, error) {
	if err := e.collectGarbage(ctx); err != nil {
		return sample{}, err
	}
	s, err := e.takeSample(ctx, m)
	if err == nil {
		e.recordMean(m.row, s)
	}
	return s, err
}

// takeSample measures the time from the call of m.trigger until the last write is accepted, plus half a round trip
// for the response. It then verifies the marker on each server.
func (e *benchmarkEnv) takeSample(ctx context.Context, m measurement) (sample, error) {
	for _, t := range m.targets {
		t.expectWrites(m.paths...)
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, e.options.timeout)
	defer cancel()
	stopCPUTimer := e.startCPUTimer()
	s := sample{start: time.Now()}
	if err := m.trigger(ctx); err != nil {
		return s, err
	}
	var slowest *target
	for _, t := range m.targets {
		lastWriteTime, err := t.waitForWrites(timeoutCtx)
		if err != nil {
			return s, e.handleWaitError(m.row, err)
		}
		if duration := lastWriteTime.Sub(s.start) + e.roundTrip/2; duration > s.duration {
			s.duration, slowest = duration, t
		}
	}
	s.cpuUsages = stopCPUTimer()
	if e.options.trace {
		e.logRequests(s.start, slowest)
	}
	for _, t := range m.targets {
		if err := t.verifyMarker(ctx, e.markerValue()); err != nil {
			return s, errors.Wrap(err, m.row)
		}
	}
	return s, nil
}

// recordMean records the mean duration of samples in row, and each mean CPU time in an additional row.
func (e *benchmarkEnv) recordMean(row string, samples ...sample) {
	computeMean := func(getDuration func(sample) time.Duration) (seconds float64) {
		for _, s := range samples {
			seconds += getDuration(s).Seconds() / float64(len(samples))
		}
		return seconds
	}
	e.recordResult(row, computeMean(func(s sample) time.Duration { return s.duration }))
	for i, usage := range samples[0].cpuUsages {
		e.recordResult(row+" of CPU time used by "+usage.name, computeMean(func(s sample) time.Duration { return s.cpuUsages[i].cpuTime }))
	}
}

// collectGarbage forces a garbage collection in every API server and in this process. A collection costs an API server
// as much CPU as a small bundle does, so a sample would otherwise depend on how many collections occur during it.
func (e *benchmarkEnv) collectGarbage(ctx context.Context) error {
	for _, server := range append([]*framework.Server{e.servers.Management.Server}, e.servers.Workloads...) {
		if err := server.CollectGarbage(ctx); err != nil {
			return err
		}
	}
	runtime.GC()
	return nil
}

// handleWaitError records --timeout as the lower bound of row and returns errTimeout if err is an exceeded deadline.
// It returns any other err unchanged.
func (e *benchmarkEnv) handleWaitError(row string, err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	e.results.addResult(row, e.implementationName, result{value: e.options.timeout.Seconds(), isLowerBound: true})
	return errors.Wrap(errTimeout, err.Error())
}
