package main

import (
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// runCommandsScenario measures complete CLI commands on one cluster, and kubectl's equivalents where they exist.
func (e *benchmarkEnv) runCommandsScenario(ctx context.Context) error {
	if err := e.startServers(ctx, 1); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, e.options.timeout)
	defer cancel()
	runner, err := e.newCommandRunner(ctx, e.targets[0].link.Config())
	if err != nil {
		return err
	}
	const applyRow = "Command: apply, s"
	start := time.Now()
	retryUntilSuccess(ctx, func() error { return runner.runCommand(ctx, e.markerValue(), e.buildApplyArgs()...) })
	if ctx.Err() != nil {
		return e.handleWaitError(applyRow, ctx.Err())
	}
	e.recordResult(applyRow, time.Since(start).Seconds())
	if e.implementationName == implKubectl {
		// The dry run follows the apply, because kubectl cannot validate a custom resource before its CRD is installed.
		return e.measureKubectlDryRun(ctx, runner)
	}
	if err := e.measureCommand(ctx, runner, "check", e.appendFileArgs("check")...); err != nil {
		return err
	}
	if err := e.measureCommand(ctx, runner, "delete", "delete", setName); err != nil {
		return err
	}
	return e.measureManagementCommands(ctx)
}

// measureKubectlDryRun measures kubectl's equivalent of check. It ignores the error that kubectl reports when it cannot
// compute a patch for an installed CRD, because kubectl still processes the whole bundle.
func (e *benchmarkEnv) measureKubectlDryRun(ctx context.Context, runner commandRunner) error {
	start := time.Now()
	err := runner.runCommand(ctx, e.markerValue(), e.appendFileArgs("apply", "--dry-run=client")...)
	if err != nil && !strings.Contains(err.Error(), "applying patch locally") {
		return err
	}
	e.recordResult("Command: check, s", time.Since(start).Seconds())
	return nil
}

// measureCommand runs the command with args and records its duration in the row for label.
func (e *benchmarkEnv) measureCommand(ctx context.Context, runner commandRunner, label string, args ...string) error {
	start := time.Now()
	if err := runner.runCommand(ctx, e.markerValue(), args...); err != nil {
		return err
	}
	e.recordResult("Command: "+label+", s", time.Since(start).Seconds())
	if e.options.trace {
		e.logRequests(start, e.targets[0])
	}
	return nil
}

// measureManagementCommands measures the commands that use the management cluster. They reach it with the same
// round-trip time as the workload cluster.
func (e *benchmarkEnv) measureManagementCommands(ctx context.Context) error {
	if err := e.targets[0].server.Replace(ctx); err != nil {
		return err
	}
	if err := e.registerClusters(ctx, e.targets...); err != nil {
		return err
	}
	if _, err := e.servers.Management.StartManager(ctx, framework.ManagerOptions{}); err != nil {
		return err
	}
	// The API server responds to the first list of a kind with a Retry-After of one second. In a real cluster the garbage
	// collector sends that request, so it is excluded from the measurement.
	if err := e.servers.Management.Client.List(ctx, &expv1.GlobalResourceSetList{}); err != nil {
		return errors.WithStack(err)
	}
	e.managementLink.SetRoundTrip(e.roundTrip)
	runner, err := e.newCommandRunner(ctx, e.managementLink.Config())
	if err != nil {
		return err
	}
	for _, command := range []struct {
		label string
		args  []string
	}{
		{"create", e.appendFileArgs("create", setName, "--selector", "addon="+setName)},
		{"status --wait after create", []string{"status", setName, "--wait"}},
		{"status", []string{"status"}},
		{"diff", []string{"diff", setName}},
		{"reapply", []string{"reapply", setName}},
	} {
		if err := e.measureCommand(ctx, runner, command.label, command.args...); err != nil {
			return err
		}
	}
	if err := e.measureRolloutCommands(ctx, runner); err != nil {
		return err
	}
	return e.measureMigrateCommand(ctx, runner)
}

func (e *benchmarkEnv) measureRolloutCommands(ctx context.Context, runner commandRunner) error {
	enableRollout := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"rollout":{}}}`))
	if err := e.servers.Management.Client.Patch(ctx, newResourceSet(setName, addonsv1.Content{}), enableRollout); err != nil {
		return errors.WithStack(err)
	}
	if err := runner.runCommand(ctx, e.markerValue(), "status", setName, "--wait"); err != nil {
		return err
	}
	e.editCount++
	if err := runner.runCommand(ctx, e.markerValue(), e.appendFileArgs("create", setName)...); err != nil {
		return err
	}
	// No pods run, so the rollout starts and never completes.
	if err := runner.runCommand(ctx, e.markerValue(), "status", setName, "--wait"); err != nil {
		return err
	}
	for _, args := range [][]string{{"history", setName}, {"status", setName, "--watch=false"}, {"undo", setName}} {
		if err := e.measureCommand(ctx, runner, "rollout "+args[0], append([]string{"rollout"}, args...)...); err != nil {
			return err
		}
	}
	return nil
}

// measureMigrateCommand measures the migration of a ClusterResourceSet that upstream has applied. It skips a bundle
// that upstream cannot read.
func (e *benchmarkEnv) measureMigrateCommand(ctx context.Context, runner commandRunner) error {
	if e.bundle.hasGzippedSource() {
		return nil
	}
	const upstreamSetName = "old"
	management, upstream := e.servers.Management, &upstreamController{env: e}
	err := runSteps(ctx,
		func(ctx context.Context) error {
			return management.Client.Delete(ctx, newResourceSet(setName, addonsv1.Content{}))
		},
		e.targets[0].server.Replace,
		func(ctx context.Context) error { return management.StartControllers(ctx, framework.GarbageCollector) },
		upstream.setUp,
		func(ctx context.Context) error {
			return management.Client.Create(ctx, upstream.newSet(upstreamSetName, e.bundle.configMaps.Sources()))
		},
		func(ctx context.Context) error {
			return wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) {
				count, err := upstream.countApplied(ctx)
				return count > 0, err
			})
		},
	)
	if err != nil {
		return errors.WithStack(err)
	}
	return e.measureCommand(ctx, runner, "migrate", "migrate", upstreamSetName)
}
