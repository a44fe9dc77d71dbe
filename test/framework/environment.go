package framework

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// Options configures the servers that Start creates. More can be added later.
type Options struct {
	// Workloads is the number of workload servers.
	Workloads int
	// Workload configures every workload server.
	Workload ServerOptions
	// Management configures the management cluster.
	Management ServerOptions
	// NoManagement omits the management cluster.
	NoManagement bool
}

// Environment is one etcd instance, the API servers that use it, and their links and child processes.
type Environment struct {
	Management *Management
	Workloads  []*Server
	Etcd       *Process
	// Dir is a temporary directory for logs, keys and kubeconfigs. Close removes it.
	Dir string

	credentials *credentials
	etcdURL     string

	buildManagerOnce sync.Once
	managerBinary    string
	managerBuildErr  error

	mu       sync.Mutex
	cleanups []func()
}

// Start starts etcd, and then the servers in parallel. ctx limits only the startup; call Close to stop them.
func Start(ctx context.Context, options Options) (*Environment, error) {
	e := &Environment{}
	if err := e.start(ctx, options); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Environment) start(ctx context.Context, options Options) (err error) {
	if err := e.createTempDir(); err != nil {
		return err
	}
	if e.credentials, err = newCredentials(e.Dir); err != nil {
		return err
	}
	if err := e.startEtcd(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if !options.NoManagement {
		group.Go(func() (err error) {
			e.Management, err = e.NewManagement(ctx, options.Management)
			return err
		})
	}
	group.Go(func() (err error) {
		e.Workloads, err = e.NewServers(ctx, options.Workloads, options.Workload)
		return err
	})
	return group.Wait()
}

func (e *Environment) createTempDir() (err error) {
	if e.Dir, err = os.MkdirTemp("", "resourceset-test-"); err != nil {
		return errors.WithStack(err)
	}
	cancelCleanup, err := runOnParentExit(`sleep 1; rm -rf "$1"`, e.Dir)
	if err != nil {
		return err
	}
	e.addCleanup(func() {
		_ = os.RemoveAll(e.Dir)
		cancelCleanup()
	})
	return nil
}

func (e *Environment) startEtcd(ctx context.Context) error {
	binary, err := tools.Etcd.Path(ctx)
	if err != nil {
		return err
	}
	clientAddress, err := e.ReserveAddress()
	if err != nil {
		return err
	}
	e.etcdURL = "http://" + clientAddress
	e.Etcd, err = e.StartProcess(binary, nil,
		"--data-dir="+filepath.Join(e.Dir, "etcd"), "--listen-client-urls="+e.etcdURL, "--advertise-client-urls="+e.etcdURL,
		"--listen-peer-urls=http://127.0.0.1:0", "--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--log-level=error",
		"--heartbeat-interval=20", "--election-timeout=100")
	if err != nil {
		return err
	}
	return e.Etcd.WaitForOK(ctx, http.DefaultClient, e.etcdURL+"/health")
}

// NewServers starts count servers in parallel.
func (e *Environment) NewServers(ctx context.Context, count int, options ServerOptions) ([]*Server, error) {
	servers := make([]*Server, count)
	group, ctx := errgroup.WithContext(ctx)
	for i := range servers {
		group.Go(func() (err error) {
			servers[i], err = e.NewServer(ctx, options)
			return err
		})
	}
	return servers, group.Wait()
}

// Close stops every process and link, in reverse order of creation, and removes Dir.
func (e *Environment) Close() {
	e.mu.Lock()
	cleanups := e.cleanups
	e.cleanups = nil
	e.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (e *Environment) addCleanup(cleanup func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, cleanup)
}

// WriteFile writes data to a new file in Dir and returns its path. pattern is passed to os.CreateTemp.
func (e *Environment) WriteFile(pattern string, data []byte) (string, error) {
	file, err := os.CreateTemp(e.Dir, pattern)
	if err != nil {
		return "", errors.WithStack(err)
	}
	defer file.Close()
	_, err = file.Write(data)
	return file.Name(), errors.WithStack(err)
}
