package pack_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/pack"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func TestIsCreatedFor(t *testing.T) {
	for _, tc := range []struct {
		name       string
		sourceName string
		// createdFor and createdAs are the label and the annotation. They are absent if empty.
		createdFor, createdAs string
		expected              bool
	}{
		{"the name of the set", "cni", "cni", "cni", true},
		{"an index suffix", "cni.12", "cni", "cni.12", true},
		{"a digest suffix", "cni.0123abcdef", "cni", "cni.0123abcdef", true},
		{"labelled by a user, without the annotation", "cni", "cni", "", true},

		{"no label", "cni", "", "", false},
		{"the annotation without the label", "cni", "", "cni", false},
		{"the label of another set", "cni", "csi", "cni", false},
		{"a source of the set cni.2", "cni.2", "cni.2", "cni.2", false},
		{"a copy under a name that the CLI could generate", "cni.2", "cni", "cni", false},

		{"an unrelated name", "backup", "cni", "", false},
		{"a numeric name without the set's name", ".2", "cni", "", false},
		{"a name that only starts with the set's name", "cni-backup", "cni", "", false},
		{"a name that only ends with the set's name", "old-cni", "cni", "", false},
		{"an index without a dot", "cni2", "cni", "", false},
		{"a word suffix", "cni.backup", "cni", "", false},
		{"a digest that is too short", "cni.0123abcde", "cni", "", false},
		{"a digest that is too long", "cni.0123abcdef0", "cni", "", false},
		{"text after the index", "cni.2.backup", "cni", "", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			source := &metav1.ObjectMeta{Name: tc.sourceName}
			if tc.createdFor != "" {
				metav1.SetMetaDataLabel(source, addonsv1.CreatedForLabel, tc.createdFor)
			}
			if tc.createdAs != "" {
				metav1.SetMetaDataAnnotation(source, addonsv1.CreatedAsAnnotation, tc.createdAs)
			}
			NewWithT(t).Expect(pack.IsCreatedFor("cni", source)).To(Equal(tc.expected))
		})
	}
}

func TestIsCreatedForAcceptsPackedSources(t *testing.T) {
	files := []manifest.File{{Name: "a.yaml", Data: []byte(
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: b}}\n")}}
	// With Reconcile, multiple sources are named by their digest.
	for _, strategy := range []addonsv1.Strategy{addonsv1.ApplyOnce, addonsv1.Reconcile} {
		t.Run(string(strategy), func(t *testing.T) {
			g := NewWithT(t)
			set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Name: "cni"}, Spec: addonsv1.ResourceSetSpec{Strategy: strategy}}
			sources, err := pack.SplitIntoSources(set.Name, files)
			g.Expect(err).NotTo(HaveOccurred())
			objects, err := pack.AttachSources(set, sources, func(addonsv1.Source) bool { return false })
			g.Expect(err).NotTo(HaveOccurred())

			g.Expect(objects).To(HaveLen(2))
			for _, object := range objects {
				g.Expect(pack.IsCreatedFor("cni", object)).To(BeTrue(), object.GetName())
				g.Expect(pack.IsCreatedFor("csi", object)).To(BeFalse(), object.GetName())
			}
		})
	}
}
