package main

import (
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
)

// options holds the values of the command-line flags.
type options struct {
	bundleDirs         []string
	sideBundleDirs     []string
	scenarios          []string
	implementations    []string
	managers           []managerBinary
	chartPath          string
	trace              bool
	reportCPU          bool
	preinstallUpstream bool
	roundTrips         []time.Duration
	clusterCount       int
	runCount           int
	fleetEditCount     int
	fleetSizes         []int
	timeout            time.Duration
	bootTime           time.Duration
	window             time.Duration
}

// parseOptions parses and validates args, which exclude the program name.
func parseOptions(args []string) (*options, error) {
	o := &options{}
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	o.addFlags(flags)
	managerEntries := flags.StringSlice("managers", nil,
		"Each NAME=PATH entry is measured as an additional implementation, which is resourceset with the manager binary at PATH. "+
			"The CRDs, the RBAC rules and the render scenario always come from this checkout")
	if err := flags.Parse(args); err != nil {
		return nil, errors.WithStack(err)
	}
	if min(o.clusterCount, slices.Min(o.fleetSizes), o.fleetEditCount, o.runCount) < 1 || flags.NArg() > 0 {
		return nil, errors.New("--clusters, --fleet-sizes, --fleet-edits and --runs must be positive, and positional arguments are not supported")
	}
	if err := validateNames("--scenarios", o.scenarios, listScenarios()); err != nil {
		return nil, err
	}
	var err error
	if o.managers, err = parseManagers(*managerEntries); err != nil {
		return nil, err
	}
	for _, manager := range o.managers {
		if !slices.Contains(o.implementations, manager.name) {
			o.implementations = append(o.implementations, manager.name)
		}
	}
	return o, validateNames("--contenders", o.implementations, o.listColumns())
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.bundleDirs, "bundles", []string{"examples/demo"},
		"Each of these directories of manifests is measured as one bundle")
	flags.StringSliceVar(&o.sideBundleDirs, "side-bundles", nil,
		"Each of these directories of manifests is an additional set in the scale scenario")
	flags.StringVar(&o.chartPath, "chart", "",
		"A chart of the times in the first table is written to this SVG file")
	flags.BoolVar(&o.trace, "trace", false,
		"The start and end times of each request to the management cluster and to the slowest workload cluster are logged")
	flags.BoolVar(&o.reportCPU, "cpu", false,
		"The CPU time of each group of processes is reported for each measured time")
	flags.BoolVar(&o.preinstallUpstream, "prime-upstream", false,
		"The scale scenario installs upstream's sets by a faster method and does not measure their first apply")
	flags.DurationSliceVar(&o.roundTrips, "round-trips", []time.Duration{50 * time.Millisecond},
		"Each of these round-trip times to the workload clusters is measured in a separate table")
	flags.IntVar(&o.clusterCount, "clusters", 8,
		"This many workload API servers are started")
	flags.StringSliceVar(&o.scenarios, "scenarios", listLifecycleScenarios(),
		"These scenarios are run. The valid values are "+strings.Join(listScenarios(), ", "))
	flags.StringSliceVar(&o.implementations, "contenders", []string{implBaseline, implResourceSet, implUpstream, implUpstreamUnlimited, implFlux},
		"These implementations are measured. The valid values are "+strings.Join(listBuiltInImplementations(), ", "))
	flags.IntVar(&o.runCount, "runs", 1,
		"Each measurement is run this many times, on new servers each time. With more than one run, each cell also shows its minimum and maximum")
	flags.IntVar(&o.fleetEditCount, "fleet-edits", 1,
		"The scale scenario measures this many consecutive edits")
	flags.IntSliceVar(&o.fleetSizes, "fleet-sizes", []int{200},
		"The fleet, scale, finished and render scenarios are repeated within each run for each of these cluster counts")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Minute,
		"A measurement stops after this duration, which is then reported as a lower bound")
	flags.DurationVar(&o.bootTime, "boot-time", 15*time.Second,
		"The new API server in the boot scenario is unreachable for this duration. The default is half of upstream's retry interval")
	flags.DurationVar(&o.window, "window", 30*time.Second,
		"The idle, fleet and scale scenarios measure requests and CPU usage for this duration")
}

func validateNames(flagName string, names, validNames []string) error {
	for _, name := range names {
		if !slices.Contains(validNames, name) {
			return errors.Errorf("%s: %q is not one of %s", flagName, name, strings.Join(validNames, ", "))
		}
	}
	return nil
}

func (o *options) hasScenario(name string) bool { return slices.Contains(o.scenarios, name) }
