package cli_test

import (
	"encoding/json"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func newObjectKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: name}
}

func newObjectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// addCluster adds a Cluster with the label that the specs' sets select.
func addCluster(name string) *framework.Link {
	GinkgoHelper()
	link := must(workload.NewLink(0))
	cluster := framework.NewCluster(namespace, name, map[string]string{"addon": "yes"})
	Expect(management.AddCluster(ctx, cluster, link)).To(Succeed())
	Expect(management.MarkProvisioned(ctx, cluster)).To(Succeed())
	return link
}

// createSetAndWait creates or updates the spec's set from manifests, and waits until the controller has reconciled it.
func createSetAndWait(manifests string, flags ...string) {
	GinkgoHelper()
	Expect(runWithStdin(manifests, append([]string{"create", namespace, "-f", "-", "-l", "addon=yes"}, flags...)...)).To(exitWith(0))
	Expect(runCLI("status", namespace, "--wait", "--timeout=45s")).To(Or(exitWith(0), exitWith(1, "no Cluster is selected|an edit is not applied")))
}

func getSet() *addonsv1.ResourceSet {
	GinkgoHelper()
	set := &addonsv1.ResourceSet{}
	Expect(management.Client.Get(ctx, newObjectKey(namespace), set)).To(Succeed())
	return set
}

// createSource creates a source ConfigMap without the create command.
func createSource(name, manifests string) {
	GinkgoHelper()
	Expect(management.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: newObjectMeta(name), Data: map[string]string{"all.yaml": manifests}})).To(Succeed())
}

// setResources replaces spec.resources of the spec's set.
func setResources(entries ...addonsv1.Source) {
	GinkgoHelper()
	mergePatch(management.Server, getSet(), fmt.Sprintf(`{"spec": {"resources": %s}}`, must(json.Marshal(entries))))
}

func mergePatch(server *framework.Server, object client.Object, text string) {
	GinkgoHelper()
	Expect(server.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(text)))).To(Succeed())
}

// getWorkloadValue returns data.key of the named ConfigMap in the workload cluster, or the text of the read error.
func getWorkloadValue(name string) string {
	var object corev1.ConfigMap
	if err := workload.Client.Get(ctx, newObjectKey(name), &object); err != nil {
		return err.Error()
	}
	return object.Data["key"]
}

func listManagementConfigMaps() []corev1.ConfigMap {
	var list corev1.ConfigMapList
	Expect(management.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}
