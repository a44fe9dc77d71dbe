package main

import (
	"os"
	"time"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// cpuUsage is the CPU time of a group of processes.
type cpuUsage struct {
	name    string
	pids    []int
	cpuTime time.Duration
}

// startCPUTimer returns a function, to be called once, that returns the CPU time that each group of processes has
// used since the start. Without --cpu that function returns nil.
func (e *benchmarkEnv) startCPUTimer() (stop func() []cpuUsage) {
	if !e.options.reportCPU {
		return func() []cpuUsage { return nil }
	}
	var workloadPIDs []int
	for _, server := range e.servers.Workloads {
		workloadPIDs = append(workloadPIDs, server.PID())
	}
	usages := []cpuUsage{
		{name: "the workload API servers", pids: workloadPIDs},
		{name: "etcd", pids: []int{e.servers.Etcd.PID()}},
		{name: "the management API server", pids: []int{e.servers.Management.PID()}},
		{name: "the benchmark", pids: []int{os.Getpid()}},
	}
	if e.controller != nil {
		usages = append(usages, cpuUsage{name: "the controller", pids: []int{e.controller.process().PID()}})
	}
	startTimes := make([]time.Duration, len(usages))
	for i, usage := range usages {
		startTimes[i] = framework.ReadCPUTime(usage.pids...)
	}
	return func() []cpuUsage {
		for i, usage := range usages {
			usages[i].cpuTime = framework.ReadCPUTime(usage.pids...) - startTimes[i]
		}
		return usages
	}
}
