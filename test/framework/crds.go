package framework

import (
	"context"
	"path/filepath"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

func loadManagementCRDs(ctx context.Context) ([]*unstructured.Unstructured, error) {
	clusterAPICRDs, err := LoadClusterAPICRDs(ctx, "clusters", "clusterresourceset*")
	if err != nil {
		return nil, err
	}
	pattern, err := tools.CheckoutPath("config", "crd", "bases", "*.yaml")
	if err != nil {
		return nil, err
	}
	projectCRDs, err := DecodeFiles(pattern)
	return append(clusterAPICRDs, projectCRDs...), err
}

// LoadClusterAPICRDs returns the Cluster API CRDs whose plural name matches one of the glob patterns, such as "machine*"
// or "*". The CRDs have the labels that clusterctl adds.
func LoadClusterAPICRDs(ctx context.Context, patterns ...string) ([]*unstructured.Unstructured, error) {
	dir, err := tools.ClusterAPIPath(ctx, "core", "config", "crd", "bases")
	if err != nil {
		return nil, err
	}
	var crds []*unstructured.Unstructured
	for _, pattern := range patterns {
		matched, err := DecodeFiles(filepath.Join(dir, "*_"+pattern+".yaml"))
		if err != nil {
			return nil, err
		}
		crds = append(crds, matched...)
	}
	for _, crd := range crds {
		crd.SetLabels(labels.Merge(crd.GetLabels(), labels.Set{"clusterctl.cluster.x-k8s.io": "", clusterv1.ProviderNameLabel: "cluster-api"}))
	}
	return crds, nil
}

// InstallCRDs applies CRDs and waits until discovery lists them.
func (s *Server) InstallCRDs(ctx context.Context, crds ...*unstructured.Unstructured) error {
	if err := s.Apply(ctx, AsObjects(crds)...); err != nil {
		return err
	}
	for _, crd := range crds {
		if err := s.apiServer.WaitFor(ctx, func(context.Context) error { return s.checkDiscovered(crd) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) checkDiscovered(crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	mapper, err := apiutil.NewDynamicRESTMapper(s.Config, s.httpClient) // A reused mapper would not discover new versions of a cached group.
	if err != nil {
		return errors.WithStack(err)
	}
	_, err = mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind})
	return errors.WithStack(err)
}
