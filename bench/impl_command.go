package main

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// commandRunner runs kubectl or the ResourceSet CLI against one cluster.
type commandRunner struct {
	binary  string
	envVars []string
}

// newCommandRunner builds the implementation's binary and returns a runner for the cluster in config.
func (e *benchmarkEnv) newCommandRunner(ctx context.Context, config *rest.Config) (commandRunner, error) {
	buildBinary := framework.BuildCLI
	if e.implementationName == implKubectl {
		buildBinary = tools.Kubectl.Path
	}
	binary, err := buildBinary(ctx)
	if err != nil {
		return commandRunner{}, err
	}
	kubeconfig, err := e.servers.WriteKubeconfig(config)
	return commandRunner{binary: binary, envVars: append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+kubeconfig+".cache")}, err
}

// runCommand runs the binary with args. Its standard input is the manifest of the marker with markerValue.
func (r commandRunner) runCommand(ctx context.Context, markerValue string, args ...string) error {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Env, cmd.Stdin = r.envVars, strings.NewReader(formatMarkerManifest(markerValue))
	_, err := tools.RunCommand(cmd)
	return err
}

// appendFileArgs appends to args the -f flags for the bundle's directory and for the marker on standard input.
func (e *benchmarkEnv) appendFileArgs(args ...string) []string {
	return append(args, "-f", e.bundle.dir, "-f", "-")
}

func (e *benchmarkEnv) buildApplyArgs() []string {
	if e.implementationName == implKubectl {
		return e.appendFileArgs("apply", "--server-side", "--force-conflicts")
	}
	return e.appendFileArgs("apply", setName)
}

// connectCommand returns an applyFunc that runs the apply command of kubectl or of the ResourceSet CLI.
func (e *benchmarkEnv) connectCommand(ctx context.Context, t *target) (applyFunc, error) {
	runner, err := e.newCommandRunner(ctx, t.link.Config())
	return func(ctx context.Context, markerValue string) error {
		return runner.runCommand(ctx, markerValue, e.buildApplyArgs()...)
	}, err
}
