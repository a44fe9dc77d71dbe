package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("A source with copyTo", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	newTLSData := func(generation int) map[string]string {
		return map[string]string{corev1.TLSCertKey: fmt.Sprint("certificate ${CLUSTER} ", generation),
			corev1.TLSPrivateKeyKey: fmt.Sprint("\xff key ", generation)}
	}
	pollCopiedData := func(name string) func() map[string]string {
		return func() map[string]string {
			secret, data := getLatest(apiOnlyServer1, &corev1.Secret{ObjectMeta: f.newObjectMeta(name)}), map[string]string{}
			Expect(secret.Type).To(Equal(corev1.SecretTypeTLS))
			Expect(secret.Labels).NotTo(HaveKey(addonsv1.OptInLabel))
			for key, value := range secret.Data {
				data[key] = string(value)
			}
			return data
		}
	}

	It("copies a Secret and its updates, even in an ApplyOnce set, unless the source overrides the strategy", func() {
		f.applyOptedInSecret("tls", corev1.SecretTypeTLS, newTLSData(1))
		f.applyOptedInSecret("seed", corev1.SecretTypeTLS, newTLSData(1))
		set := f.createSet("tls", withVariables(applyOnceSpec, clusterNameVariable),
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "tls", CopyTo: &addonsv1.CopyTarget{}},
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "tls", CopyTo: &addonsv1.CopyTarget{Name: "${CLUSTER}-tls"}},
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "seed", CopyTo: &addonsv1.CopyTarget{}, Strategy: addonsv1.ApplyOnce}).waitUntilApplied()
		Expect(pollCopiedData("tls")()).To(Equal(newTLSData(1)))

		f.applyOptedInSecret("seed", corev1.SecretTypeTLS, newTLSData(2))
		f.applyOptedInSecret("tls", corev1.SecretTypeTLS, newTLSData(2))
		Eventually(pollCopiedData("tls")).Should(Equal(newTLSData(2)))
		Eventually(pollCopiedData("a-tls")).Should(Equal(newTLSData(2)))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied", "ApplyOnce strategy does not apply changes", "Secret/seed"))
		Expect(pollCopiedData("seed")()).To(Equal(newTLSData(1)))
	})

	It("copies a ConfigMap's data and binaryData into a Namespace of the same set, and propagates the removal of a key", func() {
		namespace := f.uniqueName("target")
		original := &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("ca"), Data: map[string]string{"ca.crt": "a", "old.crt": "b"},
			BinaryData: map[string][]byte{"store.gz": {0xff, 0}}}
		Expect(management.Apply(ctx, original)).To(Succeed())
		f.createSet("ca", setSpec{}, addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: "ca", CopyTo: &addonsv1.CopyTarget{Namespace: namespace}},
			f.applySource("target", buildNamespace(namespace))).waitUntilApplied()
		copied := original.DeepCopy()
		copied.Namespace = namespace
		Expect(getLatest(apiOnlyServer1, copied)).To(And(HaveField("Data", original.Data), HaveField("BinaryData", original.BinaryData)))

		updateObject(management.Server, original, func(m *corev1.ConfigMap) { delete(m.Data, "old.crt") })
		Eventually(func() map[string]string { return getLatest(apiOnlyServer1, copied).Data }).Should(Equal(map[string]string{"ca.crt": "a"}))
		Expect(c.getObjectWrites()).To(HaveLen(1))
	})
})
