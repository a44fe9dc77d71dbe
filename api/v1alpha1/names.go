package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The values of SetReference.Kind.
const (
	ResourceSetKind       = "ResourceSet"
	GlobalResourceSetKind = "GlobalResourceSet"
)

// Secret types, labels, annotations and finalizers in the management cluster.
const (
	// SecretType is the type of a Secret that sets may read.
	SecretType corev1.SecretType = "addons.cluster.x-k8s.io/resource-set" //nolint:gosec // A type name, not a credential.
	// HistorySecretType is the type of the Secrets that store revisions and rollout state. It differs from SecretType,
	// so no set can read the history of another.
	HistorySecretType corev1.SecretType = "addons.cluster.x-k8s.io/history" //nolint:gosec // A type name, not a credential.
	// OptInLabel, set to "true", lets sets read a Secret of any other type.
	OptInLabel = "addons.cluster.x-k8s.io/resource-set-source"
	// SetNameLabel is the name of the set that a binding, a history Secret or an inventory ConfigMap belongs to.
	SetNameLabel = "addons.cluster.x-k8s.io/resource-set-name"
	// ReapplyAnnotation on a set or a binding requests that all sources be applied again, once for each new value.
	ReapplyAnnotation = "addons.cluster.x-k8s.io/reapply"
	// UndoAnnotation on a set with spec.rollout rolls back to an earlier revision. Its value is "<from>:<to>".
	// It is in effect while the set's current revision is <from>.
	UndoAnnotation = "addons.cluster.x-k8s.io/undo"
	// MigratedAnnotation marks a set that was migrated from the ClusterResourceSet of the same name.
	MigratedAnnotation = "addons.cluster.x-k8s.io/migrated"
	// CreatedForLabel on a source names the set for which the CLI created it.
	CreatedForLabel = "addons.cluster.x-k8s.io/created-for"
	// CreatedAsAnnotation is the name under which the CLI created a source. It distinguishes the original from a copy.
	CreatedAsAnnotation = "addons.cluster.x-k8s.io/created-as"
	// Finalizer blocks the deletion of a set until its objects are orphaned or uninstalled on every cluster.
	Finalizer = "addons.cluster.x-k8s.io/resource-set"
)

// Labels and annotations in workload clusters.
const (
	// ManagedLabel is "true" on every object that a set has applied. Watches use it as their label selector.
	// A manifest cannot set it.
	ManagedLabel = "addons.cluster.x-k8s.io/managed"
	// PruneAnnotation overrides whether an object may be deleted: "true" or "false".
	PruneAnnotation = "addons.cluster.x-k8s.io/prune"
)

// SetReference refers to a set. A ResourceSet is always in the same namespace as the Clusters that it selects.
type SetReference struct {
	// kind is the kind of the set.
	// +kubebuilder:validation:Enum=ResourceSet;GlobalResourceSet
	// +required
	Kind string `json:"kind"`

	// name is the name of the set.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	Name string `json:"name"`
}

func (r SetReference) String() string { return r.Kind + "/" + r.Name }

// FieldManager returns the set's field manager in workload clusters. It is also the name of the set's inventory
// ConfigMap and root owner there. It does not depend on anything that clusterctl move or a restore changes.
func (r SetReference) FieldManager() string { return strings.ToLower(r.Kind) + "." + r.Name }

// BindingName returns the name of the ResourceSetBinding between this set and cluster.
func (r SetReference) BindingName(cluster string) string {
	sum := sha256.Sum256([]byte(r.String() + "/" + cluster))
	const maxClusterNameLength = 180
	return strings.TrimRight(r.Name+"-"+cluster[:min(len(cluster), maxClusterNameLength)], ".-") + "-" + hex.EncodeToString(sum[:5])
}
