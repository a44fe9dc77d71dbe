package corpus_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("An invalid bundle", func() {
	It("reports each removed API version and its replacement, and has its valid objects applied", func() {
		const bundleDir = "kubeflow/pipelines-0.2.5"
		f := newFixture(1)
		c := f.clusters[0]
		pipelines := f.createSet("pipelines", bundleDir, setSpec{})
		replacementVersions := map[string]string{"apps/v1beta2": "apps/v1", "apiextensions.k8s.io/v1beta1": "apiextensions.k8s.io/v1"}
		var valid []*unstructured.Unstructured
		var failures []OmegaMatcher
		for _, object := range loadObjects(bundleDir) {
			hint := "it serves " + replacementVersions[object.GetAPIVersion()] + " instead"
			if object.GetKind() == "Application" {
				hint = "no CRD defines that kind"
			} else if replacementVersions[object.GetAPIVersion()] == "" {
				valid = append(valid, object)
				continue
			}
			failures = append(failures, MatchRegexp(`^%s/(\S+/)?%s: Kubernetes v1\.\d+\.\d+ does not serve %[1]s in %[3]s; %s$`,
				object.GetKind(), object.GetName(), object.GetAPIVersion(), hint))
		}
		Eventually(pipelines.listFailureMessages, "2m").Should(ConsistOf(failures))
		Expect(pipelines.getAppliedCondition()).To(And(HavePrefix("False ApplyFailed"), HaveSuffix("; and 13 more")))
		expectCreatedOnce(c, len(valid))
		c.expectObjectsMatch(valid)
		expectSteadyState([]*testSet{pipelines}, f)
	})

	Describe("with an unknown field", func() {
		const (
			invalidDir, correctedDir = "kubeflow/metacontroller-f2726c7", "kubeflow/metacontroller-fixed-1a878c4"
			field                    = "CompositeController/kubeflow-pipelines-profile-controller: .spec.parentResource.labelSelector"
		)

		It("reports the object and the field path, and is applied once the bundle is corrected", func() {
			f := newFixture(1)
			c := f.clusters[0]
			metacontroller := f.createSet("metacontroller", invalidDir, setSpec{})
			Eventually(metacontroller.listFailureMessages, "2m").Should(ConsistOf(field + ": field not declared in schema"))
			c.expectObjectsMatch(slices.DeleteFunc(loadObjects(invalidDir), func(o *unstructured.Unstructured) bool { return o.GetKind() == "CompositeController" }))

			c.link.ResetRequests()
			f.applySources("metacontroller", correctedDir)
			Eventually(metacontroller.getAppliedCondition).Should(HavePrefix("True Applied"))
			c.expectObjectsMatch(loadObjects(correctedDir))
			Expect(c.listObjectWrites().Filter(framework.Request.Succeeded).Paths()).To(ConsistOf(ContainSubstring("/compositecontrollers/")))
		})

		It("is applied without the field when unknownFields is Drop, and reports the dropped field", func() {
			f := newFixture(1)
			c := f.clusters[0]
			metacontroller := f.createSet("metacontroller", invalidDir, setSpec{UnknownFields: addonsv1.UnknownFieldsDrop})
			metacontroller.waitUntilApplied()
			Expect(metacontroller.getAppliedCondition()).To(HaveSuffix(field))
			Expect(metacontroller.getBinding(c).Status.DroppedFields).To(ConsistOf(field))
			c.expectObjectsMatch(loadObjects(correctedDir))
			expectSteadyState([]*testSet{metacontroller}, f)

			f.applySources("metacontroller", correctedDir)
			Eventually(metacontroller.getAppliedCondition).Should(Equal("True Applied: the set is applied to 1/1 clusters"))
			Expect(metacontroller.getBinding(c).Status.DroppedFields).To(BeEmpty())
		})
	})
})
