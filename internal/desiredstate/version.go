package desiredstate

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ResolveKubernetesVersion returns a cluster's Kubernetes version, such as v1.33.2, or empty if it is unknown.
// That is the lowest version that the Cluster reports for its control plane, and otherwise the higher of recordedVersion
// and serverVersion. So it does not alternate while old and new API servers both serve requests.
func ResolveKubernetesVersion(cluster *clusterv1.Cluster, recordedVersion, serverVersion string) string {
	if reported := parseVersions(listReportedVersions(cluster)...); len(reported) > 0 {
		return formatVersion(reported[0])
	}
	if seen := parseVersions(recordedVersion, serverVersion); len(seen) > 0 {
		return formatVersion(seen[len(seen)-1])
	}
	return ""
}

// HasReportedVersion reports whether the Cluster's status has a version, so that the API server need not be queried.
func HasReportedVersion(cluster *clusterv1.Cluster) bool {
	return len(parseVersions(listReportedVersions(cluster)...)) > 0
}

func listReportedVersions(cluster *clusterv1.Cluster) []string {
	var versions []string
	if cluster.Status.ControlPlane != nil {
		for _, reported := range cluster.Status.ControlPlane.Versions {
			versions = append(versions, reported.Version)
		}
	}
	return versions
}

// parseVersions returns the valid versions, lowest first.
func parseVersions(texts ...string) []*version.Version {
	var versions []*version.Version
	for _, text := range texts {
		if parsed, err := version.ParseGeneric(text); err == nil {
			versions = append(versions, parsed)
		}
	}
	slices.SortFunc(versions, func(a, b *version.Version) int { return slices.Compare(a.Components(), b.Components()) })
	return versions
}

// formatVersion drops a vendor's suffix, which the Cluster and the server may spell differently.
func formatVersion(v *version.Version) string {
	return fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch())
}
