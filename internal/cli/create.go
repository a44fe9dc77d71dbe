package cli

import (
	"context"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/pack"
	"github.com/capi-resourceset/resourceset/internal/retry"
)

type createCommand struct {
	app    *app
	files  *fileFlags
	spec   *specFlags
	dryRun *enumFlag
	output outputFormat
}

func (a *app) newCreateCommand() *cobra.Command {
	c := &createCommand{app: a}
	cmd := &cobra.Command{
		Use:   "create NAME -f PATH --selector KEY=VALUE",
		Short: "Create or update a set and its sources from files",
		Long: "Create a ResourceSet and its sources from files. Large input is compressed and split into several sources.\n" +
			"Secret manifests are stored in a Secret, and other manifests in a ConfigMap.\n\n" +
			"Run the command again to update the set and its sources. A field of the set changes only if you specify its flag.",
		Example: a.formatExamples(
			"# Apply Calico to every Cluster with the label cni=calico",
			"$ create calico -f calico.yaml --selector cni=calico",
			"# Create a set from a rendered Helm chart",
			"helm template cilium cilium/cilium -n kube-system | $ create cni -f - --selector cni=cilium",
			"# Write the set and its sources to a file that you can commit to Git",
			"$ create calico -f calico.yaml --selector cni=calico --dry-run -o yaml > addons/calico.yaml"),
		Args: requireOneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	c.files, c.spec, c.output = addFileFlags(cmd), addSetSpecFlags(cmd), addOutputFlag(cmd)
	c.dryRun = addEnumFlag(cmd, "dry-run", "", "Do not connect to a cluster. With -o, print the set and its sources", "none", "client")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "client"
	return cmd
}

func (c *createCommand) run(ctx context.Context, name string) error {
	reference, err := parseSetReference(name)
	if err != nil {
		return err
	}
	if reference.Name != name {
		return errors.Errorf("specify the name %s without a kind: the create command always creates a ResourceSet", reference.Name)
	}
	input, err := c.app.loadBundle(c.files)
	if err != nil {
		return err
	}
	sources, err := pack.SplitIntoSources(name, input.files)
	if err != nil {
		return err
	}
	emptySet := addonsv1.ResourceSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: addonsv1.GroupVersion.String(), Kind: addonsv1.ResourceSetKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: *c.app.configFlags.Namespace, Name: name},
		Spec:       addonsv1.ResourceSetSpec{Strategy: addonsv1.Reconcile},
	}
	if c.dryRun.value == "client" {
		return c.printDryRun(&emptySet, sources)
	}
	m, err := c.app.newManagementClient()
	if err != nil {
		return err
	}
	emptySet.Namespace = m.namespace
	return wrapNoMatchError(retry.OnConflict(func() error { return c.createOrUpdate(ctx, m, emptySet.DeepCopy(), sources) }))
}

func (c *createCommand) printDryRun(set *addonsv1.ResourceSet, sources []pack.Source) error {
	objects, err := c.populateSpec(set, sources, func(addonsv1.Source) bool { return false })
	if err != nil {
		return err
	}
	var updates []*objectUpdate
	for _, object := range append(objects, set) {
		updates = append(updates, &objectUpdate{object: object, action: "created (dry run)"})
	}
	return c.printUpdates(updates)
}

// createOrUpdate saves set and its sources, and then deletes the sources that set no longer references.
func (c *createCommand) createOrUpdate(ctx context.Context, m managementClient, set *addonsv1.ResourceSet, sources []pack.Source) error {
	if err := m.Get(ctx, client.ObjectKeyFromObject(set), set); client.IgnoreNotFound(err) != nil {
		return errors.WithStack(err)
	}
	old := set.DeepCopy()
	isPacked, err := pack.NewPackedFilter(ctx, m, old)
	if err != nil {
		return err
	}
	objects, err := c.populateSpec(set, sources, isPacked)
	if err != nil {
		return err
	}
	updates, err := m.saveSetAndSources(ctx, old, set, objects)
	if err != nil {
		return err
	}
	if err := c.printUpdates(updates); err != nil {
		return err
	}
	return c.deleteUnusedSources(ctx, m, set)
}

// populateSpec applies the flags to the spec of set, adds sources to it, and returns the source objects.
func (c *createCommand) populateSpec(set *addonsv1.ResourceSet, sources []pack.Source, isPacked func(addonsv1.Source) bool) ([]client.Object, error) {
	if err := c.spec.applyTo(&set.Spec); err != nil {
		return nil, err
	}
	if selector := set.Spec.ClusterSelector; len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 && !set.Spec.AllClusters {
		return nil, errors.New("specify the target clusters with --selector KEY=VALUE or --all-clusters")
	}
	return pack.AttachSources(set, sources, isPacked)
}
