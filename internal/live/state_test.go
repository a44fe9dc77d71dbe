package live_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const storageClassKind = "StorageClass.storage.k8s.io"

func TestTerminatingCause(t *testing.T) {
	const terminating = "deletionTimestamp: '2000-01-01T00:00:00Z'"
	namespaceStatus := "status: {" + buildConditions("NamespaceDeletionContentFailure=False, message: deleted", "NamespaceContentRemaining=True, message: 2 pods") + "}"
	for _, tc := range []struct{ kind, fields, expected string }{
		{"ConfigMap", "metadata: {finalizers: [a]}", ""},
		{"ConfigMap", "metadata: {" + terminating + "}", ""},
		{"ConfigMap", "metadata: {finalizers: [a, b], " + terminating + "}", "it has the finalizers a, b"},
		{"Namespace", namespaceStatus, ""},
		{"Namespace", "metadata: {" + terminating + "}, " + namespaceStatus, "NamespaceContentRemaining: 2 pods"},
		{"Namespace", "metadata: {finalizers: [a], " + terminating + "}, " + namespaceStatus, "it has the finalizers a; NamespaceContentRemaining: 2 pods"},
	} {
		NewWithT(t).Expect(decodeState(t, newResource(tc.kind), tc.fields).TerminatingCause).To(Equal(tc.expected), tc.fields)
	}
}

func TestStorageClassState(t *testing.T) {
	const metadata = "metadata: {resourceVersion: '7'}"
	g, resource := NewWithT(t), newResource(storageClassKind)
	g.Expect(resource.NeedsContent()).To(BeTrue())
	g.Expect(decodeState(t, resource, "volumeBindingMode: Immediate").WaitsForConsumer).To(BeFalse())
	state := decodeState(t, resource, metadata+", volumeBindingMode: WaitForFirstConsumer")
	g.Expect(state.WaitsForConsumer).To(BeTrue())
	g.Expect(state.Fingerprint).To(Equal(decodeState(t, newResource("ConfigMap"), metadata).Fingerprint), "stored fingerprints cover only metadata")
}

func TestHealthCheckReplacesBuiltInRules(t *testing.T) {
	for _, kind := range []string{"ConfigMap", deploymentKind, widgetKind} {
		g, resource := NewWithT(t), newResource(kind)
		const fields = "metadata: {generation: 2}, spec: {template: {size: 3}}, status: {observedGeneration: 2}"
		fingerprint := decodeState(t, resource, fields).Fingerprint
		var evaluated manifest.Tree
		resource.HealthCheck = &live.HealthCheck{Evaluate: func(object manifest.Tree) live.Health {
			evaluated = object
			return live.Health{Status: live.Failed}
		}}

		state := decodeState(t, resource, fields)
		g.Expect(state.Health.Status).To(Equal(live.Failed))
		g.Expect(state.Fingerprint).To(Equal(fingerprint))
		g.Expect(evaluated).To(HaveKeyWithValue("kind", resource.Kind))
		g.Expect(evaluated).To(HaveKeyWithValue("spec", manifest.Tree{"template": manifest.Tree{"size": int64(3)}}))
		g.Expect(decodeState(t, resource, "status: text").Health.Status).To(Equal(live.Failed))
		g.Expect(decodeState(t, resource, "metadata: {generation: 2}, status: {observedGeneration: 1}").Health.Status).To(Equal(live.Progressing))
	}
}

// FuzzDecodeState decodes each input as every kind that has rules of its own.
func FuzzDecodeState(f *testing.F) {
	kinds := []string{"Namespace", storageClassKind, "CustomResourceDefinition.apiextensions.k8s.io"}
	for _, tc := range slices.Concat(builtInCases, customCases) {
		kinds = append(kinds, tc.kind)
		f.Add(encodeFields(f, tc.buildFields()))
	}
	f.Add(encodeFields(f, `metadata: {deletionTimestamp: '2000-01-01T00:00:00Z', finalizers: [a], managedFields: [{manager: resourceset.a,
		time: '2000-01-01T00:00:00Z', fieldsV1: {'f:spec': {'k:{"name":"a"}': {.: {}}, 'v:1': {}, 'i:0': {}}}}]}, volumeBindingMode: Immediate`))
	checked := newResource(widgetKind)
	checked.HealthCheck = &live.HealthCheck{Evaluate: func(manifest.Tree) live.Health { return live.Health{} }}
	resources := []live.Resource{checked}
	for _, kind := range slices.Compact(kinds) {
		resources = append(resources, newResource(kind))
	}

	f.Fuzz(func(t *testing.T, object []byte) {
		g := NewWithT(t)
		live.ReadCRDHealth(object)
		_, metadataErr := live.DecodeState(newResource("ConfigMap"), object)
		for _, resource := range resources {
			state, err := live.DecodeState(resource, object)
			// An error fails the whole watch, so the status of one object must not cause one.
			g.Expect(err == nil).To(Equal(metadataErr == nil), resource.Kind)
			if state.Health.Status != live.Healthy {
				g.Expect(state.Health.Message).NotTo(BeEmpty(), resource.Kind)
			}
		}
	})
}
