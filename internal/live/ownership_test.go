package live_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/live"
)

const setManager = "resourceset.cni"

var creationTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newEntry(manager, subresource string, offset time.Duration, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource, Time: new(metav1.NewTime(creationTime.Add(offset))), FieldsV1: metav1.NewFieldsV1(fields)}
}

func readOwnership(t *testing.T, entries ...metav1.ManagedFieldsEntry) live.Ownership {
	t.Helper()
	state, err := live.StateFromMetadata(&metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(creationTime), ManagedFields: entries})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return state.Ownership
}

// The states that inventories have verified depend on this digest. If it changed, an upgrade would read every object.
func TestFieldsDigestIsStable(t *testing.T) {
	for _, fields := range []string{
		`{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:image":{}}},"f:paused":{}}}`,
		`{"f:spec":{"f:replicas":{},"f:paused":{},"f:containers":{"k:{\"name\":\"a\"}":{"f:image":{},".":{}}}}}`,
	} {
		NewWithT(t).Expect(readOwnership(t, newEntry(setManager, "", 0, fields)).FindManager(setManager).Digest).To(Equal("1bbbee6f25286e80"))
	}
}

func TestCreatedByRequiresEvidenceInManagedFields(t *testing.T) {
	const fields = `{"f:data":{}}`
	for name, tc := range map[string]struct {
		entries  []metav1.ManagedFieldsEntry
		expected bool
	}{
		"only manager":                     {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", 0, fields)}, true},
		"entry one second older":           {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", -time.Second, fields)}, true},
		"other manager wrote later":        {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", 0, fields), newEntry("helm", "", time.Second, fields)}, true},
		"status in the same second":        {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", 0, fields), newEntry("kubelet", "status", 0, fields)}, true},
		"other manager in the same second": {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", 0, fields), newEntry("helm", "", 0, fields)}, false},
		"written later":                    {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", time.Second, fields)}, false},
		"restored from an export":          {[]metav1.ManagedFieldsEntry{newEntry(setManager, "", -time.Hour, fields)}, false},
	} {
		NewWithT(t).Expect(readOwnership(t, tc.entries...).CreatedBy(setManager)).To(Equal(tc.expected), name)
	}
}

func TestCABundleIsNotExternallyManagedIfItsManagerSetsTheEndpoint(t *testing.T) {
	g := NewWithT(t)
	g.Expect(readOwnership(t, newEntry("cainjector", "", 0, `{"f:spec":{"f:caBundle":{}}}`)).ExternallyManagedPaths).To(ConsistOf(".spec.caBundle"))
	g.Expect(readOwnership(t, newEntry("helm", "", 0, `{"f:spec":{"f:caBundle":{},"f:service":{"f:name":{}}}}`)).ExternallyManagedPaths).To(BeEmpty())
}

func TestLastEditorIsOnlyManagerThatMayHaveCausedDrift(t *testing.T) {
	const fields = `{"f:data":{}}`
	setEntry := newEntry(setManager, "", time.Minute, fields)
	for expected, entries := range map[string][]metav1.ManagedFieldsEntry{
		"later":       {newEntry("later", "", 3*time.Minute, fields), newEntry("earlier", "", 2*time.Minute, fields), setEntry},
		"same-second": {setEntry, newEntry("same-second", "", time.Minute, fields)},
		"no-set":      {newEntry("no-set", "", 0, fields)},
		"": {
			newEntry("before-the-set", "", 0, fields), setEntry,
			newEntry("anchor."+setManager, "", time.Hour, fields), newEntry("kubelet", "status", time.Hour, fields),
		},
	} {
		NewWithT(t).Expect(readOwnership(t, entries...).LastEditor).To(Equal(expected))
	}
}

func TestFindTakenPathsRecoversOnlyWhatTheManagerOwned(t *testing.T) {
	g := NewWithT(t)
	digest := readOwnership(t, newEntry(setManager, "", 0, `{"f:data":{"f:a":{},"f:b":{},"f:c":{}},"f:spec":{"f:replicas":{}}}`)).FindManager(setManager).Digest
	own, added := newEntry(setManager, "", 0, `{"f:data":{"f:b":{}}}`), newEntry("operator", "", 0, `{"f:data":{".":{},"f:d":{}}}`)
	taken := readOwnership(t, own, added, newEntry("kubectl-edit", "", 0, `{"f:data":{"f:a":{},"f:c":{},"f:e":{}}}`))
	g.Expect(taken.FindTakenPaths(setManager, digest)).To(ConsistOf(".data.a", ".data.c"))
	g.Expect(readOwnership(t, own, added).FindTakenPaths(setManager, digest)).To(BeEmpty(), "the fields were removed")
}
