package provider_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = It("With the core manager running, a ResourceSet shares a Cluster with a ClusterResourceSet and does not block its deletion", func() {
	f := newFixture(kubectlManagement, workload)
	startManager("--namespace=" + f.name)
	core := must(kubectlManagement.StartCoreManager(ctx, "--namespace="+f.name))
	DeferCleanup(func() {
		core.Kill()
		GinkgoWriter.Println(core.ReadLog())
	})
	upstreamSet := &upstreamv1.ClusterResourceSet{ObjectMeta: f.newObjectMeta("upstream"), Spec: upstreamv1.ClusterResourceSetSpec{
		ClusterSelector: metav1.LabelSelector{MatchLabels: f.labels},
		Strategy:        string(upstreamv1.ClusterResourceSetStrategyApplyOnce), // The defaulting webhook is not registered.
		Resources:       []upstreamv1.ResourceRef{{Kind: "ConfigMap", Name: f.applySource("upstream", f.buildManifests("first", "upstream")).Name}},
	}}
	Expect(kubectlManagement.Client.Create(ctx, upstreamSet)).To(Succeed())
	f.createConfigMapSet("resourceset")
	Eventually(f.getValue).WithArguments("upstream").Should(Equal("first"))
	Eventually(f.getSetStatus).WithArguments("resourceset").Should(beApplied(1))
	waitUntilIdle(f.link)

	cluster := &clusterv1.Cluster{ObjectMeta: f.newObjectMeta("one")}
	getCluster := func() error { return kubectlManagement.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster) }
	Eventually(func() ([]string, error) { err := getCluster(); return cluster.Finalizers, err }).Should(ConsistOf(clusterv1.ClusterFinalizer))
	Expect(kubectlManagement.Client.Delete(ctx, cluster)).To(Succeed())
	Eventually(getCluster).Should(beNotFound())
	Eventually(f.listBindings).Should(BeEmpty())
	Eventually(f.getSetStatus).WithArguments("resourceset").Should(beApplied(0))
	Expect(f.link.Writes()).To(BeEmpty())
})
