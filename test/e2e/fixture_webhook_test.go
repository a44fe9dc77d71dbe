package e2e_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fakePodServer simulates a server in a pod that the set deploys. It responds with 503 until ready is true.
type fakePodServer struct {
	server *httptest.Server
	ready  atomic.Bool
}

func newFakePodServer(handler http.Handler) *fakePodServer {
	s := &fakePodServer{}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	certificate, _ := testEnv.Certificate()
	s.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	s.server.StartTLS()
	DeferCleanup(func() {
		s.server.CloseClientConnections()
		s.server.Close()
	})
	return s
}

// newWebhookServer starts an admission webhook that denies a request if validateRequest returns a message.
func newWebhookServer(validateRequest func(*admissionv1.AdmissionRequest) string) *fakePodServer {
	return newFakePodServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		message := validateRequest(review.Request)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: message == "", Result: &metav1.Status{Message: message}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
}

func admitAll(*admissionv1.AdmissionRequest) string { return "" }

func (s *fakePodServer) buildClientConfig() string {
	_, ca := testEnv.Certificate()
	return fmt.Sprintf("{url: %q, caBundle: %s}", s.server.URL, base64.StdEncoding.EncodeToString(ca))
}

// buildWebhookConfiguration returns the manifest of a fail-closed webhook for resources in the fixture's namespace.
func (f *fixture) buildWebhookConfiguration(clientConfig, resources string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: %s
webhooks:
- name: guard.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: %s
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], scope: Namespaced, resources: [%s]}]
`, f.uniqueName("guard"), clientConfig, f.namespace, resources)
}

// waitForWebhook waits until the webhook makes a dry run of manifest fail. An API server loads a webhook configuration
// shortly after storing it.
func (c *testCluster) waitForWebhook(manifest string) {
	GinkgoHelper()
	Eventually(func() error {
		return c.server.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(c.parseManifest(manifest)), client.FieldOwner("probe"),
			client.ForceOwnership, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("guard.example.com")))
}
