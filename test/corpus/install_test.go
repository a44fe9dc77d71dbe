package corpus_test

import (
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A valid bundle", func() {
	It("is applied to a new cluster with one write per object and reaches a steady state, for every add-on", func() {
		var fixtures []*fixture
		var sets []*testSet
		for _, bundleDir := range listAddonDirs() {
			By(bundleDir)
			f, objects := newFixture(1), loadObjects(bundleDir)
			set := f.createSet(filepath.Base(bundleDir), bundleDir, setSpec{})
			set.waitUntilApplied()
			f.clusters[0].expectObjectsMatch(objects)
			expectCreatedOnce(f.clusters[0], len(objects))
			Expect(set.getBinding(f.clusters[0]).Spec.Objects).To(HaveLen(len(objects)))
			fixtures, sets = append(fixtures, f), append(sets, set)
		}
		expectSteadyState(sets, fixtures...)
	})

	It("is applied with one write per object and reaches a steady state, for all of Kubeflow with ClusterRole aggregation running", func() {
		const bundleDir = "kubeflow/example-v1.10.2"
		f, objects := newFixture(1, framework.AllControllers()...), loadObjects(bundleDir)
		c := f.clusters[0]
		kubeflow := f.createSet("kubeflow", bundleDir, setSpec{})
		kubeflow.waitUntilApplied()
		expectCreatedOnce(c, len(objects))
		c.expectObjectsMatch(objects)
		Eventually(func() []rbacv1.PolicyRule {
			role := &rbacv1.ClusterRole{}
			Expect(c.server.Client.Get(ctx, client.ObjectKey{Name: "kubeflow-admin"}, role)).To(Succeed())
			return role.Rules
		}).ShouldNot(BeEmpty())
		expectSteadyState([]*testSet{kubeflow}, f)
	})

	DescribeTable("is applied to the eight selected clusters and not to an unselected one", func(strategy addonsv1.Strategy) {
		f := newFixture(8)
		unselectedLink := must(f.clusters[0].server.NewLink(0))
		Expect(management.AddCluster(ctx, framework.NewCluster(f.namespace, "other", nil), unselectedLink)).To(Succeed())
		names := []string{"calico", "cilium", "hcloud-csi"}
		var sets []*testSet
		for _, name := range names {
			sets = append(sets, f.createSet(name, "addons/"+name, setSpec{Strategy: strategy}))
		}
		for _, set := range sets {
			set.waitUntilApplied()
			Expect(set.getAppliedCondition()).To(HaveSuffix("applied to 8/8 clusters"))
		}
		objects := slices.Concat(loadObjects("addons/calico"), loadObjects("addons/cilium"), loadObjects("addons/hcloud-csi"))
		for _, c := range f.clusters {
			expectCreatedOnce(c, len(objects))
			for _, object := range objects {
				Expect(c.getLiveObject(object)).Error().NotTo(HaveOccurred())
			}
		}
		f.clusters[7].expectObjectsMatch(objects)
		expectSteadyState(sets, f)
		Expect(unselectedLink.Requests()).To(BeEmpty())
	}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

	It("does not run ingress-nginx's Jobs again after the TTL controller has deleted them", func() {
		f := newFixture(1, framework.TTLAfterFinished, framework.GarbageCollector)
		c := f.clusters[0]
		ingress := f.createSet("ingress-nginx", "addons/ingress-nginx", setSpec{})
		ingress.waitUntilApplied()
		listJobs := func() []batchv1.Job {
			var list batchv1.JobList
			Expect(c.server.Client.List(ctx, &list)).To(Succeed())
			return list.Items
		}
		Expect(listJobs()).To(HaveLen(2))
		for _, job := range listJobs() {
			now := metav1.NewTime(time.Now().Add(-time.Second))
			job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: now},
				{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: now},
			}}
			Expect(c.server.Client.Status().Update(ctx, &job)).To(Succeed())
		}
		Eventually(listJobs).Should(BeEmpty())
		expectSteadyState([]*testSet{ingress}, f)
		Expect(listJobs()).To(BeEmpty())
		Expect(ingress.getAppliedCondition()).To(HavePrefix("True Applied"))
	})
})
