package render_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func parseContent(t testing.TB, spec string) (content addonsv1.Content) {
	t.Helper()
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(spec), &content)).To(Succeed())
	return content
}

func compileTemplate(t testing.TB, spec string) *render.Template {
	t.Helper()
	template, err := render.Compile(parseContent(t, spec))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return template
}

func newConfigMapInput(name, text string) *render.Input {
	return render.FromConfigMap(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"k": text}})
}

func newSecretInput(name, text string) *render.Input {
	in, _ := render.FromSecret(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: addonsv1.SecretType, Data: map[string][]byte{"k": []byte(text)}})
	return in
}

func newReader(inputs ...*render.Input) render.Reader {
	return func(ref render.Ref) (*render.Input, error) {
		for _, in := range inputs {
			if in.Ref == ref {
				return in, nil
			}
		}
		return nil, errors.Errorf("%s not found", ref)
	}
}

func newRecordingReader(reads *[]render.Ref, inputs ...*render.Input) render.Reader {
	return func(ref render.Ref) (*render.Input, error) {
		*reads = append(*reads, ref)
		return newReader(inputs...)(ref)
	}
}

func newTarget(name string) render.Target {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": "gold"}}}
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"10.1.0.0/16", "fd00::/56"}
	return render.Target{Cluster: cluster, KubernetesVersion: "v1.33.2"}
}

// requireObjects asserts that no source of result has an error, and returns the objects of all sources.
func requireObjects(t testing.TB, result render.Result) (all []*manifest.Object) {
	t.Helper()
	for _, source := range result.Sources {
		NewWithT(t).Expect(source.Err).NotTo(HaveOccurred())
		all = append(all, source.Objects...)
	}
	return all
}

func encodeBody(o *manifest.Object) string { return string(o.Encode(manifest.EncodeOptions{})) }

func newNamespaceYAML(name string) string {
	return "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + name + "\n"
}

func describeObjects(objects []*manifest.Object) (descriptions []string) {
	for _, o := range objects {
		descriptions = append(descriptions, o.Key.String()+encodeBody(o))
	}
	return descriptions
}
