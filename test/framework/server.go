package framework

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// ServerOptions configures a Server. The zero value starts a kube-apiserver with no controllers.
type ServerOptions struct {
	// NoWebhooks disables admission webhooks, for bundles whose webhooks need running pods.
	NoWebhooks bool
	// Controllers are run by a real kube-controller-manager, which is not started if the list is empty.
	Controllers []Controller
	// Flags are appended to the kube-apiserver's default flags.
	Flags []string
}

// Server is a kube-apiserver. Its Client and Config have admin permissions and no rate limit, and bypass all links.
type Server struct {
	// Client supports the built-in types, CRDs, Cluster API's core and add-on types, and this project's types.
	Client client.WithWatch
	Config *rest.Config
	// KubeconfigFile is the path of a kubeconfig that is equivalent to Config.
	KubeconfigFile string

	environment       *Environment
	options           ServerOptions
	address           string
	etcdPrefix        string
	httpClient        *http.Client
	proxy             *httputil.ReverseProxy
	apiServer         *Process
	controllerManager *Process
}

// NewServer starts an empty server and waits until it is ready.
func (e *Environment) NewServer(ctx context.Context, options ServerOptions) (*Server, error) {
	address, err := e.ReserveAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{environment: e, options: options, address: address}
	if err := s.initClients(); err != nil {
		return nil, err
	}
	return s, s.Replace(ctx)
}

// PID returns the process ID of the kube-apiserver.
func (s *Server) PID() int { return s.apiServer.PID() }

// Stop kills the server. Its data remains in etcd.
func (s *Server) Stop() {
	for _, p := range []*Process{s.controllerManager, s.apiServer} {
		if p != nil {
			p.Kill()
		}
	}
}

// Replace restarts the server at the same address with no data, to simulate a cluster that is deleted and recreated.
func (s *Server) Replace(ctx context.Context) error {
	s.etcdPrefix = "/" + rand.Text()
	return s.Restart(ctx)
}

// Restart stops the server if it is running, starts it with its existing data, and waits until it is ready.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop()
	binary, err := tools.APIServer.Path(ctx)
	if err != nil {
		return err
	}
	// A higher GOGC considerably reduces the CPU time of startup.
	if s.apiServer, err = s.environment.StartProcess(binary, []string{"GOGC=300"}, s.buildFlags()...); err != nil {
		return err
	}
	if err := s.apiServer.WaitFor(ctx, s.checkReady); err != nil {
		return err
	}
	return s.StartControllers(ctx, s.options.Controllers...)
}

func (s *Server) checkReady(ctx context.Context) error {
	// Using the proxy's transport also opens its connection. Otherwise the first burst of requests would cause one TLS
	// handshake per request, which would not happen on a real network.
	proxyClient := &http.Client{Transport: transport.NewBearerAuthRoundTripper(s.Config.BearerToken, s.proxy.Transport)}
	if _, err := httpGet(ctx, proxyClient, s.Config.Host+"/readyz"); err != nil {
		return err
	}
	for _, name := range []string{"kube-system", "default"} {
		if err := s.Client.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

// CollectGarbage triggers a garbage collection in the kube-apiserver's Go runtime.
func (s *Server) CollectGarbage(ctx context.Context) error {
	_, err := httpGet(ctx, s.httpClient, s.Config.Host+"/debug/pprof/heap?gc=1")
	return err
}

func (s *Server) buildFlags() []string {
	host, port, _ := net.SplitHostPort(s.address)
	creds := s.environment.credentials
	return append([]string{
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port, "--endpoint-reconciler-type=none",
		"--etcd-servers=" + s.environment.etcdURL, "--etcd-prefix=" + s.etcdPrefix,
		"--tls-cert-file=" + creds.certFile, "--tls-private-key-file=" + creds.keyFile,
		"--token-auth-file=" + creds.tokenFile, "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + creds.keyFile, "--service-account-signing-key-file=" + creds.keyFile,
		// These two flags ensure that a bundle's webhooks and APIServices make the server dial only loopback addresses.
		"--enable-aggregator-routing", "--service-cluster-ip-range=127.77.0.0/16",
		"--allow-privileged", "--disable-admission-plugins=" + strings.Join(s.listDisabledAdmissionPlugins(), ","),
	}, s.options.Flags...)
}

// listDisabledAdmissionPlugins returns the plugins that depend on a controller or pod that is not running, and would
// therefore block objects indefinitely.
func (s *Server) listDisabledAdmissionPlugins() []string {
	plugins := []string{"StorageObjectInUseProtection"}
	if !slices.Contains(s.options.Controllers, ServiceAccountController) {
		plugins = append(plugins, "ServiceAccount")
	}
	if s.options.NoWebhooks {
		plugins = append(plugins, "MutatingAdmissionWebhook", "ValidatingAdmissionWebhook")
	}
	return plugins
}
