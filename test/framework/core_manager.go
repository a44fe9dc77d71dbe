package framework

import (
	"context"
	"net"
	"net/http"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// StartCoreManager installs all of Cluster API's CRDs and runs its core manager, as an administrator.
// Its webhooks are not registered.
func (m *Management) StartCoreManager(ctx context.Context, flags ...string) (*Process, error) {
	binary, err := tools.Core.Path(ctx)
	if err != nil {
		return nil, err
	}
	crds, err := LoadClusterAPICRDs(ctx, "*")
	if err != nil {
		return nil, err
	}
	if err := m.InstallCRDs(ctx, crds...); err != nil {
		return nil, err
	}
	healthAddress, err := m.environment.ReserveAddress()
	if err != nil {
		return nil, err
	}
	webhookAddress, err := m.environment.ReserveAddress()
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(webhookAddress)
	core, err := m.environment.StartProcess(binary, nil, append([]string{
		"--kubeconfig=" + m.KubeconfigFile, "--health-addr=" + healthAddress, "--diagnostics-address=0",
		"--webhook-port=" + port, "--webhook-cert-dir=" + m.environment.Dir,
	}, flags...)...)
	if err != nil {
		return nil, err
	}
	return core, core.WaitForOK(ctx, http.DefaultClient, "http://"+healthAddress+"/readyz")
}
