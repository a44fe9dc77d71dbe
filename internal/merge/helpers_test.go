package merge_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

const setManager = "resourceset.a"

// testCase describes the spec of one object in YAML. The owners have the fields of the spec in FieldsV1 format.
type testCase struct {
	isCustom      bool
	desired, live string
	// applied is owned by the set, updated by the update of "helm", and coApplied by the apply of "operator".
	applied, updated, coApplied string
	policy                      merge.Policy
}

func decodeYAML(t *testing.T, text string) (tree manifest.Tree) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(utiljson.Unmarshal(encoded, &tree)).To(Succeed())
	return tree
}

func encodeJSON(t *testing.T, value any) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return encoded
}

func (tc testCase) getAPIVersion() string {
	if tc.isCustom {
		return "example.com/v1"
	}
	return "apps/v1"
}

func (tc testCase) buildContent(t *testing.T, spec string) manifest.Tree {
	t.Helper()
	return decodeYAML(t, "{apiVersion: "+tc.getAPIVersion()+", kind: Deployment, metadata: {name: a}, spec: "+spec+"}")
}

func (tc testCase) buildInputs(t *testing.T) (*manifest.Object, live.Ownership, merge.Policy) {
	t.Helper()
	var meta metav1.ObjectMeta
	for _, owner := range [][3]string{{setManager, "Apply", tc.applied}, {"helm", "Update", tc.updated}, {"operator", "Apply", tc.coApplied}} {
		if owner[2] != "" {
			meta.ManagedFields = append(meta.ManagedFields, metav1.ManagedFieldsEntry{
				Manager: owner[0], Operation: metav1.ManagedFieldsOperationType(owner[1]), APIVersion: tc.getAPIVersion(),
				FieldsV1: metav1.NewFieldsV1(string(encodeJSON(t, decodeYAML(t, "{'f:spec': "+owner[2]+"}")))),
			})
		}
	}
	state, err := live.StateFromMetadata(&meta)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	object, err := manifest.NewObject(tc.buildContent(t, tc.desired), manifest.Origin{}, false)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	tc.policy.Manager = setManager
	return object, state.Ownership, tc.policy
}

func (tc testCase) buildPair(t *testing.T) *merge.Pair {
	t.Helper()
	object, ownership, policy := tc.buildInputs(t)
	pair, err := merge.NewPair(object, tc.buildContent(t, tc.live), ownership, policy)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return pair
}
