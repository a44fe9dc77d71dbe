package render

import (
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// version is the type of the CEL variable kubernetesVersion. CEL derives the type name render.version from the Go
// package and type names, so neither may change.
type version struct {
	Major      int64  `json:"major"`
	Minor      int64  `json:"minor"`
	Patch      int64  `json:"patch"`
	GitVersion string `json:"gitVersion"`
}

// celBindings has the CEL variables for one target. Each is computed when an expression first reads it.
type celBindings struct {
	target    Target
	variables map[string]any
}

// bindVariables computes the variables that e reads, and returns all variables computed so far.
func (b *celBindings) bindVariables(e *expression) (map[string]any, error) {
	if e.readsCluster && b.variables[clusterVariable] == nil {
		cluster, err := convertCluster(b.target.Cluster)
		if err != nil {
			return nil, err
		}
		b.variables[clusterVariable] = cluster
	}
	if e.readsVersion && b.variables[versionVariable] == nil {
		parsed, err := parseVersion(b.target.KubernetesVersion)
		if err != nil {
			return nil, err
		}
		b.variables[versionVariable] = parsed
	}
	return b.variables, nil
}

// convertCluster returns the value of the CEL variable cluster.
func convertCluster(cluster *clusterv1.Cluster) (manifest.Tree, error) {
	if cluster == nil {
		return nil, errors.New("there is no Cluster to read")
	}
	// These fields change on every write, so a value derived from them would never converge.
	stable := *cluster
	stable.ManagedFields, stable.ResourceVersion = nil, ""
	stable.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&stable)
	if err != nil {
		return nil, errors.Wrap(err, "failed to read the Cluster")
	}
	// Create both maps, so that an expression can test for a key without first testing for the map.
	getOrCreateMap(getOrCreateMap(tree, "metadata"), "labels")
	getOrCreateMap(getOrCreateMap(tree, "metadata"), "annotations")
	return tree, nil
}

func parseVersion(text string) (version, error) {
	if text == "" {
		return version{}, errors.New("the cluster's Kubernetes version is not known yet")
	}
	parsed, err := utilversion.ParseGeneric(text)
	if err != nil {
		return version{}, errors.Wrap(err, "the cluster's Kubernetes version is not valid")
	}
	return version{Major: int64(parsed.Major()), Minor: int64(parsed.Minor()), Patch: int64(parsed.Patch()), GitVersion: text}, nil
}
