package desiredstate_test

import (
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-resourceset/resourceset/internal/desiredstate"
)

func TestResolveKubernetesVersion(t *testing.T) {
	for name, c := range map[string]struct {
		reported                   []string
		recorded, server, expected string
	}{
		"unknown":                             {},
		"an old server does not lower it":     {recorded: "v1.34.0", server: "v1.33.9", expected: "v1.34.0"},
		"numbers are not compared as text":    {recorded: "v1.9.0", server: "v1.10.0", expected: "v1.10.0"},
		"a vendor's suffix is no change":      {recorded: "v1.33.1", server: "v1.33.1-eks-7f9249a", expected: "v1.33.1"},
		"the lowest reported version is used": {reported: []string{"v1.34.0", "v1.33.1+k3s1"}, server: "v1.34.0", expected: "v1.33.1"},
		"an invalid version is ignored":       {reported: []string{"latest"}, server: "v1.34.0", expected: "v1.34.0"},
	} {
		cluster := &clusterv1.Cluster{Status: clusterv1.ClusterStatus{ControlPlane: &clusterv1.ClusterControlPlaneStatus{}}}
		for _, version := range c.reported {
			cluster.Status.ControlPlane.Versions = append(cluster.Status.ControlPlane.Versions, clusterv1.StatusVersion{Version: version})
		}
		NewWithT(t).Expect(desiredstate.ResolveKubernetesVersion(cluster, c.recorded, c.server)).To(Equal(c.expected), name)
	}
}
