package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("A scale to 0 through the scale subresource", func() {
	var (
		f *fixture
		c *testCluster
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	buildWorkloads := func(image string, replicas int) (manifests []string) {
		for _, kind := range []string{"Deployment", "StatefulSet"} {
			manifests = append(manifests, buildWorkload("agent", workloadFields{kind: kind, image: image, spec: fmt.Sprint("replicas: ", replicas)}))
		}
		return manifests
	}
	scaleWorkloads := func(replicas int) {
		GinkgoHelper()
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas))
		for _, manifest := range buildWorkloads("", 1) {
			Expect(c.server.Client.SubResource("scale").Patch(ctx, c.parseManifest(manifest), patch, client.FieldOwner("keda"))).To(Succeed())
		}
	}
	buildAutoscaler := func(kind, name string) string {
		return buildManifest("autoscaling/v2", "HorizontalPodAutoscaler", strings.ToLower(kind),
			fmt.Sprintf("spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: %s, name: %s}}", kind, name))
	}
	createSet := func() *testSet {
		GinkgoHelper()
		return f.createSet("cni", setSpec{}, f.applySource("cni", buildWorkloads("app:1", 1)...)).waitUntilApplied()
	}
	expectZeroKept := func(set *testSet) {
		GinkgoHelper()
		scaleWorkloads(0)
		Consistently(c.pollDifferences(buildWorkloads("app:1", 0)...)).Should(BeEmpty())
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.link.OpenWatchCount).ShouldNot(BeZero())
		Consistently(c.pollDifferences(buildWorkloads("app:1", 0)...)).Should(BeEmpty())
		set.editSource("cni", buildWorkloads("app:2", 1)...)
		Consistently(c.pollDifferences(buildWorkloads("app:2", 0)...)).Should(BeEmpty())
	}

	It("is kept after an earlier autoscaler, also across a restart and an edit", func() {
		set := createSet()
		scaleWorkloads(3)
		f.waitUntilIdle()
		expectZeroKept(set)
	})

	It("is kept if a HorizontalPodAutoscaler targets the object, also across a restart and an edit", func() {
		set := createSet()
		c.applyManifests(buildAutoscaler("Deployment", "agent"), buildAutoscaler("StatefulSet", "agent"))
		expectZeroKept(set)
	})

	It("is kept on adoption if a HorizontalPodAutoscaler targets the object", func() {
		c.installManifests(helmInstaller, append(buildWorkloads("app:1", 1), buildAutoscaler("Deployment", "agent"), buildAutoscaler("StatefulSet", "agent"))...)
		scaleWorkloads(0)
		createSet()
		Expect(c.listDifferences(buildWorkloads("app:1", 0)...)).To(BeEmpty())
	})

	It("is repaired otherwise", func() {
		c.applyManifests(buildAutoscaler("Deployment", "other"), buildAutoscaler("ReplicaSet", "agent"))
		createSet()
		scaleWorkloads(0)
		Eventually(c.pollDifferences(buildWorkloads("app:1", 1)...)).Should(BeEmpty())
	})
})
