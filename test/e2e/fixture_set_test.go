package e2e_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
)

// testSet is a ResourceSet and the fixture that it belongs to.
type testSet struct {
	object  *addonsv1.ResourceSet
	fixture *fixture
}

// createSet creates a ResourceSet called f.uniqueName(name). Unless spec sets them, the selector is selectedLabels, the
// strategy is Reconcile, and the default namespace is that of the fixture.
func (f *fixture) createSet(name string, spec setSpec, sources ...addonsv1.Source) *testSet {
	GinkgoHelper()
	spec.Resources = sources
	if spec.ClusterSelector.Size() == 0 && !spec.AllClusters {
		spec.ClusterSelector.MatchLabels = selectedLabels
	}
	if spec.Strategy == "" {
		spec.Strategy = addonsv1.Reconcile
	}
	if spec.DefaultNamespace == "" {
		spec.DefaultNamespace = f.namespace
	}
	s := &testSet{object: &addonsv1.ResourceSet{ObjectMeta: f.newObjectMeta(f.uniqueName(name)), Spec: *spec.DeepCopy()}, fixture: f}
	Expect(management.Client.Create(ctx, s.object)).To(Succeed())
	return s
}

func (s *testSet) getLatest() *addonsv1.ResourceSet {
	GinkgoHelper()
	return getLatest(management.Server, s.object)
}

func (s *testSet) updateSpec(mutate func(*setSpec)) {
	GinkgoHelper()
	updateObject(management.Server, s.object, func(set *addonsv1.ResourceSet) { mutate(&set.Spec) })
}

// setAnnotation sets the annotation key on the set, or removes it if value is empty.
func (s *testSet) setAnnotation(key, value string) {
	GinkgoHelper()
	updateObject(management.Server, s.object, func(set *addonsv1.ResourceSet) { setAnnotation(set, key, value) })
}

func (s *testSet) delete() {
	GinkgoHelper()
	Expect(management.Client.Delete(ctx, s.object)).To(Succeed())
}

func (s *testSet) exists() bool {
	return !apierrors.IsNotFound(management.Client.Get(ctx, client.ObjectKeyFromObject(s.object), &addonsv1.ResourceSet{}))
}

// getCondition returns the set's formatted condition of conditionType, or "" if it is missing or stale.
func (s *testSet) getCondition(conditionType string) string {
	set := s.getLatest()
	return formatCondition(set.Status.Conditions, conditionType, set.Generation)
}

// pollCondition returns a function that calls getCondition.
func (s *testSet) pollCondition(conditionType string) func() string {
	return func() string { return s.getCondition(conditionType) }
}

func (s *testSet) getAppliedCondition() string {
	return s.getCondition(addonsv1.ResourcesAppliedCondition)
}
func (s *testSet) getReadyCondition() string { return s.getCondition(addonsv1.ReadyCondition) }

// waitUntilApplied waits until ResourcesApplied is True and the fixture's clusters receive no more requests. It resets
// their request logs.
func (s *testSet) waitUntilApplied() *testSet {
	GinkgoHelper()
	Eventually(s.getAppliedCondition).Should(haveCondition("True Applied"))
	s.fixture.waitUntilIdle()
	return s
}

// getBinding returns the set's binding to c, or nil if it does not exist.
func (s *testSet) getBinding(c *testCluster) *addonsv1.ResourceSetBinding {
	GinkgoHelper()
	binding := &addonsv1.ResourceSetBinding{ObjectMeta: s.fixture.newObjectMeta(s.object.Reference().BindingName(c.object.Name))}
	err := management.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding)
	if apierrors.IsNotFound(err) {
		return nil
	}
	Expect(err).NotTo(HaveOccurred())
	return binding
}

// getBindingCondition returns a formatted condition of the set's binding to c, or notFound if there is no binding.
func (s *testSet) getBindingCondition(c *testCluster, conditionType string) string {
	if binding := s.getBinding(c); binding != nil {
		return formatCondition(binding.Status.Conditions, conditionType, 0)
	}
	return notFound
}

// pollBindingCondition returns a function that calls getBindingCondition.
func (s *testSet) pollBindingCondition(c *testCluster, conditionType string) func() string {
	return func() string { return s.getBindingCondition(c, conditionType) }
}

func (s *testSet) pollBindingApplied(c *testCluster) func() string {
	return s.pollBindingCondition(c, addonsv1.ResourcesAppliedCondition)
}

// getInventory returns the names of the objects in the set's binding to c.
func (s *testSet) getInventory(c *testCluster) (names []string) {
	if binding := s.getBinding(c); binding != nil {
		for _, entry := range binding.Spec.Objects {
			names = append(names, entry.Name)
		}
	}
	return names
}

// pollInventory returns a function that calls getInventory.
func (s *testSet) pollInventory(c *testCluster) func() []string {
	return func() []string { return s.getInventory(c) }
}

// getFailureMessages returns the messages in status.failures.
func (s *testSet) getFailureMessages() (messages []string) {
	for _, failure := range s.getLatest().Status.Failures {
		messages = append(messages, failure.Message)
	}
	return messages
}

// readInventoryText waits for the set's inventory ConfigMap in c and returns all of its data, decompressed.
func (s *testSet) readInventoryText(c *testCluster) string {
	var inventory corev1.ConfigMap
	Eventually(func() error {
		return c.server.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: s.object.Reference().FieldManager()}, &inventory)
	}).Should(Succeed())
	text := fmt.Sprint(inventory.Data)
	for _, compressed := range inventory.BinaryData {
		text += string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(compressed))))))
	}
	return text
}

// pollGlobalApplied returns a function that gets the formatted ResourcesApplied condition of set.
func pollGlobalApplied(set *expv1.GlobalResourceSet) func() string {
	return func() string {
		latest := getLatest(management.Server, set)
		return formatCondition(latest.Status.Conditions, addonsv1.ResourcesAppliedCondition, latest.Generation)
	}
}
