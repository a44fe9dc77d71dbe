package live

import (
	"crypto/sha256"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Ownership summarizes the managedFields of an object.
type Ownership struct {
	Managers []Manager
	// ExternallyManagedPaths lists the paths that an autoscaler or a CA injector owns.
	ExternallyManagedPaths []string
	// LastEditor is the manager that last wrote anything but status, unless that is a set.
	LastEditor string

	// HasMixedVersions is true if the entries, including those of subresources, have more than one API version.
	HasMixedVersions bool
	// creators lists the set managers for which CreatedBy is true.
	creators []string
}

// Manager is one field manager of an object.
type Manager struct {
	Name string
	// IsApply is true if the manager uses server-side apply.
	IsApply bool
	// APIVersion is the version whose paths the manager owns.
	APIVersion string
	// Digest is a hash of the paths that the manager owns, except TransferablePaths. Inventories store it.
	Digest string
	// TransferablePaths lists the manager's paths that an autoscaler or a CA injector may take over.
	TransferablePaths []string
	// fields is in FieldsV1 format. Objects with the same paths, in any cluster, share one copy.
	fields unique.Handle[string]
}

// RootOwnerManagerPrefix precedes a set's field manager in the name of the manager of its root owner references.
const RootOwnerManagerPrefix = "anchor."

// IsSetManager reports whether manager is the field manager of a ResourceSet or a GlobalResourceSet.
func IsSetManager(manager string) bool {
	return strings.HasPrefix(strings.TrimPrefix(manager, "global"), "resourceset.")
}

// FindManager returns the manager called name, or the zero value if it owns no field.
func (o Ownership) FindManager(name string) Manager {
	if i := slices.IndexFunc(o.Managers, func(m Manager) bool { return m.Name == name }); i >= 0 {
		return o.Managers[i]
	}
	return Manager{}
}

// HasOtherSetManager reports whether a set other than manager's owns a field.
func (o Ownership) HasOtherSetManager(manager string) bool {
	return slices.ContainsFunc(o.Managers, func(other Manager) bool { return other.Name != manager && IsSetManager(other.Name) })
}

// DecodeFields decodes the paths that m owns.
func (m Manager) DecodeFields() (*fieldpath.Set, error) {
	entry := metav1.ManagedFieldsEntry{Manager: m.Name}
	if m.fields != (unique.Handle[string]{}) {
		entry.FieldsV1 = metav1.NewFieldsV1(m.fields.Value())
	}
	return DecodeFields(entry)
}

// DecodeFields decodes the paths of a managedFields entry.
func DecodeFields(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := &fieldpath.Set{}
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	return fields, errors.Wrapf(fields.FromJSON(entry.FieldsV1.GetRawReader()), "failed to decode the fields of manager %q", entry.Manager)
}

func readOwnership(meta *metav1.ObjectMeta) (Ownership, error) {
	ownership := Ownership{creators: findCreators(meta), LastEditor: findLastEditor(meta.ManagedFields)}
	for _, entry := range meta.ManagedFields {
		ownership.HasMixedVersions = ownership.HasMixedVersions || entry.APIVersion != meta.ManagedFields[0].APIVersion
		if entry.Subresource == "status" {
			continue
		}
		summary, err := summarizeFields(entry)
		if err != nil {
			return Ownership{}, err
		}
		manager := Manager{
			Name: entry.Manager, IsApply: entry.Operation == metav1.ManagedFieldsOperationApply, APIVersion: entry.APIVersion,
			Digest: summary.digest, TransferablePaths: summary.transferablePaths, fields: summary.fields,
		}
		if entry.Subresource == "" {
			ownership.Managers = append(ownership.Managers, manager)
		}
		if IsSetManager(entry.Manager) {
			continue
		}
		for _, path := range manager.TransferablePaths {
			if isAllowedExternalManager(entry, path, summary.hasEndpoint) {
				ownership.ExternallyManagedPaths = append(ownership.ExternallyManagedPaths, path)
			}
		}
	}
	return ownership, nil
}

// findLastEditor returns an empty string if a set wrote last. Removing a field creates no entry, so a manager that wrote
// before the set cannot be reported as its cause.
func findLastEditor(entries []metav1.ManagedFieldsEntry) (editor string) {
	var lastEditTime, lastSetWriteTime *metav1.Time
	for _, entry := range entries {
		switch {
		case entry.Subresource == "status", strings.HasPrefix(entry.Manager, RootOwnerManagerPrefix):
		case IsSetManager(entry.Manager):
			if !entry.Time.Before(lastSetWriteTime) {
				lastSetWriteTime = entry.Time
			}
		case !entry.Time.Before(lastEditTime):
			editor, lastEditTime = entry.Manager, entry.Time
		}
	}
	if lastEditTime.Before(lastSetWriteTime) {
		return ""
	}
	return editor
}

// ReplicasPath is the field that an autoscaler sets.
const ReplicasPath = ".spec.replicas"

// fieldSummary is the information that Ownership needs from the fields of one managedFields entry.
type fieldSummary struct {
	fields            unique.Handle[string]
	digest            string
	transferablePaths []string
	// hasEndpoint is true if the fields include the address of a webhook or API server, which no CA injector sets.
	hasEndpoint bool
}

// fieldSummaryCache memoizes summarizeFields, because an object has the same fields in many clusters.
var fieldSummaryCache = lru.New(4096)

func summarizeFields(entry metav1.ManagedFieldsEntry) (fieldSummary, error) {
	var key [sha256.Size]byte
	if entry.FieldsV1 != nil {
		key = sha256.Sum256(entry.FieldsV1.GetRawBytes())
	}
	cached, _ := fieldSummaryCache.Get(key)
	summary, ok := cached.(fieldSummary)
	if ok {
		return summary, nil
	}
	fields, err := DecodeFields(entry)
	if err != nil {
		return summary, err
	}
	if entry.FieldsV1 != nil {
		summary.fields = unique.Make(string(entry.FieldsV1.GetRawBytes()))
	}
	var paths []string
	for path := range fields.All() {
		text := path.String()
		if isTransferable(text) {
			summary.transferablePaths = append(summary.transferablePaths, text)
			continue
		}
		summary.hasEndpoint = summary.hasEndpoint || strings.HasSuffix(text, ".service.name") || strings.HasSuffix(text, ".clientConfig.url")
		paths = append(paths, text)
	}
	summary.digest = digestPaths(paths)
	fieldSummaryCache.Add(key, summary)
	return summary, nil
}

func isTransferable(path string) bool {
	return path == ReplicasPath || strings.HasSuffix(path, ".caBundle")
}

// isAllowedExternalManager reports whether entry is that of an autoscaler or a CA injector, which may own path.
// A change made with kubectl is drift.
func isAllowedExternalManager(entry metav1.ManagedFieldsEntry, path string, hasEndpoint bool) bool {
	if strings.HasPrefix(entry.Manager, "kubectl") {
		return false
	}
	if path == ReplicasPath {
		return entry.Subresource == "scale"
	}
	return !hasEndpoint
}

// findCreators returns the set managers whose entries are as old as the object, or nil if any other entry is too.
// An entry can be one second older: the server sets its time just before creationTimestamp, both in whole seconds.
func findCreators(meta *metav1.ObjectMeta) []string {
	var managers []string
	for _, entry := range meta.ManagedFields {
		if entry.Subresource != "" || (entry.Time != nil && entry.Time.After(meta.CreationTimestamp.Time)) {
			continue
		}
		if !IsSetManager(entry.Manager) || entry.Time == nil || meta.CreationTimestamp.Sub(entry.Time.Time) > time.Second {
			return nil
		}
		managers = append(managers, entry.Manager)
	}
	return managers
}

// CreatedBy reports whether managedFields show that manager created the object, or applied it in the same second.
// It becomes false once manager changes the object, which updates the time of its entry.
func (o Ownership) CreatedBy(manager string) bool { return slices.Contains(o.creators, manager) }
