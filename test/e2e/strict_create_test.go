package e2e_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// rejectCreateWithResourceVersion is a hook that refuses to create a Widget with a resourceVersion, as Calico's
// aggregated API server does for its kinds.
func (c *testCluster) rejectCreateWithResourceVersion(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	if r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/apis/"+c.fixture.apiGroup()+"/") {
		body, _ := io.ReadAll(r.Body) // A truncated request fails when it is forwarded.
		r.Body = io.NopCloser(bytes.NewReader(body))
		var object unstructured.Unstructured
		if yaml.Unmarshal(body, &object) == nil && object.GetResourceVersion() != "" &&
			apierrors.IsNotFound(c.server.Client.Get(ctx, client.ObjectKey{Namespace: c.fixture.namespace, Name: object.GetName()}, &object)) {
			framework.RespondWithError(w, http.StatusBadRequest, "metadata.resourceVersion: field must not be set for a Create request")
			return
		}
	}
	forward.ServeHTTP(w, r)
}

var _ = Describe("ApplyOnce of a kind that is not built in", func() {
	It("creates a missing object although the server rejects a resourceVersion, and does not change an existing one", func() {
		f := newFixture()
		c := f.createCluster("a", apiOnlyServer1)
		existing, missing := f.buildWidget("existing", "size: small"), f.buildWidget("missing", "size: big")
		c.installCRD(f.buildWidgetCRD("size", "color"), missing)
		c.installManifests(helmInstaller, existing)
		original := c.getObject(existing)
		c.link.SetHook(c.rejectCreateWithResourceVersion)

		set := f.createSet("cni", applyOnceSpec, f.applySource("cni", missing, f.buildWidget("existing", "size: big, color: red")))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.listDifferences(missing)).To(BeEmpty())
		Expect(c.getObject(existing)).To(Equal(original))
		Expect(set.getBinding(c).Spec.Objects).To(ConsistOf(
			And(HaveField("Name", "missing"), HaveField("Created", true)), And(HaveField("Name", "existing"), HaveField("Created", false))))
	})
})
