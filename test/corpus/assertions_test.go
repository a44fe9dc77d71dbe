package corpus_test

import (
	"cmp"
	"net/http"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// loadObjects decodes the manifests in bundleDir without using the product's loader.
func loadObjects(bundleDir string) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, file := range must(framework.ListBundleFiles(filepath.Join(corpusDir, bundleDir))) {
		for _, object := range must(framework.DecodeFiles(file)) {
			if !object.IsList() {
				objects = append(objects, object)
				continue
			}
			for _, item := range must(object.ToList()).Items {
				objects = append(objects, &item)
			}
		}
	}
	Expect(objects).NotTo(BeEmpty())
	return objects
}

// getLiveObject gets the object that manifest describes from the cluster.
func (c *testCluster) getLiveObject(manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(manifest.GroupVersionKind())
	key := client.ObjectKey{Namespace: cmp.Or(manifest.GetNamespace(), metav1.NamespaceDefault), Name: manifest.GetName()}
	return object, c.server.Client.Get(ctx, key, object)
}

// expectObjectsMatch verifies that each object exists, and that a dry-run apply of its manifest does not change it.
func (c *testCluster) expectObjectsMatch(manifests []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, manifest := range manifests {
		// Retry, because a controller can modify the object between the two requests.
		Eventually(func(g Gomega) {
			live, err := c.getLiveObject(manifest)
			g.Expect(err).NotTo(HaveOccurred())
			applied := manifest.DeepCopy()
			applied.SetNamespace(live.GetNamespace())
			if _, aggregated := applied.Object["aggregationRule"]; aggregated {
				delete(applied.Object, "rules")
			}
			g.Expect(c.server.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied),
				client.FieldOwner("check"), client.ForceOwnership, client.DryRunAll)).To(Succeed())
			live.SetManagedFields(nil)
			applied.SetManagedFields(nil)
			g.Expect(live.Object).To(BeComparableTo(applied.Object))
		}, "20s").Should(Succeed(), "%s/%s", manifest.GetKind(), manifest.GetName())
	}
}

// expectSteadyState verifies that writes to the clusters of fixtures stop, and that restarting the manager causes no
// writes and does not change the ResourcesApplied condition of any of sets.
func expectSteadyState(sets []*testSet, fixtures ...*fixture) {
	GinkgoHelper()
	listWrites := func() (writes framework.Requests) {
		for _, f := range fixtures {
			writes = append(writes, f.listWrites()...)
		}
		return writes
	}
	listConditions := func() (conditions []string) {
		for _, s := range sets {
			conditions = append(conditions, s.getAppliedCondition())
		}
		return conditions
	}
	var clusters []*testCluster
	for _, f := range fixtures {
		clusters = append(clusters, f.clusters...)
	}
	Eventually(func() framework.Requests {
		for _, c := range clusters {
			c.link.ResetRequests()
		}
		time.Sleep(2 * time.Second)
		return listWrites()
	}, "1m").Should(BeEmpty())
	before := listConditions()
	expectUnchanged := func(g Gomega) {
		g.Expect(listWrites()).To(BeEmpty())
		g.Expect(listConditions()).To(Equal(before))
	}
	Consistently(expectUnchanged).Should(Succeed())

	watchCounts := make([]int, len(clusters))
	for i, c := range clusters {
		watchCounts[i] = c.link.OpenWatchCount()
	}
	manager.Kill()
	for _, c := range clusters {
		Eventually(c.link.OpenWatchCount).Should(BeZero())
	}
	Expect(manager.Restart(ctx)).To(Succeed())
	for i, c := range clusters {
		Eventually(c.link.OpenWatchCount, "2m").Should(BeNumerically(">=", watchCounts[i]), "expected the restarted manager to reopen all watches")
	}
	Consistently(expectUnchanged).Should(Succeed())
}

// expectCreatedOnce verifies that c received exactly objectCount writes, each of which created an object. It ignores
// status 429, and status 404, which a server can briefly return for a kind whose CRD was just established.
func expectCreatedOnce(c *testCluster, objectCount int) {
	GinkgoHelper()
	writes := c.listObjectWrites().Filter(func(r framework.Request) bool {
		return r.Status != http.StatusNotFound && r.Status != http.StatusTooManyRequests
	})
	Expect(writes.Filter(func(r framework.Request) bool { return r.Status != http.StatusCreated })).To(BeEmpty())
	Expect(writes).To(HaveLen(objectCount))
}
