package offline

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/capi-resourceset/resourceset/internal/cli"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func runCLI(t *testing.T, args ...string) (code int, output string) {
	var out bytes.Buffer
	code = cli.Run(t.Context(), append([]string{"kubectl-resourceset"}, args...), genericiooptions.IOStreams{Out: &out, ErrOut: t.Output()})
	return code, out.String()
}

func globCorpus(t *testing.T, pattern string) []string {
	paths, _ := filepath.Glob(corpusPath(t, pattern))
	NewWithT(t).Expect(paths).NotTo(BeEmpty())
	return paths
}

func TestCheckRejectsOnlyInvalidBundles(t *testing.T) {
	g := NewWithT(t)
	expectedErrors := map[string]string{
		"pipelines-0.2.5":        "Deployment/kubeflow/mysql: apps/v1beta2 Deployment was removed in Kubernetes 1.16; use apps/v1",
		"metacontroller-f2726c7": "composite-controller.yaml:13: CompositeController/kubeflow-pipelines-profile-controller: .spec.parentResource.labelSelector: unknown field",
	}
	for _, dir := range append(globCorpus(t, "addons/*"), globCorpus(t, "kubeflow/*")...) {
		code, output := runCLI(t, "check", "-f", dir)
		if expected, isInvalid := expectedErrors[filepath.Base(dir)]; isInvalid {
			g.Expect(code).To(Equal(1), dir)
			g.Expect(output).To(ContainSubstring(expected))
		} else {
			g.Expect(code).To(BeZero(), output)
		}
	}
}

func TestCreatePacksKubeflowWithoutLoss(t *testing.T) {
	g := NewWithT(t)
	path := corpusPath(t, "kubeflow/example-v1.10.2/example.yaml")
	code, output := runCLI(t, "create", "kubeflow", "-f", path, "-l", "a=b", "--dry-run", "-o", "json")
	g.Expect(code).To(BeZero())
	var list struct{ Items []json.RawMessage }
	g.Expect(json.Unmarshal([]byte(output), &list)).To(Succeed())

	packed := map[manifest.Key]string{}
	for _, item := range list.Items[:len(list.Items)-1] {
		g.Expect(len(item)).To(BeNumerically("<", 256<<10))
		var configMap corev1.ConfigMap
		var secret corev1.Secret
		g.Expect(json.Unmarshal(item, &configMap)).To(Succeed())
		input := render.FromConfigMap(&configMap)
		if configMap.Kind == "Secret" {
			g.Expect(json.Unmarshal(item, &secret)).To(Succeed())
			input = &render.Input{Data: secret.Data}
		}
		objects, err := input.ParseObjects()
		g.Expect(err).NotTo(HaveOccurred())
		for _, o := range objects {
			g.Expect(o.Key.IsSecret()).To(Equal(configMap.Kind == "Secret"), o.Key.String())
			packed[o.Key] = o.Hash
		}
	}
	original, err := manifest.Load(manifest.Source{Files: []manifest.File{{Name: path, Data: readFile(t, path)}}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(packed).To(HaveLen(len(original)))
	for _, o := range original {
		g.Expect(packed[o.Key]).To(Equal(o.Hash))
	}
}

func TestMigrateChangesOnlyTheSetsOfTemplates(t *testing.T) {
	g := NewWithT(t)
	revertMigration := strings.NewReplacer("  drift: Report\n  unknownFields: Drop\n", "", "kind: ResourceSet", "kind: ClusterResourceSet", "addons.cluster.x-k8s.io/v1alpha1", "API")
	normalizeAPIVersion := strings.NewReplacer("addons.cluster.x-k8s.io/v1beta1", "API", "addons.cluster.x-k8s.io/v1beta2", "API")
	for _, path := range globCorpus(t, "crs/*") {
		code, output := runCLI(t, "migrate", "-f", path)
		g.Expect(code).To(BeZero())
		g.Expect(output).NotTo(ContainSubstring("kind: ClusterResourceSet"))
		g.Expect(strings.TrimSpace(revertMigration.Replace(output))).To(Equal(strings.TrimSpace(normalizeAPIVersion.Replace(string(readFile(t, path))))))
	}
}
