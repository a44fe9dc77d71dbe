package apply

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
)

func TestNewReleasePatch(t *testing.T) {
	type (
		entries = []metav1.ManagedFieldsEntry
		owners  = []metav1.OwnerReference
	)
	own, peer, helm := newEntry(setManager, 0, `{"f:a":{}}`), newEntry(peerManager, 0, `{"f:b":{}}`), newEntry("helm", 0, `{"f:c":{}}`)
	rootOwnerEntry := newEntry(changeset.RootOwnerManager(setManager), 0, `{"f:metadata":{}}`)
	rootOwner, peerRootOwner := changeset.RootOwnerReference(setManager, "1"), changeset.RootOwnerReference(peerManager, "2")
	removeLabel := map[string]*string{addonsv1.ManagedLabel: nil}
	for _, tc := range []struct {
		name        string
		entries     entries
		owners      owners
		nextManager string
		expected    *metadataPatch
	}{
		{"not managed by the set", entries{helm, peer}, owners{peerRootOwner}, "", nil},
		{"only manager", entries{own}, nil, "", &metadataPatch{ManagedFields: entries{{}}, Labels: removeLabel}},
		{"shared with helm", entries{own, helm}, nil, "", &metadataPatch{ManagedFields: entries{helm}, Labels: removeLabel}},
		{"shared with a set", entries{own, peer}, owners{peerRootOwner}, "", &metadataPatch{ManagedFields: entries{peer}}},
		{"next manager has fields", entries{own, peer}, nil, peerManager,
			&metadataPatch{ManagedFields: entries{newEntry(peerManager, 0, `{"f:a":{},"f:b":{}}`)}}},
		{"next manager has no fields", entries{own}, nil, peerManager,
			&metadataPatch{ManagedFields: entries{newEntry(peerManager, 0, `{"f:a":{}}`)}}},
		{"two root owners", entries{own, rootOwnerEntry, peer}, owners{rootOwner, peerRootOwner}, "",
			&metadataPatch{ManagedFields: entries{peer}, OwnerReferences: &owners{peerRootOwner}}},
		{"root owner without an entry", entries{helm}, owners{rootOwner}, "",
			&metadataPatch{ManagedFields: entries{helm}, Labels: removeLabel, OwnerReferences: &owners{}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, meta := NewWithT(t), &metav1.ObjectMeta{ManagedFields: tc.entries, OwnerReferences: tc.owners}
			original := meta.DeepCopy()
			g.Expect(newReleasePatch(meta, setManager, tc.nextManager)).To(Equal(tc.expected))
			g.Expect(meta).To(Equal(original))
		})
	}
}

func TestTransferFieldsMovesOnlySelectedFieldsOfTheMainResource(t *testing.T) {
	g, status := NewWithT(t), newEntry("helm", 0, `{"f:a":{}}`)
	status.Subresource = "status"
	entries := []metav1.ManagedFieldsEntry{newEntry("helm", 0, `{"f:a":{},"f:b":{}}`), status}
	result, transferred, err := transferFields(entries, changeset.FieldTakeover{Manager: "helm", Fields: `{"f:a":{},"f:c":{}}`}, setManager)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(transferred).To(BeTrue())
	g.Expect(result).To(HaveExactElements(newEntry("helm", 0, `{"f:b":{}}`), status, newEntry(setManager, 0, `{"f:a":{}}`)))
}
