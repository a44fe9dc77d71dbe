package provider_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// backUpResource returns the objects of resource in the form that Velero restores: without UID, owner references or status.
func (f *fixture) backUpResource(resource string) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	Expect(list.UnmarshalJSON([]byte(must(f.management.RunKubectl(ctx, "get", resource, "-n", f.name, "-o", "json"))))).To(Succeed())
	Expect(list.Items).NotTo(BeEmpty())
	for _, item := range list.Items {
		delete(item.Object, "status")
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "ownerReferences"} {
			unstructured.RemoveNestedField(item.Object, "metadata", field)
		}
	}
	return list.Items
}

var _ = DescribeTable("A restore from a backup does not reapply or prune any object", func(resourceOrder string) {
	f := newFixture(source, workload).populateSets()
	var backup [][]unstructured.Unstructured
	for resource := range strings.FieldsSeq(resourceOrder) {
		backup = append(backup, f.backUpResource(resource))
	}
	f.setPaused(source, true) // Pausing simulates the loss of the source management cluster.
	f.management = target
	// The manager is allowed to update its inventory ConfigMap in kube-system.
	listObjectWrites := func() framework.Requests { return f.link.Writes().WithoutPath("/kube-system/configmaps") }

	Expect(target.Apply(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}})).To(Succeed())
	for _, objects := range backup {
		for i := range objects {
			Expect(client.IgnoreAlreadyExists(target.Client.Create(ctx, &objects[i]))).To(Succeed())
		}
		Consistently(listObjectWrites, 300*time.Millisecond).Should(BeEmpty())
	}
	f.expectApplied()
	Consistently(listObjectWrites).Should(BeEmpty())
	Expect(f.link.Requests().Deletes()).To(BeEmpty())
	Eventually(f.listBindings).Should(And(HaveLen(2), HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "Cluster"))))))
	f.expectSetsReconciled()
},
	Entry("in Velero's order", "secrets configmaps resourcesetbindings resourcesets clusters"),
	Entry("with the sets last", "clusters secrets resourcesetbindings configmaps resourcesets"),
	Entry("with the sources last", "resourcesetbindings resourcesets clusters secrets configmaps"),
	Entry("with the bindings last", "configmaps secrets clusters resourcesets resourcesetbindings"),
)
