package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// Discovery returns the result of the last successful RefreshDiscovery.
func (c *Connection) Discovery() *live.Discovery { return c.discovery.Load() }

// RefreshDiscovery reads the resources that the cluster serves. It uses aggregated discovery, which takes two requests
// and does not fail if an APIService is unavailable.
func (c *Connection) RefreshDiscovery(ctx context.Context) error {
	var documents [2][]byte
	var group errgroup.Group
	for i, path := range []string{coreDiscoveryPath, groupDiscoveryPath} {
		group.Go(func() error {
			response, err := c.Do(ctx, Request{Path: path, Accept: discovery.AcceptV2, Timeout: probeTimeout})
			documents[i] = response.Body
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return errors.Wrap(err, "failed to discover the cluster's API resources")
	}
	hash := [2][sha256.Size]byte{sha256.Sum256(documents[0]), sha256.Sum256(documents[1])}
	cached, _ := c.discoveryCache.Get(hash)
	parse, ok := cached.(func() (*live.Discovery, error))
	if !ok {
		// The function is cached before it runs, because many clusters return the same documents at the same time.
		parse = sync.OnceValues(func() (*live.Discovery, error) { return parseDiscovery(documents[:]) })
		c.discoveryCache.Add(hash, parse)
	}
	parsed, err := parse()
	if err == nil {
		c.discovery.Store(parsed)
	}
	return err
}

func parseDiscovery(documents [][]byte) (*live.Discovery, error) {
	var groups []discoveryv2.APIGroupDiscovery
	for _, document := range documents {
		var list discoveryv2.APIGroupDiscoveryList
		if json.Unmarshal(document, &list) != nil || list.Kind != "APIGroupDiscoveryList" {
			return nil, errors.New("the server does not support aggregated discovery, which Kubernetes has had since 1.30")
		}
		groups = append(groups, list.Items...)
	}
	return convertDiscovery(groups), nil
}

func convertDiscovery(groups []discoveryv2.APIGroupDiscovery) *live.Discovery {
	var resources []live.Resource
	var unavailableGroups []string
	statusKinds := map[schema.GroupKind]bool{}
	for _, group := range groups {
		for _, version := range group.Versions {
			if version.Freshness == discoveryv2.DiscoveryFreshnessStale {
				unavailableGroups = append(unavailableGroups, group.Name)
			}
			for _, served := range version.Resources {
				if served.ResponseKind != nil && served.ResponseKind.Kind != "" {
					resources = append(resources, live.Resource{
						Group: group.Name, Version: version.Version, Kind: served.ResponseKind.Kind, Plural: served.Resource,
						Namespaced: served.Scope == discoveryv2.ScopeNamespace,
					})
					if slices.ContainsFunc(served.Subresources, isStatusSubresource) {
						statusKinds[schema.GroupKind{Group: group.Name, Kind: served.ResponseKind.Kind}] = true
					}
				}
			}
		}
	}
	return live.NewDiscovery(resources, unavailableGroups...).WithStatusKinds(statusKinds)
}

func isStatusSubresource(subresource discoveryv2.APISubresourceDiscovery) bool {
	return subresource.Subresource == "status"
}
