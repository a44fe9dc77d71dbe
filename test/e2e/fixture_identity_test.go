package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
)

// withOwnIdentity is an option of createCluster that gives the cluster its own kube-system. Without it, Clusters that
// share an API server are the same workload cluster to the manager.
func withOwnIdentity(c *testCluster) {
	GinkgoHelper()
	c.applyManifests(buildNamespace(c.getOwnSystemNamespace()))
	c.link.Disconnect()
	c.link = must(c.server.NewLinkWithSystemNamespace(c.getOwnSystemNamespace()))
}

// getOwnSystemNamespace returns the namespace that replaces kube-system under withOwnIdentity.
func (c *testCluster) getOwnSystemNamespace() string { return c.fixture.uniqueName(c.object.Name) }
