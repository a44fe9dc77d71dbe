package upgrade_test

import (
	"bytes"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

var _ = Describe("The stored rollout history", func() {
	DescribeTable("continues a rollout when the admitted cluster becomes Ready", func(name string) {
		Expect(getImages(name)).To(HaveExactElements("agent:2", "agent:2", "agent:1"))

		Expect(env.Clusters[1].MarkAvailable(ctx, name, "agent:2")).To(Succeed())
		Eventually(getImages).WithArguments(name).Should(HaveEach("agent:2"))
		Expect(env.Clusters[2].MarkAvailable(ctx, name, "agent:2")).To(Succeed())
		waitForRolloutCompletion(name, getUpgradedRollout(name).Target)
		for _, cluster := range env.Clusters[:2] {
			Expect(cluster.Link.Writes().WithPath("/deployments/" + name)).To(BeEmpty())
		}
	}, Entry(nil, "progressing"), Entry(nil, "secret-progressing"))

	DescribeTable("keeps a rollout halted when the failed cluster recovers, and accepts the stored revision names in an undo", func(name string) {
		stored, failedCluster := getFixtureRollout(name), env.Clusters[1]
		Expect(failedCluster.MarkAvailable(ctx, name, "agent:2")).To(Succeed())
		Eventually(getBinding).WithArguments(name, failedCluster).Should(Satisfy(isBindingReady))
		Consistently(getImages).WithArguments(name).Should(HaveExactElements("agent:2", "agent:2", "agent:1"))
		Expect(getSet(name).Status.Rollout).To(HaveField("Phase", addonsv1.RolloutHalted))

		updateManagementObject(name, &addonsv1.ResourceSet{}, func(set *addonsv1.ResourceSet) {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, addonsv1.UndoAnnotation, stored.Target+":"+stored.LastGood)
		})
		for _, cluster := range env.Clusters[:2] {
			Eventually(cluster.MarkAvailable).WithArguments(ctx, name, "agent:1").Should(Succeed())
		}
		waitForRolloutCompletion(name, getUpgradedRollout(name).LastGood)
		Expect(getImages(name)).To(HaveEach("agent:1"))
	}, Entry(nil, "halted"), Entry(nil, "secret-halted"))

	DescribeTable("repairs a cluster to the last good revision", func(name string) {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
		cluster := env.Clusters[2]
		Expect(cluster.Client.Patch(ctx, deployment, client.RawPatch(types.JSONPatchType,
			[]byte(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "agent:drifted"}]`)))).To(Succeed())
		Eventually(cluster.GetImage).WithArguments(ctx, name).Should(Equal("agent:1"))
	}, Entry(nil, "rolled-back"), Entry(nil, "secret-rolled-back"), Entry(nil, "secret-undone"))

	It("stages an edit of a Secret source, and can undo it to a renamed revision", func() {
		const name = "secret-completed"
		lastGood := getUpgradedRollout(name).LastGood
		updateManagementObject(name, &corev1.Secret{}, func(source *corev1.Secret) {
			source.Data["manifests.yaml"] = bytes.ReplaceAll(source.Data["manifests.yaml"], []byte("agent:2"), []byte("agent:3"))
		})
		Eventually(getImages).WithArguments(name).Should(HaveExactElements("agent:3", "agent:2", "agent:2"))
		Eventually(getSet).WithArguments(name).ShouldNot(HaveField("Status.Revision", lastGood))

		updateManagementObject(name, &addonsv1.ResourceSet{}, func(set *addonsv1.ResourceSet) {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, addonsv1.UndoAnnotation, set.Status.Revision+":"+lastGood)
		})
		Eventually(env.Clusters[0].MarkAvailable).WithArguments(ctx, name, "agent:2").Should(Succeed())
		waitForRolloutCompletion(name, lastGood)
		for _, cluster := range env.Clusters[1:] {
			Expect(cluster.Link.Writes().WithPath("/deployments/" + name)).To(BeEmpty())
		}
	})
})

func getUpgradedRollout(setName string) *addonsv1.RolloutStatus {
	return decodeSets(afterUpgrade.management)[upgrade.Namespace+"/"+setName].Status.Rollout
}

func getFixtureRollout(setName string) *addonsv1.RolloutStatus {
	return decodeSets(managementFixture)[upgrade.Namespace+"/"+setName].Status.Rollout
}

// getImages returns the image of the Deployment name in each cluster, in rollout order.
func getImages(name string) []string {
	GinkgoHelper()
	images := make([]string, len(env.Clusters))
	for i, cluster := range env.Clusters {
		images[i] = must(cluster.GetImage(ctx, name))
	}
	return images
}

func waitForRolloutCompletion(setName, revision string) {
	GinkgoHelper()
	Eventually(getSet).WithArguments(setName).Should(HaveField("Status.Rollout",
		And(HaveField("Phase", addonsv1.RolloutComplete), HaveField("Target", revision), HaveField("LastGood", revision))))
}
