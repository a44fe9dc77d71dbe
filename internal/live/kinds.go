package live

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// statusKinds are the built-in kinds that have a status and no health, except CRDs, which are too large to watch whole.
var statusKinds = []string{
	"CertificateSigningRequest", "FlowSchema", "HorizontalPodAutoscaler", "Ingress", "Namespace", "Node", "PersistentVolume",
	"PriorityLevelConfiguration", "ResourceClaim", "ResourceQuota", "Service", "ServiceCIDR", "ValidatingAdmissionPolicy", "VolumeAttachment",
}

// NeedsContent reports whether watches and writes return whole objects of kind, instead of metadata. That is needed for
// health, to recognize a status update, for a NetworkPolicy's defaults and for a StorageClass's binding mode.
func NeedsContent(kind schema.GroupKind) bool {
	return HasHealth(kind) || slices.Contains(statusKinds, kind.Kind) || kind.Kind == "NetworkPolicy" || isStorageClass(kind)
}

func isStorageClass(kind schema.GroupKind) bool {
	return kind == schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
}

// HasHealth reports whether an object of kind can exist and be unhealthy.
func HasHealth(kind schema.GroupKind) bool {
	return !manifest.IsBuiltIn(kind) || manifest.IsWorkload(kind) || manifest.IsAPIService(kind) ||
		kind.Kind == "PersistentVolumeClaim" || kind.Kind == "PodDisruptionBudget"
}

// HasPruneDisabled reports whether annotations forbid deleting an object. Any prune value other than "true" does, so
// that a misspelled value is safe.
func HasPruneDisabled(annotations map[string]string) bool {
	value, ok := annotations[addonsv1.PruneAnnotation]
	return ok && value != "true"
}

// IsPruneProtected reports whether an object must never be deleted: pruning is disabled, or kind is stateful and
// pruning is not explicitly enabled.
func IsPruneProtected(kind schema.GroupKind, annotations map[string]string) bool {
	return HasPruneDisabled(annotations) || (manifest.IsStateful(kind) && annotations[addonsv1.PruneAnnotation] == "")
}
