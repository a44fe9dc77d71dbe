package differential_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// testSet is a Reconcile set with prune, and its one source.
type testSet struct {
	object      *addonsv1.ResourceSet
	updateCount int
}

func newTestSet(name string, adoption addonsv1.AdoptionPolicy) *testSet {
	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	set.Spec = addonsv1.ResourceSetSpec{AllClusters: true, Strategy: addonsv1.Reconcile, Prune: true, Adoption: adoption}
	set.Spec.Resources = []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: name}}
	return &testSet{object: set}
}

func (s *testSet) getFieldManager() string { return s.object.Reference().FieldManager() }

func newConfigMap(namespace, name string, data tree) *object {
	return &object{Object: tree{"apiVersion": "v1", "kind": "ConfigMap", "metadata": tree{"namespace": namespace, "name": name}, "data": data}}
}

func (s *testSet) buildRecord() *object {
	return newConfigMap(metav1.NamespaceSystem, s.getFieldManager(), nil)
}

// buildMarker returns an object that changes with every update, so that the revision does too.
func (s *testSet) buildMarker() *object {
	return newConfigMap(namespace, s.object.Name, tree{"update": fmt.Sprint(s.updateCount)})
}

func listContents(histories []*history, step int) (manifests []*object) {
	for _, h := range histories {
		if h.isActive() && h.contents[step] != nil {
			manifests = append(manifests, h.contents[step])
		}
	}
	return manifests
}

func encodeManifests(manifests []*object) string {
	var text strings.Builder
	for _, manifest := range manifests {
		text.WriteString(formatJSON(manifest.Object) + "\n")
	}
	return text.String()
}

// applyStep applies the histories' contents of step. It records a failure in each history that the set cannot apply, and
// continues without them. It returns an error if the set is not applied and its failures name no history.
func (s *testSet) applyStep(histories []*history, step int) error {
	for {
		condition := s.applyManifests(listContents(histories, step))
		if condition.Status == metav1.ConditionTrue {
			return nil
		}
		messages, attributed := s.readFailureMessages(), false
		for _, h := range filter(histories, (*history).isActive) {
			if i := slices.IndexFunc(messages, func(message string) bool { return strings.Contains(message, h.contents[0].GetName()) }); i >= 0 {
				h.recordFailure("not applied", fmt.Sprintf("in step %d: %s", step, messages[i]))
				attributed = true
			}
		}
		if !attributed {
			return fmt.Errorf("set %s in step %d: ResourcesApplied=%s %s: %s; failures: %q", s.object.Name, step, condition.Status, condition.Reason, condition.Message, messages)
		}
	}
}

// applyManifests returns ResourcesApplied once it is True, has been False for the settle timeout, or is overdue.
func (s *testSet) applyManifests(manifests []*object) metav1.Condition {
	s.updateCount++
	previousRevision := s.object.Status.Revision
	source := newConfigMap(namespace, s.object.Name, tree{"manifests.json": encodeManifests(append(manifests, s.buildMarker()))})
	Expect(management.Apply(ctx, source)).To(Succeed())
	if s.updateCount == 1 {
		Expect(management.Client.Create(ctx, s.object)).To(Succeed())
	}
	start := time.Now()
	for failingSince := start; ; time.Sleep(pollInterval) {
		latest := &addonsv1.ResourceSet{}
		Expect(management.Client.Get(ctx, client.ObjectKeyFromObject(s.object), latest)).To(Succeed())
		s.object = latest
		condition := metav1.Condition{Status: metav1.ConditionUnknown, Message: "the status does not describe the current content"}
		current := meta.FindStatusCondition(latest.Status.Conditions, addonsv1.ResourcesAppliedCondition)
		if current != nil && latest.Status.Revision != previousRevision && latest.Status.Clusters.Matched > 0 {
			condition = *current
		}
		if condition.Status != metav1.ConditionFalse {
			failingSince = time.Now()
		}
		if condition.Status == metav1.ConditionTrue || time.Since(failingSince) > *settleTimeout || time.Since(start) > 30*time.Second+*settleTimeout {
			return condition
		}
	}
}

func (s *testSet) readFailureMessages() (messages []string) {
	latest := &addonsv1.ResourceSet{}
	Expect(management.Client.Get(ctx, client.ObjectKeyFromObject(s.object), latest)).To(Succeed())
	for _, failure := range latest.Status.Failures {
		messages = append(messages, failure.Message)
	}
	return messages
}

// orphanObjects deletes the set and its source. The objects and the record stay in the workload cluster.
func (s *testSet) orphanObjects() {
	Expect(client.IgnoreNotFound(management.Client.Delete(ctx, s.object))).To(Succeed())
	Eventually(func() error {
		return management.Client.Get(ctx, client.ObjectKeyFromObject(s.object), &addonsv1.ResourceSet{})
	}).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	source := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.object.Name}}
	Expect(client.IgnoreNotFound(management.Client.Delete(ctx, source))).To(Succeed())
}
