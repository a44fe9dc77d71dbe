package upgrade_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("The stored inventory", func() {
	DescribeTable("is used to repair drift", func(name, expectedValue string) {
		cluster := env.Clusters[0]
		Expect(cluster.Apply(ctx, newConfigMap(name, map[string]string{"value": "drifted"}))).To(Succeed())
		Eventually(getConfigMapValue).WithArguments(cluster, name).Should(Equal(expectedValue))
	},
		Entry("of an object with a variable", "settings", "cluster-a"),
		Entry("of a shared object", "shared", "original"),
		Entry("of an object with a root owner", "owned", "original"),
		Entry("of a set with a dependency", "dependent", "original"),
		Entry("of a GlobalResourceSet", "global", "original"),
	)

	It("is used to prune an object that is removed from the source", func() {
		for _, cluster := range env.Clusters {
			Expect(getConfigMapValue(cluster, "obsolete")).To(Equal("original"))
		}
		// An invalid source of any set blocks pruning in its clusters.
		updateManagementObject("failing", &corev1.ConfigMap{}, func(source *corev1.ConfigMap) {
			source.Data["manifests.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: failing}, data: {value: original}}"
		})
		updateManagementObject("platform", &corev1.ConfigMap{}, func(source *corev1.ConfigMap) { delete(source.Data, "obsolete.yaml") })
		for _, cluster := range env.Clusters {
			Eventually(func() error {
				_, err := getConfigMapValue(cluster, "obsolete")
				return err
			}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
			Expect(cluster.Link.Requests().Deletes().Paths()).To(HaveEach("/api/v1/namespaces/default/configmaps/obsolete"))
		}
	})

	It("is used to apply a pending edit when a set is unpaused", func() {
		updateManagementObject("paused", &addonsv1.ResourceSet{}, func(set *addonsv1.ResourceSet) { delete(set.Annotations, clusterv1.PausedAnnotation) })
		for _, cluster := range env.Clusters {
			Eventually(getConfigMapValue).WithArguments(cluster, "paused").Should(Equal("updated"))
		}
	})

	It("is loaded from the workload cluster when a binding is deleted, and ApplyOnce is not repeated", func() {
		cluster := env.Clusters[0]
		deleted := must(getBinding("apply-once", cluster))
		Expect(env.Management.Client.Delete(ctx, deleted)).To(Succeed())

		Eventually(getBinding).WithArguments("apply-once", cluster).Should(And(HaveField("UID", Not(Equal(deleted.UID))), Satisfy(isBindingReady)))
		rebuilt := must(getBinding("apply-once", cluster))
		Expect(rebuilt.Spec.Sources).To(BeComparableTo(deleted.Spec.Sources))
		Expect(rebuilt.Spec.Objects).To(BeComparableTo(deleted.Spec.Objects))
		Expect(cluster.Link.Writes().WithPath("/configmaps/once-")).To(BeEmpty())
		expectApplyOnceNotRepeated(must(cluster.ReadSnapshot(ctx)))
	})
})
