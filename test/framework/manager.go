package framework

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// The namespace and ServiceAccount of the manager in config/default.
const (
	ManagerNamespace      = "capi-resourceset-system"
	ManagerServiceAccount = "capi-resourceset-manager"
)

// ManagerOptions configures a Manager.
type ManagerOptions struct {
	// Flags are appended to the default flags, so they override them.
	Flags []string
	// Env contains additional environment variables, as NAME=value.
	Env []string
	// Link is the link through which the manager connects to the management cluster. If it is nil, the manager connects directly.
	Link *Link
	// Binary is the path of the manager binary. It defaults to $RESOURCESET_MANAGER, and then to a build of the checkout.
	Binary string
	// Installed indicates that the ServiceAccount and its RBAC objects already exist, so they are not applied from config/.
	Installed bool
}

// Manager is the manager running as a child process, with the permissions of the ServiceAccount in config/.
type Manager struct {
	*Process
	// HealthAddress serves the probes. DiagnosticsAddress serves metrics, over plain HTTP unless Flags overrides that.
	HealthAddress, DiagnosticsAddress string
}

// StartManager starts a manager and waits until it is ready.
func (m *Management) StartManager(ctx context.Context, options ManagerOptions) (manager *Manager, err error) {
	binary := cmp.Or(options.Binary, os.Getenv("RESOURCESET_MANAGER"))
	if binary == "" {
		if binary, err = m.environment.getManagerBinary(ctx); err != nil {
			return nil, err
		}
	}
	kubeconfig, err := m.WriteManagerKubeconfig(ctx, options)
	if err != nil {
		return nil, err
	}
	manager = &Manager{}
	if manager.HealthAddress, err = m.environment.ReserveAddress(); err != nil {
		return nil, err
	}
	if manager.DiagnosticsAddress, err = m.environment.ReserveAddress(); err != nil {
		return nil, err
	}
	env := append([]string{"KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=" + ManagerNamespace}, options.Env...)
	flags := []string{"--health-addr=" + manager.HealthAddress, "--diagnostics-address=" + manager.DiagnosticsAddress, "--insecure-diagnostics"}
	if manager.Process, err = m.environment.StartProcess(binary, env, append(flags, options.Flags...)...); err != nil {
		return nil, err
	}
	return manager, manager.waitUntilReady(ctx)
}

// BuildManager builds the checkout's manager and returns its path.
func BuildManager(ctx context.Context) (string, error) {
	return tools.BuildProgram(ctx, ".", "manager")
}

// BuildCLI builds the checkout's kubectl-resourceset and returns its path.
func BuildCLI(ctx context.Context) (string, error) {
	return tools.BuildProgram(ctx, "./cmd/kubectl-resourceset", "kubectl-resourceset")
}

// getManagerBinary calls BuildManager once per Environment, because even checking that the binary is up to date is slow.
func (e *Environment) getManagerBinary(ctx context.Context) (string, error) {
	e.buildManagerOnce.Do(func() { e.managerBinary, e.managerBuildErr = BuildManager(ctx) })
	return e.managerBinary, e.managerBuildErr
}

// Restart kills the manager if it is running, starts it with the same flags, and waits until it is ready.
func (m *Manager) Restart(ctx context.Context) error {
	m.Kill()
	if err := m.start(); err != nil {
		return err
	}
	return m.waitUntilReady(ctx)
}

func (m *Manager) waitUntilReady(ctx context.Context) error {
	return m.WaitForOK(ctx, http.DefaultClient, "http://"+m.HealthAddress+"/readyz")
}

// ScrapeMetrics returns the manager's metrics in Prometheus' text format.
func (m *Manager) ScrapeMetrics(ctx context.Context) (string, error) {
	return httpGet(ctx, http.DefaultClient, "http://"+m.DiagnosticsAddress+"/metrics")
}

// ReadMetric returns the value of a metric that has no labels.
func (m *Manager) ReadMetric(ctx context.Context, name string) (float64, error) {
	metrics, err := m.ScrapeMetrics(ctx)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(metrics) {
		if text, ok := strings.CutPrefix(line, name+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value, errors.WithStack(err)
		}
	}
	return 0, errors.Errorf("the manager has no metric %s", name)
}

// WriteManagerKubeconfig writes a kubeconfig for the manager's ServiceAccount and returns its path. It first applies
// the ServiceAccount and its RBAC objects, unless options.Installed is set.
func (m *Management) WriteManagerKubeconfig(ctx context.Context, options ManagerOptions) (string, error) {
	if !options.Installed {
		if err := m.installRBAC(ctx); err != nil {
			return "", err
		}
	}
	token, err := m.CreateToken(ctx, ManagerNamespace, ManagerServiceAccount)
	if err != nil {
		return "", err
	}
	address := m.address
	if options.Link != nil {
		address = options.Link.address
	}
	return m.environment.WriteKubeconfig(m.environment.newRESTConfig(address, token))
}

// CreateToken returns a token for the ServiceAccount namespace/name that is valid for one week.
func (s *Server) CreateToken(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	err := s.Client.SubResource("token").Create(ctx, account, request)
	return request.Status.Token, errors.WithStack(err)
}

func (m *Management) installRBAC(ctx context.Context) error {
	objects, err := BuildComponents(ctx)
	if err != nil {
		return err
	}
	for _, kinds := range [][]string{{"Namespace"}, {"ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}} {
		batch := slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool { return !slices.Contains(kinds, u.GetKind()) })
		if err := m.Apply(ctx, AsObjects(batch)...); err != nil {
			return err
		}
	}
	return nil
}
