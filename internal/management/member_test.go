package management

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func TestIsMember(t *testing.T) {
	set, deletedSet := &addonsv1.ResourceSet{}, &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}
	for name, c := range map[string]struct {
		target                      SetCluster
		withBinding, withoutBinding bool
	}{
		"selected":                           {target: SetCluster{Set: set, Selection: Selected}, withBinding: true, withoutBinding: true},
		"deselected":                         {target: SetCluster{Set: set, Selection: Deselected}, withBinding: true},
		"unknown":                            {target: SetCluster{Set: set, Selection: SelectionUnknown}},
		"unknown with a reason":              {target: SetCluster{Set: set, Selection: SelectionUnknown, UnknownReason: "reason"}, withBinding: true},
		"unknown for a deleted set":          {target: SetCluster{Set: deletedSet, Selection: SelectionUnknown}, withBinding: true},
		"a deleted Cluster":                  {target: SetCluster{Set: set, Selection: ClusterDeleting}},
		"a deleted Cluster of a deleted set": {target: SetCluster{Set: deletedSet, Selection: ClusterDeleting}, withBinding: true},
	} {
		g := NewWithT(t)
		g.Expect(isMember(c.target, &addonsv1.ResourceSetBinding{})).To(Equal(c.withBinding), "%s, with a binding", name)
		g.Expect(isMember(c.target, nil)).To(Equal(c.withoutBinding), "%s, without a binding", name)
	}
}
