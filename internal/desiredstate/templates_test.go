package desiredstate

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
)

func TestTemplateCacheRecompilesOnlyChangedHealthChecks(t *testing.T) {
	g, cache, set := NewWithT(t), &TemplateCache{}, &addonsv1.ResourceSet{}
	getCheck := func() *live.HealthCheck { return cache.getTemplate(set).healthChecks[schema.GroupKind{Kind: "Pod"}] }
	set.Spec.HealthChecks = []addonsv1.HealthCheck{{APIVersion: "v1", Kind: "Pod", Current: "true"}}
	first := getCheck()
	g.Expect(first).NotTo(BeNil())

	set = set.DeepCopy()
	set.Spec.Resources = []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: "added"}}
	g.Expect(getCheck()).To(BeIdenticalTo(first))

	set.Spec.HealthChecks[0].Current = "false"
	g.Expect(getCheck().Evaluate(nil).Status).To(Equal(live.Progressing))
}
