package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func newFullMetadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "team-a", Name: "source", ResourceVersion: "1", UID: "uid",
		Annotations:     map[string]string{corev1.LastAppliedConfigAnnotation: "the content of a Secret"},
		Labels:          map[string]string{"env": "prod"},
		OwnerReferences: []metav1.OwnerReference{{Name: "owner"}},
		ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: "kubectl"}},
	}
}

func TestCachedSourceMetadataHasNoAnnotations(t *testing.T) {
	history, labelled := newFullMetadata(), newFullMetadata()
	history.Labels[addonsv1.SetNameLabel] = "cni"
	labelled.ManagedFields = append(labelled.ManagedFields, metav1.ManagedFieldsEntry{Manager: moveLabelManager, FieldsType: "FieldsV1"})
	for name, c := range map[string]struct{ input, expected metav1.ObjectMeta }{
		"any source":                   {newFullMetadata(), metav1.ObjectMeta{}},
		"a history Secret":             {history, metav1.ObjectMeta{UID: "uid", Labels: map[string]string{addonsv1.SetNameLabel: "cni"}, OwnerReferences: history.OwnerReferences}},
		"a source with the move label": {labelled, metav1.ObjectMeta{UID: "uid", ManagedFields: []metav1.ManagedFieldsEntry{{Manager: moveLabelManager}}}},
	} {
		g, object := NewWithT(t), &metav1.PartialObjectMetadata{ObjectMeta: c.input}
		c.expected.Namespace, c.expected.Name, c.expected.ResourceVersion = c.input.Namespace, c.input.Name, c.input.ResourceVersion
		g.Expect(transformStripMetadata(object)).To(HaveField("ObjectMeta", c.expected), name)
		g.Expect(transformStripMetadata(object)).To(HaveField("ObjectMeta", c.expected), "%s: an informer's transform must be idempotent", name)
	}
}

func TestOtherCachedObjectsLoseOnlyManagedFields(t *testing.T) {
	g, expected := NewWithT(t), newFullMetadata()
	expected.ManagedFields = nil
	g.Expect(transformStripMetadata(&addonsv1.ResourceSet{ObjectMeta: newFullMetadata()})).To(HaveField("ObjectMeta", expected))

	tombstone := toolscache.DeletedFinalStateUnknown{Key: "team-a/source"}
	g.Expect(transformStripMetadata(tombstone)).To(Equal(tombstone))

	namespace := &metav1.PartialObjectMetadata{ObjectMeta: newFullMetadata()}
	namespace.Namespace, expected.Namespace = "", ""
	g.Expect(transformStripMetadata(namespace)).To(HaveField("ObjectMeta", expected))
}
