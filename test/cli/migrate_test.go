package cli_test

import (
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func applySource(manifests string) {
	GinkgoHelper()
	Expect(management.Apply(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("source"), Data: map[string]string{"all.yaml": manifests}})).To(Succeed())
}

func getClusterResourceSet() (*upstreamv1.ClusterResourceSet, error) {
	old := &upstreamv1.ClusterResourceSet{}
	return old, management.Client.Get(ctx, newObjectKey(namespace), old)
}

// applyWithUpstream applies manifests to a new cluster with a ClusterResourceSet and Cluster API's controller.
func applyWithUpstream(strategy, manifests string) *framework.Link {
	GinkgoHelper()
	link := addCluster("one")
	applySource(manifests)
	Expect(management.Client.Create(ctx, &upstreamv1.ClusterResourceSet{ObjectMeta: newObjectMeta(namespace), Spec: upstreamv1.ClusterResourceSetSpec{
		ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"addon": "yes"}},
		Resources:       []upstreamv1.ResourceRef{{Kind: "ConfigMap", Name: "source"}}, Strategy: strategy,
	}})).To(Succeed())
	Eventually(func() bool {
		return meta.IsStatusConditionTrue(must(getClusterResourceSet()).Status.Conditions, "ResourcesApplied")
	}).Should(BeTrue())
	Expect(listManagementConfigMaps()).To(ConsistOf(HaveField("OwnerReferences", HaveLen(1))))
	return link
}

func expectMigrated(link *framework.Link) {
	GinkgoHelper()
	Expect(management.Client.Get(ctx, newObjectKey(namespace), &upstreamv1.ClusterResourceSet{})).To(Satisfy(apierrors.IsNotFound))
	Eventually(func() int32 { return getSet().Status.Clusters.Applied + getSet().Status.Clusters.Failed }).Should(BeEquivalentTo(1))
	Consistently(listObjectWrites).WithArguments(link).Should(BeEmpty())
	Expect(listManagementConfigMaps()).To(ConsistOf(HaveField("OwnerReferences", BeEmpty())))
}

