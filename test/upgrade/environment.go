// Package upgrade holds the code that the upgrade test shares with the program that captures its fixtures.
//
// The fixtures in testdata are the state that a released manager stored. Do not edit or regenerate them: if the test
// fails, the change breaks upgrades from that release.
package upgrade

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/test/framework"
)

const (
	// Namespace contains the Clusters, the ResourceSets and their sources in the management cluster.
	Namespace = "production"

	// kubernetesVersion is fixed because bindings record it, and the version of the test servers changes.
	kubernetesVersion = "v1.36.0"

	// idlePeriod exceeds the manager's delay of status updates.
	idlePeriod = 3 * time.Second
)

// Workload is a workload cluster, and the manager's link to it.
type Workload struct {
	*framework.Server
	Name string
	Link *framework.Link
}

// Environment is a management cluster and three workload clusters.
type Environment struct {
	*framework.Environment
	// Clusters are "a", "b" and "c", in rollout order.
	Clusters []Workload
	// Manager is nil until StartManager is called.
	Manager *framework.Manager

	managementLink *framework.Link
}

// StartEnvironment starts empty API servers. The caller must call Close.
func StartEnvironment(ctx context.Context) (*Environment, error) {
	names := []string{"a", "b", "c"}
	servers, err := framework.Start(ctx, framework.Options{Workloads: len(names)})
	if err != nil {
		return nil, err
	}
	env := &Environment{Environment: servers}
	if err := env.openLinks(names); err != nil {
		servers.Close()
		return nil, err
	}
	return env, nil
}

func (e *Environment) openLinks(clusterNames []string) (err error) {
	for i, server := range e.Workloads {
		link, err := server.NewLink(0)
		if err != nil {
			return err
		}
		link.SetVersion(kubernetesVersion)
		e.Clusters = append(e.Clusters, Workload{Server: server, Name: clusterNames[i], Link: link})
	}
	e.managementLink, err = e.Management.NewLink(0)
	return err
}

// StartManager creates the kubeconfig Secrets and runs binary, or the checkout's manager if binary is empty.
func (e *Environment) StartManager(ctx context.Context, binary string) (err error) {
	for _, cluster := range e.Clusters {
		if err := e.Management.SetKubeconfig(ctx, framework.NewCluster(Namespace, cluster.Name, nil), cluster.Link); err != nil {
			return err
		}
	}
	e.Manager, err = e.Management.StartManager(ctx, framework.ManagerOptions{
		Binary: binary, Link: e.managementLink, Flags: []string{"--feature-gates=GlobalResourceSet=true"},
	})
	return err
}

// WaitUntilIdle waits until the manager has sent no request for idlePeriod, and only its watches are open.
func (e *Environment) WaitUntilIdle(ctx context.Context) error {
	requestCount, lastActivity := 0, time.Now()
	return e.Manager.WaitFor(ctx, func(context.Context) error {
		requests := e.managementLink.Requests()
		for _, cluster := range e.Clusters {
			requests = append(requests, cluster.Link.Requests()...)
		}
		inFlight := slices.ContainsFunc(requests, func(r framework.Request) bool { return r.Open && !r.IsWatch() })
		if inFlight || len(requests) != requestCount {
			requestCount, lastActivity = len(requests), time.Now()
		}
		if time.Since(lastActivity) < idlePeriod {
			return errors.Errorf("the manager sent a request within the last %s", idlePeriod)
		}
		return nil
	})
}
