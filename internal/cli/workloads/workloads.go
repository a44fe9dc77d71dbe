// Package workloads connects CLI commands to workload clusters, with bounded concurrency.
package workloads

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// maxConcurrency limits the open connections of a command, and the concurrent requests on each connection.
const maxConcurrency = 16

// Connect connects to cluster with its kubeconfig Secret. It passes prefetch to remote.Connect.
func Connect(ctx context.Context, session *source.Session, cluster client.ObjectKey, prefetch ...remote.Request) (*remote.Connection, error) {
	config, err := session.ReadKubeconfig(cluster)
	if err != nil {
		return nil, err
	}
	conn, err := remote.Connect(ctx, config, prefetch...)
	return conn, errors.Wrap(err, "the API server is unreachable")
}

// ForEach calls process for every item, at most maxConcurrency at a time, and returns the error with the lowest index.
func ForEach[T any](items []T, process func(int, T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(maxConcurrency)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = process(i, item)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return cmp.Or(errs...)
}
