package e2e_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// applyPaddedSource creates or replaces a source that has one ConfigMap, and comments that expand to mebibytes.
func (f *fixture) applyPaddedSource(name string, mebibytes int) addonsv1.Source {
	GinkgoHelper()
	padding := bytes.Repeat(compressText(strings.Repeat("#", 1<<20)), mebibytes)
	Expect(management.Apply(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name),
		BinaryData: map[string][]byte{"all.yaml.gz": slices.Concat(padding, compressText("\n---\n"+buildConfigMap(name, "1")))}})).To(Succeed())
	return addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: name}
}

var _ = Describe("The limit on expanded sources", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("holds for a set, also with no cluster selected, and prunes nothing while it is exceeded", func() {
		c := f.createCluster("a", apiOnlyServer1)
		first, second := f.applyPaddedSource("first", 40), f.applyPaddedSource("second", 0)
		set := f.createSet("selecting", setSpec{Prune: true}, first, second).waitUntilApplied()
		unused := f.createSet("unused", setSpec{ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"no": "cluster"}}}, first, second)

		f.applyPaddedSource("second", 25)
		for _, getCondition := range []func() string{unused.getAppliedCondition, set.pollBindingApplied(c)} {
			Eventually(getCondition).Should(haveCondition("False SourceFailed", "ConfigMap/second", "the set exceeds its limit of 64 MiB"))
		}
		Expect(set.getInventory(c)).To(ConsistOf("first", "second"))
		Expect(c.getObjectWrites()).To(BeEmpty())
	})

	It("holds for a namespace, refuses only the newest content, also after a restart, and ends when memory is freed", func() {
		c := f.createCluster("a", apiOnlyServer1)
		// This set counts twice, for its source and its stored revision.
		working := f.createSet("working", setSpec{Rollout: &addonsv1.Rollout{}}, f.applyPaddedSource("working", 60)).waitUntilApplied()
		var peers []*testSet
		for i := range 4 {
			name := fmt.Sprint("peer-", i)
			peers = append(peers, f.createSet(name, setSpec{}, f.applyPaddedSource(name, 60)))
			if i < 2 {
				peers[i].waitUntilApplied()
			} else {
				Eventually(peers[i].pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "ConfigMap/"+name, "namespace", "256 MiB"))
			}
		}
		peers[2].delete()
		Eventually(peers[2].exists).Should(BeFalse())
		peers[0].delete()
		Eventually(peers[3].getAppliedCondition).Should(haveCondition("True Applied"))

		refused := f.createSet("a-refused", setSpec{}, f.applyPaddedSource("a-refused", 60))
		Eventually(refused.getAppliedCondition).Should(haveCondition("False SourceFailed", "256 MiB"))
		manager.Kill()
		c.setValue("working", "drifted", "someone")
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("working")).Should(Equal("1"))
		for _, set := range []*testSet{working, peers[1], peers[3]} {
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		}
		Expect(refused.getAppliedCondition()).To(haveCondition("False SourceFailed", "namespace"))
		Expect(c.getValue("a-refused")).To(Equal(notFound))
	})
})
