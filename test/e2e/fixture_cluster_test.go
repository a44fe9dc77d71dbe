package e2e_test

import (
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// testCluster is a Cluster, the proxy link that its kubeconfig points at, and the API server behind the link.
type testCluster struct {
	link    *framework.Link
	object  *clusterv1.Cluster
	server  *framework.Server
	fixture *fixture
}

// createCluster creates a Cluster with selectedLabels on server. The options can modify the Cluster or its link before
// the Cluster is created.
func (f *fixture) createCluster(name string, server *framework.Server, options ...func(*testCluster)) *testCluster {
	GinkgoHelper()
	c := &testCluster{link: must(server.NewLink(0)), object: framework.NewCluster(f.namespace, name, maps.Clone(selectedLabels)), server: server, fixture: f}
	c.createNamespace()
	for _, option := range options {
		option(c)
	}
	Expect(management.AddCluster(ctx, c.object, c.link)).To(Succeed())
	f.clusters = append(f.clusters, c)
	return c
}

func (c *testCluster) createNamespace() {
	GinkgoHelper()
	c.applyManifests(buildNamespace(c.fixture.namespace))
}

func (c *testCluster) updateCluster(mutate func(*clusterv1.Cluster)) {
	GinkgoHelper()
	updateObject(management.Server, c.object, mutate)
}

func (c *testCluster) setLabels(labels map[string]string) {
	GinkgoHelper()
	c.updateCluster(func(cluster *clusterv1.Cluster) { cluster.Labels = labels })
}

func (c *testCluster) setPaused(paused bool) {
	GinkgoHelper()
	c.updateCluster(func(cluster *clusterv1.Cluster) { cluster.Spec.Paused = &paused })
}

// parseManifest decodes manifest. The namespace defaults to that of the fixture.
func (c *testCluster) parseManifest(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	object := must(framework.DecodeManifests([]byte(manifest)))[0]
	if object.GetNamespace() == "" {
		object.SetNamespace(c.fixture.namespace)
	}
	return object
}

// applyManifests applies manifests directly to the workload cluster, bypassing the manager.
func (c *testCluster) applyManifests(manifests ...string) {
	GinkgoHelper()
	for _, manifest := range manifests {
		Expect(c.server.Apply(ctx, c.parseManifest(manifest))).To(Succeed())
	}
}

func (c *testCluster) deleteObject(manifest string) {
	GinkgoHelper()
	Expect(c.server.Client.Delete(ctx, c.parseManifest(manifest))).To(Succeed())
}

// getObject returns the live object that manifest identifies, or nil if it does not exist.
func (c *testCluster) getObject(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	object := c.parseManifest(manifest)
	err := c.server.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	Expect(err).NotTo(HaveOccurred())
	return object
}

// hasObject reports whether the object that manifest identifies exists.
func (c *testCluster) hasObject(manifest string) bool { return c.getObject(manifest) != nil }

// pollHasObject returns a function that calls hasObject.
func (c *testCluster) pollHasObject(manifest string) func() bool {
	return func() bool { return c.hasObject(manifest) }
}

// notFound is what a string getter returns for an object that does not exist.
const notFound = "<not found>"

// getValue returns data.value of the ConfigMap called name, or notFound.
func (c *testCluster) getValue(name string) string {
	object := c.getObject(buildConfigMap(name, ""))
	if object == nil {
		return notFound
	}
	value, _, _ := unstructured.NestedString(object.Object, "data", "value")
	return value
}

// pollValue returns a function that calls getValue.
func (c *testCluster) pollValue(name string) func() string {
	return func() string { return c.getValue(name) }
}

// setValue sets data.value of the ConfigMap called name, as fieldManager.
func (c *testCluster) setValue(name, value, fieldManager string) {
	GinkgoHelper()
	updateObject(c.server, &corev1.ConfigMap{ObjectMeta: c.fixture.newObjectMeta(name)},
		func(configMap *corev1.ConfigMap) { configMap.Data = map[string]string{"value": value} }, client.FieldOwner(fieldManager))
}

func (c *testCluster) getDeployment(name string) *appsv1.Deployment {
	GinkgoHelper()
	return getLatest(c.server, &appsv1.Deployment{ObjectMeta: c.fixture.newObjectMeta(name)})
}

// getObjectWrites returns the logged write requests, except those to the inventory ConfigMap and the digest key.
func (c *testCluster) getObjectWrites() framework.Requests {
	return c.link.Writes().WithoutPath("/namespaces/kube-system/configmaps/").WithoutPath("/namespaces/kube-system/secrets")
}

// getSpec returns the spec of the object that manifest identifies, or nil if the object does not exist.
func (c *testCluster) getSpec(manifest string) (fields map[string]string) {
	if object := c.getObject(manifest); object != nil {
		fields, _, _ = unstructured.NestedStringMap(object.Object, "spec")
	}
	return fields
}

// pollSpec returns a function that calls getSpec.
func (c *testCluster) pollSpec(manifest string) func() map[string]string {
	return func() map[string]string { return c.getSpec(manifest) }
}

// simulateUpgrade makes the API server report version and updates the Cluster, as an upgrade does.
func (c *testCluster) simulateUpgrade(version string) {
	GinkgoHelper()
	c.link.SetVersion(version)
	c.updateCluster(func(cluster *clusterv1.Cluster) { setAnnotation(cluster, "example.com/upgraded", version) })
}

func (c *testCluster) setPodCIDRs(cidrs ...string) {
	GinkgoHelper()
	c.updateCluster(func(cluster *clusterv1.Cluster) {
		// ServiceDomain keeps the spec non-empty, because the Cluster CRD rejects an empty spec.
		cluster.Spec.ClusterNetwork = clusterv1.ClusterNetwork{Pods: clusterv1.NetworkRanges{CIDRBlocks: cidrs}, ServiceDomain: "cluster.local"}
	})
}

// deploymentState is a status that the Deployment controller could report.
type deploymentState int

const (
	deploymentAvailable deploymentState = iota
	deploymentProgressing
	deploymentFailed
)

// setDeploymentStatus waits for the Deployment called name and sets its status to state. It substitutes for the
// Deployment controller on a server that has none.
func (c *testCluster) setDeploymentStatus(name string, state deploymentState) {
	GinkgoHelper()
	Eventually(c.pollHasObject(buildDeployment(name, "any"))).Should(BeTrue())
	updateStatus(c.server, &appsv1.Deployment{ObjectMeta: c.fixture.newObjectMeta(name)}, func(d *appsv1.Deployment) {
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1}
		switch state {
		case deploymentAvailable:
			d.Status.ReadyReplicas, d.Status.AvailableReplicas = 1, 1
			d.Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
			}
		case deploymentFailed:
			d.Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"},
			}
		case deploymentProgressing:
		}
	})
}
