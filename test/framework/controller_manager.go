package framework

import (
	"context"
	"strings"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// Controller is the name of a controller in kube-controller-manager.
type Controller string

// Controllers that work without nodes.
const (
	// GarbageCollector takes up to 30 seconds to discover a new CRD. Start it after installing CRDs to avoid the delay.
	GarbageCollector         Controller = "garbage-collector-controller"
	NamespaceController      Controller = "namespace-controller"
	ClusterRoleAggregation   Controller = "clusterrole-aggregation-controller"
	TTLAfterFinished         Controller = "ttl-after-finished-controller"
	ServiceAccountController Controller = "serviceaccount-controller"
)

// AllControllers returns every Controller that this package defines.
func AllControllers() []Controller {
	return []Controller{GarbageCollector, NamespaceController, ClusterRoleAggregation, TTLAfterFinished, ServiceAccountController}
}

// StartControllers starts a kube-controller-manager that runs only the given controllers. It stops any previous one first.
func (s *Server) StartControllers(ctx context.Context, controllers ...Controller) error {
	if s.controllerManager != nil {
		s.controllerManager.Kill()
	}
	s.options.Controllers = controllers
	if len(controllers) == 0 {
		return nil
	}
	binary, err := tools.ControllerManager.Path(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(controllers))
	for i, controller := range controllers {
		names[i] = string(controller)
	}
	s.controllerManager, err = s.environment.StartProcess(binary, nil, "--kubeconfig="+s.KubeconfigFile, "--controllers="+strings.Join(names, ","),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
	if err != nil {
		return err
	}
	return s.controllerManager.WaitFor(ctx, s.checkControllersStarted)
}

// checkControllersStarted reads the log, because the health endpoint succeeds before any controller has started.
func (s *Server) checkControllersStarted(context.Context) error {
	if !strings.Contains(s.controllerManager.ReadLog(), "Caches are synced") {
		return errors.New("kube-controller-manager has not synced its caches")
	}
	return nil
}
