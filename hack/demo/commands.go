package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// formatExports returns the shell statements that export the environment variables for the demo's commands.
func (d *demo) formatExports() string {
	return fmt.Sprintf(`export DEMO=%q PATH=%q; export KUBECONFIG="$DEMO/management" KUBECACHEDIR="$DEMO/cache"`, d.env.Dir, d.binaryPath+":$PATH")
}

// runShellCommands prints each of commands and runs it in a shell, in the root of the checkout.
func (d *demo) runShellCommands(ctx context.Context, commands ...string) error {
	root, err := tools.CheckoutPath()
	if err != nil {
		return err
	}
	for _, command := range commands {
		fmt.Println("$", command)
		cmd := exec.CommandContext(ctx, "sh", "-c", d.formatExports()+"; "+command)
		cmd.Dir, cmd.Stdout, cmd.Stderr = root, os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return errors.Wrap(err, command)
		}
	}
	return nil
}

func (d *demo) createSets(ctx context.Context) error {
	return d.runShellCommands(ctx,
		"kubectl resourceset create cni -f examples/demo/cni.yaml --selector cni=example",
		"kubectl resourceset create storage -f examples/demo/storage.yaml --selector storage=standard --strategy ApplyOnce")
}

func (d *demo) labelClustersAndWait(ctx context.Context) error {
	return d.runShellCommands(ctx, "kubectl label clusters --all cni=example storage=standard", "kubectl resourceset status --wait")
}

// showResult prints the bindings and the applied objects. It also verifies the result, because kubectl fails if an
// object from examples/demo does not exist in a cluster.
func (d *demo) showResult(ctx context.Context) error {
	commands := []string{"kubectl get resourcesetbindings -o 'custom-columns=" +
		"SET:.spec.set.name,CLUSTER:.spec.clusterName,HASH:.spec.sources[*].hash,APPLIED:.spec.sources[*].appliedAt'"}
	for _, name := range listClusterNames() {
		commands = append(commands, "kubectl --kubeconfig $DEMO/"+name+" get -f examples/demo -o name")
	}
	return d.runShellCommands(ctx, commands...)
}

func (d *demo) printInstructions() {
	fmt.Printf(`
The clusters run until you press Ctrl-C. They have no nodes, so the CNI is applied but never Ready.
In another terminal, in this directory:

  %s

  kubectl resourceset status

  # Delete an object. The manager recreates it.
  kubectl --kubeconfig $DEMO/alpha -n example-cni delete daemonset agent
  kubectl --kubeconfig $DEMO/alpha -n example-cni get daemonset agent

  # Preview an edit, then apply it to every cluster.
  sed s/1450/9000/ examples/demo/cni.yaml | kubectl resourceset diff cni -f -
  sed s/1450/9000/ examples/demo/cni.yaml | kubectl resourceset create cni -f -
  kubectl --kubeconfig $DEMO/beta -n example-cni get configmap agent -o yaml

The manager's log is %s
`, d.formatExports(), d.manager.LogFile)
}
