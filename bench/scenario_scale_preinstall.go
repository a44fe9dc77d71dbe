package main

import (
	"context"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shardLabel assigns each Cluster to one of shardCount shards. There is one shard for each of upstream's workers.
const (
	shardLabel = "shard"
	shardCount = 10
)

// preinstallUpstream installs upstream's sets without measuring the time. A ClusterResourceSet processes its clusters
// sequentially and would need half an hour for 1,000. To shorten that, the links add no latency, and one temporary set
// for each shard creates the objects and populates upstream's caches before the real sets are created.
func (s *simulation) preinstallUpstream(ctx context.Context, c *upstreamController) error {
	s.setRoundTrip(0)
	defer s.setRoundTrip(s.env.roundTrip)
	err := runSteps(ctx,
		func(ctx context.Context) error { return s.installShardSets(ctx, c) },
		s.deleteUpstreamSets,
		func(ctx context.Context) error { return s.createSets(ctx, c) },
		func(ctx context.Context) error { return s.env.waitUntilApplied(ctx, c, s.env.fleetSize*s.countSets()) },
	)
	return errors.Wrap(err, "failed to install upstream's sets")
}

func (s *simulation) setRoundTrip(roundTrip time.Duration) {
	for _, t := range s.env.targets {
		t.link.SetRoundTrip(roundTrip)
	}
}

// installShardSets creates one set with the sources of all bundles for each shard, and waits until all are applied.
func (s *simulation) installShardSets(ctx context.Context, c *upstreamController) error {
	sources := s.env.bundle.configMaps.Sources()
	for _, sideBundle := range s.sideBundles {
		sources = append(sources, sideBundle.configMaps.Sources()...)
	}
	for shard := range shardCount {
		set := newUpstreamSet(shardLabel+strconv.Itoa(shard), map[string]string{shardLabel: strconv.Itoa(shard)}, sources)
		if err := s.env.servers.Management.Client.Create(ctx, set); err != nil {
			return errors.WithStack(err)
		}
	}
	return s.env.waitUntilApplied(ctx, c, s.env.fleetSize)
}

// deleteUpstreamSets deletes every ClusterResourceSet and waits until none exists.
func (s *simulation) deleteUpstreamSets(ctx context.Context) error {
	managementClient := s.env.servers.Management.Client
	if err := managementClient.DeleteAllOf(ctx, &upstreamv1.ClusterResourceSet{}, client.InNamespace(s.env.clusters[0].Namespace)); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(wait.PollUntilContextTimeout(ctx, time.Second, s.env.options.timeout, false, func(ctx context.Context) (bool, error) {
		var sets upstreamv1.ClusterResourceSetList
		err := managementClient.List(ctx, &sets)
		return len(sets.Items) == 0, err
	}))
}
