package cli

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// installCommand implements apply and delete, which act on the cluster of the current context.
type installCommand struct {
	app     *app
	wait    bool
	force   *bool
	timeout *time.Duration
	output  outputFormat
}

func addForceFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("force", false, "Take over objects that a set applied. Use this only if no set of this name selects the cluster")
}

func (a *app) newApplyCommand() *cobra.Command {
	c := &installCommand{app: a}
	cmd := &cobra.Command{
		Use:   "apply NAME -f PATH",
		Short: "Apply a bundle of manifests to the current cluster",
		Long: "Apply a bundle of manifests to the current cluster in dependency order, without a management cluster.\n" +
			"Objects without a namespace are applied to the namespace of -n or of the current context.\n\n" +
			"The command writes the same inventory and uses the same field manager as the controller,\n" +
			"so a set of the same name can later adopt the objects without changing them.",
		Example: a.formatExamples(
			"# Install cert-manager and wait until its workloads are ready",
			"$ apply cert-manager -f cert-manager.yaml --wait",
			"# Upgrade cert-manager and prune the objects that the new version does not contain",
			"$ apply cert-manager -f cert-manager-new.yaml --prune"),
		Args: requireOneArg,
	}
	files, policies := addFileFlags(cmd), addPolicyFlags(cmd)
	c.force, c.timeout, c.output = addForceFlag(cmd), addTimeoutFlag(cmd), addOutputFlag(cmd)
	cmd.Flags().BoolVar(&c.wait, "wait", false, "Wait until the objects are healthy, not only applied")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := a.loadBundle(files)
		if err != nil {
			return err
		}
		return c.run(cmd.Context(), args[0], func(desired *plan.DesiredState, record addonsv1.Record) error {
			namespace, _, err := a.configFlags.ToRawKubeConfigLoader().Namespace()
			if err != nil {
				return errors.WithStack(err)
			}
			desired.Spec.DefaultNamespace = namespace
			desired.Content = engine.NewBundleContent(input.objects)
			desired.Spec.RootOwner = record.RootOwnerUID != ""
			return policies.applyTo(desired.Spec)
		})
	}
	return cmd
}

func (a *app) newDeleteCommand() *cobra.Command {
	c := &installCommand{app: a}
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Uninstall a bundle from the current cluster",
		Long: "Uninstall a bundle that the apply command installed on the current cluster.\n" +
			"With --force, uninstall the objects that a set of that name orphaned.\n\n" +
			"As in pruning, only objects that the bundle created, or applied with --adoption Own, are deleted.\n" +
			"Objects that another set manages are retained, and so are\n" +
			"CRDs, Namespaces, PersistentVolumes and PersistentVolumeClaims, unless they are annotated addons.cluster.x-k8s.io/prune=true.\n" +
			"To delete a set from a management cluster, use kubectl delete.",
		Example: a.formatExamples(
			"# Uninstall cert-manager",
			"$ delete cert-manager"),
		Args: requireOneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.run(cmd.Context(), args[0], func(desired *plan.DesiredState, record addonsv1.Record) error {
				desired.Uninstall = true
				if slices.ContainsFunc(record.Objects, func(entry addonsv1.AppliedObject) bool { return entry.Adopted }) {
					desired.Spec.Adoption = addonsv1.AdoptionOwn
				}
				if record.Sequence == 0 {
					return errors.Errorf("%s is not installed on this cluster: ConfigMap/kube-system/%s does not exist", args[0], desired.Set.FieldManager())
				}
				return nil
			})
		},
	}
	c.force, c.timeout, c.output = addForceFlag(cmd), addTimeoutFlag(cmd), addOutputFlag(cmd)
	return cmd
}

// run connects to the cluster, calls setDesiredState with the existing inventory, and syncs the named bundle.
func (c *installCommand) run(ctx context.Context, name string, setDesiredState func(*plan.DesiredState, addonsv1.Record) error) error {
	set, err := parseSetReference(name)
	if err != nil {
		return err
	}
	config, err := c.app.loadRESTConfig()
	if err != nil {
		return err
	}
	// The connection does not use --timeout, so that the last sync can still save the inventory.
	conn, err := remote.Connect(ctx, config, engine.InventoryRequest(set), engine.PeerInventoriesRequest())
	if err != nil {
		return errors.Wrapf(err, "failed to connect to %s", config.Host)
	}
	defer conn.Close()
	standalone, err := engine.NewStandalone(ctx, conn, set)
	if err != nil {
		return err
	}
	// Even an apply that deletes nothing would overwrite the set's inventory.
	if standalone.WrittenBySet() && !*c.force {
		return errors.Errorf("%s is the inventory of %s in a management cluster: change or delete the set there or, "+
			"if it no longer selects this cluster, use --force", engine.InventoryTarget(set).Key, set)
	}
	desired := plan.DesiredState{
		Set: set, Spec: &addonsv1.ResourceSetSpec{Strategy: addonsv1.Reconcile}, KubernetesVersion: standalone.Record.KubernetesVersion,
	}
	if err := setDesiredState(&desired, standalone.Record); err != nil {
		return err
	}
	reporter := &progressReporter{app: c.app, output: c.output}
	result, err := c.syncUntilFinished(ctx, standalone, desired, reporter)
	return reporter.printSummary(result, c.listIssues(result), err)
}

// syncUntilFinished repeats the sync until it is finished or fails, or --timeout expires. It returns the last result.
func (c *installCommand) syncUntilFinished(
	ctx context.Context, standalone *engine.Standalone, desired plan.DesiredState, reporter *progressReporter,
) (engine.SyncResult, error) {
	waitCtx, cancel := withTimeout(ctx, *c.timeout)
	defer cancel()
	for {
		result, err := standalone.Sync(ctx, desired, reporter)
		if err != nil {
			return result, err
		}
		reporter.flushActions()
		if engine.IsFinished(result, c.wait) {
			return result, nil
		}
		reporter.showIssues(c.listIssues(result))
		if err := standalone.WaitForChange(waitCtx, result); err != nil {
			return result, err
		}
	}
}

// listIssues returns the apply issues of result or, with --wait and no apply issues, its health issues.
func (c *installCommand) listIssues(result engine.SyncResult) []plan.Issue {
	if c.wait && len(result.Issues) == 0 {
		return result.HealthIssues
	}
	return result.Issues
}
