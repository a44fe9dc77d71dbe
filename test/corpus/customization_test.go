package corpus_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

const calicoNodePatch = `
spec:
  template:
    spec:
      initContainers:
      - {name: upgrade-ipam, image: "${REGISTRY}/calico/cni:mirrored"}
      - {name: install-cni, image: "${REGISTRY}/calico/cni:mirrored"}
      - {name: ebpf-bootstrap, image: "${REGISTRY}/calico/node:mirrored"}
      containers:
      - name: calico-node
        image: ${REGISTRY}/calico/node:mirrored
        env:
        - name: CALICO_IPV4POOL_CIDR
          value: ${POD_CIDR}
`

var _ = Describe("An unmodified third-party manifest", Ordered, ContinueOnFailure, func() {
	var f *fixture
	BeforeAll(func() { f = newFixture(2) })

	newCIDRVariable := func(name string, index int) addonsv1.Variable {
		return addonsv1.Variable{Name: name, Expression: fmt.Sprintf("cluster.spec.clusterNetwork.pods.cidrBlocks[%d]", index)}
	}
	getDaemonSetPodSpec := func(c *testCluster, name string) corev1.PodSpec {
		GinkgoHelper()
		var daemonSet appsv1.DaemonSet
		Expect(c.server.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, &daemonSet)).To(Succeed())
		return daemonSet.Spec.Template.Spec
	}

	It("is customized with variables: kindnet gets each cluster's pod CIDRs", func() {
		f.createSet("kindnet", "addons/kindnet", setSpec{Content: addonsv1.Content{
			Variables: []addonsv1.Variable{newCIDRVariable("DOCKER_POD_CIDRS", 0), newCIDRVariable("DOCKER_POD_IPV6_CIDRS", 1)},
		}}).waitUntilApplied()
		for i, subnets := range []string{"10.0.0.0/16,fd00:1::/56", "10.1.0.0/16,fd00:2::/56"} {
			Expect(getDaemonSetPodSpec(f.clusters[i], "kindnet").Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "POD_SUBNET", Value: subnets}))
		}
	})

	It("is customized with patches: Calico gets each cluster's pod CIDR and a different registry", func() {
		calico := f.createSet("calico", "addons/calico", setSpec{Content: addonsv1.Content{
			Variables: []addonsv1.Variable{newCIDRVariable("POD_CIDR", 0), {Name: "REGISTRY", Value: new("mirror.example.com")}},
			Patches: []addonsv1.Patch{
				{Target: &addonsv1.PatchTarget{Kind: "DaemonSet", Name: "calico-node"}, Patch: calicoNodePatch},
				{
					Target: &addonsv1.PatchTarget{Kind: "Deployment", LabelSelector: "k8s-app=calico-kube-controllers"},
					Patch:  `[{op: replace, path: /spec/template/spec/containers/0/image, value: "${REGISTRY}/calico/kube-controllers:mirrored"}]`,
				},
			},
		}})
		calico.waitUntilApplied()
		for i, pool := range []string{"10.0.0.0/16", "10.1.0.0/16"} {
			c := f.clusters[i]
			node := getDaemonSetPodSpec(c, "calico-node")
			Expect(node.Containers[0].Env).To(ContainElements(
				corev1.EnvVar{Name: "CALICO_IPV4POOL_CIDR", Value: pool}, corev1.EnvVar{Name: "DATASTORE_TYPE", Value: "kubernetes"}))
			var controllers appsv1.Deployment
			Expect(c.server.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "calico-kube-controllers"}, &controllers)).To(Succeed())
			Expect(slices.Concat(node.InitContainers, node.Containers, controllers.Spec.Template.Spec.Containers)).To(
				And(HaveLen(5), HaveEach(HaveField("Image", HavePrefix("mirror.example.com/calico/")))))
		}
		expectSteadyState([]*testSet{calico}, f)
	})
})
