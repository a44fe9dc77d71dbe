package main

import (
	"context"
	"os"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// upstreamController is Cluster API's ClusterResourceSet controller. It runs in a child process, so that its memory and
// CPU time can be measured separately.
type upstreamController struct {
	env          *benchmarkEnv
	childProcess *framework.Process
}

func (c *upstreamController) setUp(ctx context.Context) error {
	if c.env.bundle.hasGzippedSource() {
		return errors.New("the bundle has a file over 1 MiB, and upstream cannot read gzip")
	}
	executable, err := os.Executable()
	if err != nil {
		return errors.WithStack(err)
	}
	kubeconfig, err := c.env.servers.WriteKubeconfig(c.env.managementLink.Config())
	if err != nil {
		return err
	}
	envVars := []string{upstreamEnvVar + "=" + c.env.implementationName, "KUBECONFIG=" + kubeconfig}
	if c.childProcess, err = c.env.servers.StartProcess(executable, envVars); err != nil {
		return err
	}
	if err := c.childProcess.WaitFor(ctx, c.checkConnections); err != nil {
		return err
	}
	return c.env.createSources(ctx)
}

// checkConnections returns an error unless upstream is connected to every target. Connecting is excluded from the
// measurement, because in production upstream connects to every Cluster, whether or not a set selects it.
func (c *upstreamController) checkConnections(context.Context) error {
	if slices.ContainsFunc(c.env.targets, func(t *target) bool { return t.link.OpenConnectionCount() == 0 }) {
		return errors.New("upstream has not connected to every cluster")
	}
	return nil
}

func (c *upstreamController) startInstall(ctx context.Context) error {
	return errors.WithStack(c.env.servers.Management.Client.Create(ctx, c.newSet(setName, c.env.bundle.configMaps.Sources())))
}

func (c *upstreamController) startEdit(ctx context.Context) error {
	return c.env.updateMarkerSource(ctx)
}

func (c *upstreamController) process() *framework.Process { return c.childProcess }

func (c *upstreamController) newSet(name string, sources []addonsv1.Source) client.Object {
	return newUpstreamSet(name, newSelectorLabels(), sources)
}

func (c *upstreamController) countApplied(ctx context.Context) (count int, err error) {
	bindings := &upstreamv1.ClusterResourceSetBindingList{}
	if err := c.env.servers.Management.Client.List(ctx, bindings); err != nil {
		return 0, errors.WithStack(err)
	}
	for _, binding := range bindings.Items {
		for _, set := range binding.Spec.Bindings {
			hasUnapplied := slices.ContainsFunc(set.Resources, func(r upstreamv1.ResourceBinding) bool { return r.Applied == nil || !*r.Applied })
			if len(set.Resources) > 0 && !hasUnapplied {
				count++
			}
		}
	}
	return count, nil
}

func newUpstreamSet(name string, matchLabels map[string]string, sources []addonsv1.Source) *upstreamv1.ClusterResourceSet {
	set := &upstreamv1.ClusterResourceSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: upstreamv1.ClusterResourceSetSpec{
			ClusterSelector: metav1.LabelSelector{MatchLabels: matchLabels},
			Strategy:        string(upstreamv1.ClusterResourceSetStrategyReconcile),
		},
	}
	for _, source := range sources {
		set.Spec.Resources = append(set.Spec.Resources, upstreamv1.ResourceRef{Kind: source.Kind, Name: source.Name})
	}
	return set
}
