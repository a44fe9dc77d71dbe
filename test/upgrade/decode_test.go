package upgrade_test

import (
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

// decodeObjects converts the objects of kind in snapshot to T, keyed by "namespace/name". There must be at least one.
func decodeObjects[T any](snapshot upgrade.Snapshot, kind string) map[string]T {
	GinkgoHelper()
	objects := map[string]T{}
	for _, object := range snapshot {
		if object.GetKind() == kind {
			var typed T
			Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)).To(Succeed())
			objects[client.ObjectKeyFromObject(object).String()] = typed
		}
	}
	Expect(objects).NotTo(BeEmpty(), "objects of kind %s", kind)
	return objects
}

// decodeSets returns the sets of both kinds as ResourceSets, since they have the same status.
func decodeSets(snapshot upgrade.Snapshot) map[string]addonsv1.ResourceSet {
	GinkgoHelper()
	sets := decodeObjects[addonsv1.ResourceSet](snapshot, addonsv1.ResourceSetKind)
	maps.Copy(sets, decodeObjects[addonsv1.ResourceSet](snapshot, addonsv1.GlobalResourceSetKind))
	return sets
}

func decodeBindings(snapshot upgrade.Snapshot) map[string]addonsv1.ResourceSetBinding {
	GinkgoHelper()
	return decodeObjects[addonsv1.ResourceSetBinding](snapshot, "ResourceSetBinding")
}
