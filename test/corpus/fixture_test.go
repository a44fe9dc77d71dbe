package corpus_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

type setSpec = addonsv1.ResourceSetSpec

// fixture is a namespace in the management cluster, with Clusters that each have a new API server.
type fixture struct {
	namespace string
	clusters  []*testCluster
}

type testCluster struct {
	link   *framework.Link
	object *clusterv1.Cluster
	server *framework.Server
}

var clusterLabels = map[string]string{"addons": "on"}

// newFixture creates count clusters. Their admission webhooks are disabled, because no pods run. Cluster i has the pod
// CIDR 10.i.0.0/16.
func newFixture(count int, controllers ...framework.Controller) *fixture {
	GinkgoHelper()
	f := &fixture{namespace: must(management.AddNamespace(ctx, "fixture"))}
	for i, server := range must(testEnv.NewServers(ctx, count, framework.ServerOptions{NoWebhooks: true, Controllers: controllers})) {
		c := &testCluster{link: must(server.NewLink(0)), object: framework.NewCluster(f.namespace, fmt.Sprint("c", i), clusterLabels), server: server}
		c.object.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{fmt.Sprintf("10.%d.0.0/16", i), fmt.Sprintf("fd00:%d::/56", i+1)}
		Expect(management.AddCluster(ctx, c.object, c.link)).To(Succeed())
		f.clusters = append(f.clusters, c)
	}
	DeferCleanup(f.tearDown)
	return f
}

func (f *fixture) tearDown() {
	for _, kind := range []client.Object{&addonsv1.ResourceSet{}, &clusterv1.Cluster{}} {
		Expect(management.Client.DeleteAllOf(ctx, kind, client.InNamespace(f.namespace))).To(Succeed())
	}
	for _, c := range f.clusters {
		c.link.Disconnect()
		c.server.Stop()
	}
}

// applySources creates or updates the source ConfigMaps for name with the manifests in bundleDir, which is relative to corpusDir.
func (f *fixture) applySources(name, bundleDir string) []addonsv1.Source {
	GinkgoHelper()
	bundle := must(framework.LoadBundle(f.namespace, name, filepath.Join(corpusDir, bundleDir)))
	Expect(management.Apply(ctx, bundle.Objects()...)).To(Succeed())
	return bundle.Sources()
}

// createSet creates a set that applies bundleDir to the fixture's clusters. spec.Strategy defaults to Reconcile.
func (f *fixture) createSet(name, bundleDir string, spec setSpec) *testSet {
	GinkgoHelper()
	spec.Resources, spec.ClusterSelector.MatchLabels = f.applySources(name, bundleDir), clusterLabels
	if spec.Strategy == "" {
		spec.Strategy = addonsv1.Reconcile
	}
	object := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name}, Spec: spec}
	Expect(management.Client.Create(ctx, object)).To(Succeed())
	return &testSet{object}
}

func (f *fixture) listWrites() (writes framework.Requests) {
	for _, c := range f.clusters {
		writes = append(writes, c.link.Writes()...)
	}
	return writes
}

// listObjectWrites returns the writes to the cluster, excluding those to inventory ConfigMaps.
func (c *testCluster) listObjectWrites() framework.Requests {
	return c.link.Writes().WithoutPath("/namespaces/kube-system/configmaps/resourceset.").Filter(func(r framework.Request) bool {
		isDigestKeyCreation := r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/namespaces/kube-system/secrets")
		return !isDigestKeyCreation
	})
}

// testSet is a ResourceSet that a spec created.
type testSet struct{ object *addonsv1.ResourceSet }

func (s *testSet) getLatest() *addonsv1.ResourceSet {
	GinkgoHelper()
	latest := &addonsv1.ResourceSet{}
	Expect(management.Client.Get(ctx, client.ObjectKeyFromObject(s.object), latest)).To(Succeed())
	return latest
}

// getAppliedCondition returns the ResourcesApplied condition as "Status Reason: message". It returns "" if the condition
// is missing or was observed for an earlier generation.
func (s *testSet) getAppliedCondition() string {
	latest := s.getLatest()
	condition := meta.FindStatusCondition(latest.Status.Conditions, addonsv1.ResourcesAppliedCondition)
	if condition == nil || condition.ObservedGeneration < latest.Generation {
		return ""
	}
	return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message)
}

// waitUntilApplied waits until the set is applied. It fails immediately if the condition becomes False.
func (s *testSet) waitUntilApplied() {
	GinkgoHelper()
	Eventually(func() string {
		applied := s.getAppliedCondition()
		if strings.HasPrefix(applied, "False") {
			StopTrying(s.object.Name + ": " + applied).Now()
		}
		return applied
	}).Should(HavePrefix("True Applied"), s.object.Name)
}

func (s *testSet) getBinding(c *testCluster) *addonsv1.ResourceSetBinding {
	GinkgoHelper()
	binding := &addonsv1.ResourceSetBinding{}
	key := client.ObjectKey{Namespace: s.object.Namespace, Name: s.object.Reference().BindingName(c.object.Name)}
	Expect(management.Client.Get(ctx, key, binding)).To(Succeed())
	return binding
}

func (s *testSet) listFailureMessages() (messages []string) {
	for _, failure := range s.getLatest().Status.Failures {
		messages = append(messages, failure.Message)
	}
	return messages
}
