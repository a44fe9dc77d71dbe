// Command bench compares ResourceSet with other implementations and with a baseline, on real API servers behind links
// that add a configurable round-trip time. It prints Markdown tables to standard output and its progress to standard error.
//
// The impl_*.go files contain the implementations under test, and the scenario_*.go files contain the measurements.
// "Upstream" means Cluster API's ClusterResourceSet controller.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if implementationName, isChildProcess := os.LookupEnv(upstreamEnvVar); isChildProcess {
		return runUpstreamManager(ctx, implementationName)
	}
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores shared by all servers and implementations. Each value is the median of %d run(s).\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.runCount)
	fmt.Println("The number in parentheses is the ratio to ResourceSet's value.")
	if o.runCount > 1 {
		fmt.Println("The numbers in square brackets are the minimum and the maximum.")
	}
	failed := false
	chartPath := o.chartPath
	for _, dir := range o.bundleDirs {
		b, err := loadBundle(dir)
		if err != nil {
			return err
		}
		for _, roundTrip := range o.roundTrips {
			results := runExperiments(ctx, o, b, roundTrip)
			fmt.Printf("\n### %s: %d objects, %s round-trip time, %d clusters unless a row specifies another count\n\n%s",
				b.name, len(b.objects), roundTrip, o.clusterCount, results)
			if chartPath != "" {
				title := fmt.Sprintf("%s on %d clusters with a %s round-trip time, in seconds on a logarithmic scale", b.name, o.clusterCount, roundTrip)
				if err := os.WriteFile(chartPath, results.renderChart(title), 0o644); err != nil {
					return errors.WithStack(err)
				}
				chartPath = "" // Only the first table gets a chart.
			}
			failed = failed || len(results.failures) > 0
		}
	}
	if failed {
		return errors.New("some measurements failed")
	}
	return errors.WithStack(ctx.Err())
}

// runExperiments runs the selected experiments for one bundle and round-trip time. It interleaves the fleet sizes and
// implementations within each run, so that a change in the machine's load affects all of them equally.
func runExperiments(ctx context.Context, o *options, b *bundle, roundTrip time.Duration) *table {
	results := newTable(o.listColumns())
	results.showRanges = o.runCount > 1
	for range o.runCount {
		for _, exp := range listExperiments() {
			for _, fleetSize := range exp.listFleetSizes(o) {
				for _, name := range o.implementations {
					if ctx.Err() != nil || !exp.shouldRun(o, name) {
						continue
					}
					env := &benchmarkEnv{options: o, bundle: b, roundTrip: roundTrip, fleetSize: fleetSize, implementationName: name, results: results}
					if err := env.runExperiment(ctx, exp); err != nil {
						results.addFailure(name, err)
					}
				}
			}
		}
	}
	return results
}
