// Package offline checks the loader and the renderer against real bundles. It needs no server.
package offline

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func corpusPath(t testing.TB, path string) string {
	if os.Getenv("CORPUS") == "" {
		t.Skip("CORPUS is not set")
	}
	return filepath.Join(os.Getenv("CORPUS"), path)
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

func TestBundlesLoadAsKubectlReadsThem(t *testing.T) {
	g := NewWithT(t)
	comparedCount := 0
	for _, dir := range []string{"addons", "kubeflow"} {
		g.Expect(filepath.WalkDir(corpusPath(t, dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			loaded, err := manifest.Load(manifest.Source{Files: []manifest.File{{Name: path, Data: readFile(t, path)}}})
			g.Expect(err).NotTo(HaveOccurred())
			decoded, err := framework.DecodeManifests(readFile(t, path))
			g.Expect(err).NotTo(HaveOccurred())
			hashes := map[manifest.Key]string{}
			for _, o := range loaded {
				hashes[o.Key] = o.Hash
			}
			for _, object := range decoded {
				if object.IsList() {
					continue
				}
				expected, err := manifest.NewObject(object.Object, manifest.Origin{File: path}, false)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(hashes[expected.Key]).To(Equal(expected.Hash), "%s in %s", expected.Key, path)
				comparedCount++
			}
			return nil
		})).To(Succeed())
	}
	g.Expect(comparedCount).To(BeNumerically(">", 611))
}

func BenchmarkLoadKubeflow(b *testing.B) {
	source := manifest.Source{Files: []manifest.File{{Name: "a", Data: readFile(b, corpusPath(b, "kubeflow/example-v1.10.2/example.yaml"))}}}
	for b.Loop() {
		if _, err := manifest.Load(source); err != nil {
			b.Fatal(err)
		}
	}
}

const variableAndPatchSpec = `
variables: [{name: POD_CIDR, expression: "cluster.spec.clusterNetwork.pods.cidrBlocks[0]"}]
patches:
- target: {kind: DaemonSet, name: calico-node}
  patch: |
    spec: {template: {spec: {containers: [{name: calico-node, env: [{name: CALICO_IPV4POOL_CIDR, value: "${POD_CIDR}"}]}]}}}
`

// BenchmarkRenderCalico measures the cost of rendering a compiled template for one additional cluster.
func BenchmarkRenderCalico(b *testing.B) {
	input := render.FromConfigMap(&corev1.ConfigMap{Data: map[string]string{"a": string(readFile(b, corpusPath(b, "addons/calico/calico.yaml")))}})
	reader := func(render.Ref) (*render.Input, error) { return input, nil }
	for name, spec := range map[string]string{"plain": "", "variable and patch": variableAndPatchSpec} {
		b.Run(name, func(b *testing.B) {
			g := NewWithT(b)
			var content addonsv1.Content
			g.Expect(yaml.UnmarshalStrict([]byte("resources: [{kind: ConfigMap, name: calico}]"+spec), &content)).To(Succeed())
			template, err := render.Compile(content)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(template.Validate(reader)).To(BeEmpty())
			cluster := framework.NewCluster("default", "one", nil)
			for i := 0; b.Loop(); i++ {
				cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{fmt.Sprintf("10.%d.0.0/16", i%256)}
				if err := template.Render(render.Target{Cluster: cluster}, reader).Sources[0].Err; err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
