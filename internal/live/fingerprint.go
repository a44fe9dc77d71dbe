package live

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Fingerprint differs between two states of an object if a value that a manifest can set may differ. A status update
// does not change it. It can confirm a guess of the content, so it must not be stored for a sensitive object.
type Fingerprint [16]byte

// revisionAnnotation is set by the Deployment controller along with the status.
const revisionAnnotation = "deployment.kubernetes.io/revision"

// computeFingerprint takes a contentVersion, which must change along with anything but metadata and status.
func computeFingerprint(meta *metav1.ObjectMeta, ownership Ownership, contentVersion string) Fingerprint {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, contentVersion)
	_, _ = fmt.Fprintln(hash, meta.UID)
	for _, values := range []map[string]string{meta.Labels, meta.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if key != revisionAnnotation {
				_, _ = fmt.Fprintln(hash, key, len(values[key]), values[key])
			}
		}
		_, _ = fmt.Fprintln(hash)
	}
	for _, manager := range ownership.Managers {
		if IsSetManager(manager.Name) {
			_, _ = fmt.Fprintln(hash, manager.Name, manager.Digest, manager.TransferablePaths)
		}
	}
	return Fingerprint(hash.Sum(nil))
}

// selectContentVersion avoids the generation where it can, because some kinds have one that never changes.
func selectContentVersion(kind schema.GroupKind, object *partialObject) string {
	switch {
	case NeedsContent(kind):
		return string(object.digestContent())
	case !manifest.IsCRD(kind):
		return object.Metadata.ResourceVersion
	}
	version := fmt.Sprint(object.Metadata.Generation)
	for _, entry := range object.Metadata.ManagedFields {
		if IsSetManager(entry.Manager) && entry.Time != nil {
			// After a restore, an object can reach the same generation with other content.
			version += fmt.Sprint(" ", entry.Time.Unix())
		}
	}
	return version
}