var _ = Describe("migrate", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() {
		// The binary's name is its field manager.
		upstream := must(tools.BuildProgram(ctx, "./test/cli/upstream", "upstream/manager"))
		DeferCleanup(must(testEnv.StartProcess(upstream, []string{"KUBECONFIG=" + management.KubeconfigFile})).Kill)
	})

	It("migrates a Reconcile set without writing to its objects, and later removes a field that the manifest drops", func() {
		const probe = ", livenessProbe: {httpGet: {port: 80}}, env: [{name: A, value: a}]"
		link := applyWithUpstream("Reconcile", configMapYAML("a", "1")+secretYAML("s", "1")+deploymentYAML(probe))
		By("adding a label as another controller whose field manager is also called manager")
		web := &appsv1.Deployment{}
		Expect(workload.Client.Get(ctx, newObjectKey("web"), web)).To(Succeed())
		web.Labels = map[string]string{"external": "yes"}
		Expect(workload.Client.Update(ctx, web, client.FieldOwner("manager"))).To(Succeed())
		link.ResetRequests()

		Expect(runCLI("migrate", "--all", "--dry-run")).To(exitWith(0, `cluster one has applied \[ConfigMap/source\]; objects to record: 3`))
		Expect(must(getClusterResourceSet()).Annotations).To(BeEmpty())
		Expect(runCLI("migrate", "--all")).To(exitWith(0, "migrated"))
		expectMigrated(link)
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(0))
		Expect(runCLI("migrate", namespace)).To(exitWith(0, "migrated already"))

		applySource(configMapYAML("a", "1") + secretYAML("s", "1") + deploymentYAML(""))
		Expect(runCLI("status", namespace, "--wait", "--timeout=30s")).To(exitWith(0))
		Expect(listObjectWrites(link).WithoutPath("/deployments/web")).To(BeEmpty())
		web = &appsv1.Deployment{}
		Expect(workload.Client.Get(ctx, newObjectKey("web"), web)).To(Succeed())
		Expect(web.Spec.Template.Spec.Containers).To(ConsistOf(And(HaveField("LivenessProbe", BeNil()), HaveField("Env", BeEmpty()))))
		Expect(web.Labels).To(HaveKey("external"))

		By("reporting drift, and not repairing it")
		mergePatch(workload, &corev1.ConfigMap{ObjectMeta: newObjectMeta("a")}, `{"data": {"key": "edited"}}`)
		Eventually(runCLI).WithArguments("status").Should(exitWith(0, "Failed .*/a: the object was changed"))
		Expect(getWorkloadValue("a")).To(Equal("edited"))
	})

	It("does not reapply an ApplyOnce source, regardless of which write fails", func() {
		link := applyWithUpstream("ApplyOnce", configMapYAML("a", "1")+configMapYAML("deleted", "1"))
		Expect(workload.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("deleted")})).To(Succeed())
		applySource(configMapYAML("a", "2") + configMapYAML("deleted", "1") + configMapYAML("added", "1"))
		link.ResetRequests()

		var remainingWrites atomic.Int32
		_, kubeconfig := newManagementProxy(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if isMutatingRequest(r) && remainingWrites.Add(-1) < 0 {
				framework.RespondWithError(w, http.StatusForbidden, "injected error")
				return
			}
			forward.ServeHTTP(w, r)
		})
		for _, writes := range []int32{0, 1, 1, 2, 3, 1} {
			remainingWrites.Store(writes)
			Expect(runCommand(newCommand(kubeconfig, "", "migrate", namespace))).To(exitWith(1, "injected error"))
		}
		Expect(must(getClusterResourceSet()).DeletionTimestamp).NotTo(BeNil())
		Expect(runCLI("migrate", "--all")).To(exitWith(0))
		expectMigrated(link)

		Expect(runCLI("reapply", namespace)).To(exitWith(0))
		Eventually(getWorkloadValue).WithArguments("a").Should(Equal("2"))
	})

	It("does not recreate a deleted object that the ClusterResourceSet would not have recreated", func() {
		link := applyWithUpstream("Reconcile", configMapYAML("deleted", "1"))
		Expect(workload.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("deleted")})).To(Succeed())
		link.ResetRequests()
		Expect(runCLI("migrate", namespace)).To(exitWith(0))
		expectMigrated(link)
	})

	It("preserves a user's pause, and applies the pending update when the set is unpaused", func() {
		link := applyWithUpstream("Reconcile", strings.Replace(configMapYAML("a", "1"), "data: {", "data: {old: x, ", 1))
		mergePatch(management.Server, must(getClusterResourceSet()), `{"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}`)
		Eventually(func() bool {
			return meta.IsStatusConditionTrue(must(getClusterResourceSet()).Status.Conditions, "Paused")
		}).Should(BeTrue())
		applySource(configMapYAML("a", "2"))
		link.ResetRequests()
		Expect(runCLI("migrate", namespace)).To(exitWith(0))
		Consistently(link.Writes).Should(BeEmpty())

		mergePatch(management.Server, getSet(), `{"metadata": {"annotations": {"cluster.x-k8s.io/paused": null}}}`)
		Eventually(getWorkloadValue).WithArguments("a").Should(Equal("2"))
		updated := &corev1.ConfigMap{}
		Expect(workload.Client.Get(ctx, newObjectKey("a"), updated)).To(Succeed())
		Expect(updated.Data).NotTo(HaveKey("old"))
	})

	It("takes precedence over a stale inventory in the workload cluster", func() {
		for _, version := range []string{"1", "2"} {
			Expect(runOnWorkload(configMapYAML("earlier", version), "apply", namespace, "-f", "-")).To(exitWith(0))
		}
		link := applyWithUpstream("ApplyOnce", configMapYAML("deleted", "1"))
		Expect(workload.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta("deleted")})).To(Succeed())
		link.ResetRequests()
		Expect(runCLI("migrate", namespace)).To(exitWith(0))
		expectMigrated(link)
	})

	It("changes nothing if any of its writes would be rejected", func() {
		applyWithUpstream("ApplyOnce", configMapYAML("a", "1"))
		for _, rejected := range [][2]string{
			{http.MethodPost, "/resourcesets"}, {http.MethodPatch, "/clusterresourcesets/"}, {http.MethodPost, "/resourcesetbindings"},
			{http.MethodPatch, "/configmaps/"}, {http.MethodDelete, "/clusterresourcesets/"},
		} {
			var changed atomic.Bool
			_, kubeconfig := newManagementProxy(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if isMutatingRequest(r) {
					changed.Store(true)
				}
				if r.Method == rejected[0] && strings.Contains(r.URL.Path, rejected[1]) {
					framework.RespondWithError(w, http.StatusForbidden, "not allowed")
					return
				}
				forward.ServeHTTP(w, r)
			})
			Expect(runCommand(newCommand(kubeconfig, "", "migrate", namespace, "--dry-run"))).To(exitWith(1, "not allowed"))
			Expect(runCommand(newCommand(kubeconfig, "", "migrate", namespace))).To(exitWith(1, "not allowed"))
			Expect(changed.Load()).To(BeFalse())
		}
		Expect(must(getClusterResourceSet())).To(And(HaveField("Annotations", BeEmpty()), HaveField("DeletionTimestamp", BeNil())))
	})

	It("retains the ClusterResourceSet, and does not start on the next one, while the controller is not running", func() {
		link := applyWithUpstream("ApplyOnce", configMapYAML("a", "1"))
		next := &upstreamv1.ClusterResourceSet{ObjectMeta: newObjectMeta(namespace + "-next"), Spec: must(getClusterResourceSet()).Spec}
		next.Spec.ClusterSelector.MatchLabels = map[string]string{"addon": "other"}
		Expect(management.Client.Create(ctx, next)).To(Succeed())
		manager.Kill()
		link.ResetRequests()
		Expect(runCLI("migrate", "--all", "--timeout=5s")).To(exitWith(1, "the ClusterResourceSet stays paused: the ResourceSet controller is not running", "2 ClusterResourceSets could not be migrated"))
		Expect(must(getClusterResourceSet()).DeletionTimestamp).To(BeNil())
		Expect(management.Client.Get(ctx, newObjectKey(next.Name), &addonsv1.ResourceSet{})).To(Satisfy(apierrors.IsNotFound))

		Expect(manager.Restart(ctx)).To(Succeed())
		Expect(runCLI("migrate", "--all")).To(exitWith(0))
		expectMigrated(link)
	})

	It("returns an error for a name that it cannot find", func() {
		Expect(runCLI("migrate", "typo")).To(exitWith(2, namespace+"/typo: .*not found"))
		Expect(runCLI("migrate", "clusterresourceset/a")).To(exitWith(2))
		Expect(runOnWorkload("", "migrate", namespace)).To(exitWith(2, "not a management cluster"))
	})

	It("changes nothing if a cluster is unreachable", func() {
		applyWithUpstream("ApplyOnce", configMapYAML("a", "1")).Disconnect()
		Expect(runCLI("migrate", namespace)).To(exitWith(1, "cluster one: the API server is unreachable"))
		Expect(must(getClusterResourceSet()).Annotations).To(BeEmpty())
		Expect(listManagementConfigMaps()).To(ConsistOf(HaveField("OwnerReferences", HaveLen(1))))
	})
})
