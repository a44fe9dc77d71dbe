package main

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// resourceSetController is the ResourceSet manager with its default flags.
type resourceSetController struct {
	env     *benchmarkEnv
	manager *framework.Manager
}

func (c *resourceSetController) setUp(ctx context.Context) (err error) {
	if c.manager, err = c.env.startManager(ctx); err != nil {
		return err
	}
	if err := c.env.createSources(ctx); err != nil {
		return err
	}
	if c.env.implementationName != implConnected {
		return nil
	}
	// A set with a missing dependency applies nothing, but it makes the manager connect to the clusters and parse the
	// sources before the measurement, as the other implementations do.
	blockedSet := newResourceSet("waiting", c.env.newSetContent())
	blockedSet.Spec.DependsOn = []addonsv1.Dependency{{Name: "missing"}}
	return errors.WithStack(c.env.servers.Management.Client.Create(ctx, blockedSet))
}

func (c *resourceSetController) startInstall(ctx context.Context) error {
	return errors.WithStack(c.env.servers.Management.Client.Create(ctx, newResourceSet(setName, c.env.newSetContent())))
}

func (c *resourceSetController) startEdit(ctx context.Context) error {
	return c.env.updateMarkerSource(ctx)
}

func (c *resourceSetController) process() *framework.Process { return c.manager.Process }

func (c *resourceSetController) newSet(name string, sources []addonsv1.Source) client.Object {
	return newResourceSet(name, addonsv1.Content{Resources: sources})
}

func (c *resourceSetController) countApplied(ctx context.Context) (int, error) {
	set := newResourceSet(setName, addonsv1.Content{})
	err := c.env.servers.Management.Client.Get(ctx, client.ObjectKeyFromObject(set), set)
	return int(set.Status.Clusters.Applied), errors.WithStack(err)
}

// startManager starts the implementation's manager with flags. It runs the binary from --managers if the implementation
// has one, and otherwise the manager of this checkout.
func (e *benchmarkEnv) startManager(ctx context.Context, flags ...string) (*framework.Manager, error) {
	return e.servers.Management.StartManager(ctx, framework.ManagerOptions{
		Binary: e.options.findManagerPath(e.implementationName),
		Link:   e.managementLink,
		Flags:  flags,
	})
}

func newResourceSet(name string, content addonsv1.Content) *addonsv1.ResourceSet {
	return &addonsv1.ResourceSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: addonsv1.ResourceSetSpec{
			ClusterSelector: metav1.LabelSelector{MatchLabels: newSelectorLabels()},
			Strategy:        addonsv1.Reconcile,
			Content:         content,
		},
	}
}

// newSetContent returns the content of a set that applies the bundle. For implTemplated it adds one variable and one
// patch, which make the DaemonSets differ between clusters.
func (e *benchmarkEnv) newSetContent() addonsv1.Content {
	content := addonsv1.Content{Resources: e.bundle.configMaps.Sources()}
	if e.implementationName == implTemplated {
		content.Variables = []addonsv1.Variable{{Name: "POD_CIDR", Expression: "cluster.spec.clusterNetwork.pods.cidrBlocks[0]"}}
		content.Patches = []addonsv1.Patch{{
			Target: &addonsv1.PatchTarget{Kind: "DaemonSet"},
			Patch:  `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: any}, spec: {template: {metadata: {annotations: {example.com/pods: "${POD_CIDR}"}}}}}`,
		}}
	}
	return content
}
