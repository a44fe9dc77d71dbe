package upgrade

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// Snapshot is the scenario's objects in one cluster, in an order in which they can be restored.
type Snapshot []*unstructured.Unstructured

// ReadManagementSnapshot lists the scenario's objects in the management cluster.
func (e *Environment) ReadManagementSnapshot(ctx context.Context) (Snapshot, error) {
	return readSnapshot(ctx, e.Management.Server,
		clusterv1.GroupVersion.WithKind("Cluster"),
		addonsv1.GroupVersion.WithKind(addonsv1.ResourceSetKind),
		addonsv1.GroupVersion.WithKind(addonsv1.GlobalResourceSetKind),
		addonsv1.GroupVersion.WithKind("ResourceSetBinding"))
}

// ReadSnapshot lists the scenario's objects in the workload cluster.
func (w Workload) ReadSnapshot(ctx context.Context) (Snapshot, error) {
	return readSnapshot(ctx, w.Server,
		schema.FromAPIVersionAndKind("rbac.authorization.k8s.io/v1", "ClusterRole"),
		schema.FromAPIVersionAndKind("apps/v1", "Deployment"),
		schema.FromAPIVersionAndKind("batch/v1", "Job"),
		schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
		schema.FromAPIVersionAndKind("example.com/v1", "Widget"))
}

// readSnapshot lists Namespaces, ConfigMaps, Secrets and extraKinds.
func readSnapshot(ctx context.Context, server *framework.Server, extraKinds ...schema.GroupVersionKind) (Snapshot, error) {
	coreKinds := []schema.GroupVersionKind{{Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Secret"}}
	var snapshot Snapshot
	for _, kind := range slices.Concat(coreKinds, extraKinds) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := server.Client.List(ctx, list); err != nil {
			return nil, errors.Wrapf(err, "failed to list kind %s", kind.Kind)
		}
		for i := range list.Items {
			if isScenarioObject(&list.Items[i]) {
				snapshot = append(snapshot, &list.Items[i])
			}
		}
	}
	return snapshot, nil
}

// isScenarioObject excludes kubeconfig Secrets, the manager's Namespace and the API server's bootstrap objects.
// It includes kube-system, whose UID identifies a cluster.
func isScenarioObject(object *unstructured.Unstructured) bool {
	if object.GetKind() == "Namespace" && object.GetName() == metav1.NamespaceSystem {
		return true
	}
	secretType, _, _ := unstructured.NestedString(object.Object, "type")
	if secretType == string(clusterv1.ClusterSecretType) || object.GetName() == framework.ManagerNamespace {
		return false
	}
	entries := object.GetManagedFields()
	return len(entries) == 0 || slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != "kube-apiserver" })
}
