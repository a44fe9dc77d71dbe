package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// fixture isolates one spec on the shared API servers.
type fixture struct {
	// namespace exists in the management cluster and on the server of each cluster. It is the default namespace of the
	// sets.
	namespace string
	clusters  []*testCluster
}

// selectedLabels are the default labels of a test cluster and the default selector of a test set.
var selectedLabels = map[string]string{"addons": "on"}

// newFixture creates a namespace for the current spec and registers its cleanup.
func newFixture() *fixture {
	GinkgoHelper()
	f := &fixture{namespace: must(management.AddNamespace(ctx, "t"))}
	DeferCleanup(f.cleanUp)
	return f
}

func (f *fixture) cleanUp() {
	managementLink.SetHook(nil)
	if CurrentSpecReport().Failed() {
		dump, _ := management.RunKubectl(ctx, "get", "-n", f.namespace, "-o", "yaml", "resourcesets,resourcesetbindings")
		GinkgoWriter.Println(dump)
	}
	for _, c := range f.clusters {
		c.link.Disconnect()
	}
	for _, objectType := range []client.Object{&clusterv1.Cluster{}, &addonsv1.ResourceSet{}} {
		Expect(management.Client.DeleteAllOf(ctx, objectType, client.InNamespace(f.namespace))).To(Succeed())
	}
}

// uniqueName returns name with a suffix that no other spec uses.
func (f *fixture) uniqueName(name string) string { return name + "-" + f.namespace }

func (f *fixture) newObjectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// pollWarningEvents returns a function that lists the Warning Events for objects of kind, as "Reason: message".
func (f *fixture) pollWarningEvents(kind string) func() []string {
	return func() (warnings []string) {
		var events corev1.EventList
		Expect(management.Client.List(ctx, &events, client.InNamespace(f.namespace))).To(Succeed())
		for _, event := range events.Items {
			if event.Type == corev1.EventTypeWarning && event.InvolvedObject.Kind == kind {
				warnings = append(warnings, event.Reason+": "+event.Message)
			}
		}
		return warnings
	}
}

func (f *fixture) listLinks() []*framework.Link {
	links := make([]*framework.Link, len(f.clusters))
	for i, c := range f.clusters {
		links[i] = c.link
	}
	return links
}

func (f *fixture) waitUntilIdle() {
	GinkgoHelper()
	waitUntilIdle(f.listLinks()...)
}

// waitUntilIdle waits until none of the links has had a request for 400ms. It resets their request logs.
func waitUntilIdle(links ...*framework.Link) {
	GinkgoHelper()
	Eventually(func() (requests framework.Requests) {
		for _, link := range links {
			link.ResetRequests()
		}
		time.Sleep(400 * time.Millisecond)
		for _, link := range links {
			requests = append(requests, link.Requests()...)
		}
		return requests
	}).Should(BeEmpty())
}
