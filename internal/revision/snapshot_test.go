package revision_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/revision"
)

// goldenContent has a value of every struct type in Content, so that a new field without omitempty in any of them
// changes its hash. It also sets every existing field, so that a renamed or reordered field does too.
var goldenContent = addonsv1.Content{
	Resources: []addonsv1.Source{
		{
			Kind: "ConfigMap", Name: "manifests", Strategy: addonsv1.ApplyOnce,
			ReapplyOn: []addonsv1.Trigger{addonsv1.KubernetesUpgrade}, When: "kubernetesVersion.minor >= 33",
		},
		{Kind: "Secret", Name: "registry", CopyTo: &addonsv1.CopyTarget{Namespace: "kube-system", Name: "pull-secret"}},
	},
	DefaultNamespace: "addons",
	Variables: []addonsv1.Variable{
		{Name: "MTU", Value: new("1450")},
		{Name: "CLUSTER", Expression: "cluster.metadata.name"},
		{Name: "REGION", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "settings", Key: "region"}},
		{Name: "TOKEN", SecretKeyRef: &addonsv1.KeyReference{Name: "${CLUSTER}-credentials", Key: "token"}},
	},
	Patches: []addonsv1.Patch{{
		Target: &addonsv1.PatchTarget{
			Group: "apps", Version: "v1", Kind: "DaemonSet", Name: "agent", Namespace: "addons", LabelSelector: "a=b", AnnotationSelector: "c=d",
		},
		Patch: "metadata: {labels: {patched: 'true'}}",
	}},
}

func TestRevisionHashIsStable(t *testing.T) {
	g := NewWithT(t)
	inputs := map[string]*render.Input{
		"manifests": {
			Ref:  render.Ref{Kind: "ConfigMap", Name: "manifests"},
			Data: map[string][]byte{"agent.yaml": []byte("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}}")},
		},
		"registry": {
			Ref: render.Ref{Kind: "Secret", Name: "registry"}, Type: corev1.SecretTypeDockerConfigJson,
			Data: map[string][]byte{".dockerconfigjson": []byte("{}")},
		},
		"settings": {
			Ref:  render.Ref{Kind: "ConfigMap", Name: "settings"},
			Data: map[string][]byte{"region": []byte("eu"), "unused": []byte("excluded from the hash")}, Binary: []string{"region"},
		},
	}
	template, err := render.Compile(goldenContent)
	g.Expect(err).NotTo(HaveOccurred())

	snapshot := revision.NewSnapshot(goldenContent, template, func(ref render.Ref) (*render.Input, error) {
		g.Expect(inputs).To(HaveKey(ref.Name), "only inputs that all clusters share are part of a revision")
		return inputs[ref.Name], nil
	})

	g.Expect(snapshot.Inputs).To(HaveLen(len(inputs)))
	g.Expect(snapshot.Name).To(Equal("691e1cfab25e"),
		"The revision hash changed, so an upgrade would start a rollout of every set that has spec.rollout. "+
			"Do not update the expected value: add omitempty to a new field, or revert the change to the hashed bytes.")
}
