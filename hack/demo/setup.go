package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

type demo struct {
	managerFlags []string
	// binaryPath lists the directories that contain kubectl and the CLI, in the format of $PATH.
	binaryPath string
	env        *framework.Environment
	manager    *framework.Manager
}

func listClusterNames() []string { return []string{"alpha", "beta", "gamma"} }

func (d *demo) buildBinaries(ctx context.Context) error {
	for _, tool := range []tools.Tool{tools.Etcd, tools.APIServer, tools.ControllerManager} {
		if _, err := tool.Path(ctx); err != nil {
			return err
		}
	}
	kubectl, err := tools.Kubectl.Path(ctx)
	if err != nil {
		return err
	}
	if _, err := framework.BuildManager(ctx); err != nil {
		return err
	}
	cli, err := framework.BuildCLI(ctx)
	d.binaryPath = strings.Join([]string{filepath.Dir(cli), filepath.Dir(kubectl)}, string(os.PathListSeparator))
	return err
}

func (d *demo) startClusters(ctx context.Context) (err error) {
	d.env, err = framework.Start(ctx, framework.Options{
		Workloads:  len(listClusterNames()),
		Management: framework.ServerOptions{Controllers: []framework.Controller{framework.GarbageCollector}},
	})
	if err != nil {
		return err
	}
	for i, name := range listClusterNames() {
		if err := d.addCluster(ctx, name, d.env.Workloads[i]); err != nil {
			return err
		}
	}
	return d.linkKubeconfig("management", d.env.Management.Server)
}

func (d *demo) addCluster(ctx context.Context, name string, server *framework.Server) error {
	link, err := server.NewLink(0)
	if err != nil {
		return err
	}
	if err := d.env.Management.AddCluster(ctx, framework.NewCluster("default", name, nil), link); err != nil {
		return err
	}
	return d.linkKubeconfig(name, server)
}

// linkKubeconfig creates the symbolic link $DEMO/name to the kubeconfig of server.
func (d *demo) linkKubeconfig(name string, server *framework.Server) error {
	return errors.WithStack(os.Symlink(server.KubeconfigFile, filepath.Join(d.env.Dir, name)))
}

func (d *demo) startManager(ctx context.Context) (err error) {
	d.manager, err = d.env.Management.StartManager(ctx, framework.ManagerOptions{Flags: d.managerFlags})
	return err
}

func (d *demo) close() {
	if d.env != nil {
		d.env.Close()
	}
}
