package provider_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Cluster API's Tiltfile", func() {
	var provider struct {
		Name   string
		Config struct {
			Image, Label, Version string
			Main                  string   `json:"go_main"`
			Dependencies          []string `json:"live_reload_deps"`
			Kustomize             string   `json:"kustomize_folder"`
		}
	}
	config := &provider.Config
	BeforeEach(func() {
		Expect(json.Unmarshal(must(os.ReadFile(checkoutPath("tilt-provider.json"))), &provider)).To(Succeed())
	})

	It("finds an add-on provider whose image and container it can replace", func() {
		Expect(config.Label).NotTo(BeEmpty())
		tiltVersion, expectedVersion := utilversion.MustParse(config.Version), utilversion.MustParse(releaseVersion)
		Expect(tiltVersion.WithPatch(0).EqualTo(expectedVersion.WithPatch(0))).To(BeTrue(), "Tilt's version is not in the release series")
		deployment := &appsv1.Deployment{}
		labels := map[string]string{}
		for _, object := range must(framework.DecodeManifests([]byte(must(tools.Kubectl.Run(ctx, nil, "kustomize", checkoutPath(config.Kustomize)))))) {
			labels[object.GetKind()] = object.GetLabels()[clusterv1.ProviderNameLabel]
			if object.GetKind() == "Deployment" {
				Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, deployment)).To(Succeed())
			}
		}
		Expect(labels).To(And(HaveKeyWithValue("Namespace", "addon-"+provider.Name), HaveKeyWithValue("Deployment", "addon-"+provider.Name)))
		Expect(deployment.Spec.Template.Spec.Containers).To(ConsistOf(And(
			HaveField("Name", "manager"), HaveField("Image", HavePrefix(config.Image+":")), HaveField("Command", ConsistOf("/manager")))))
	})

	It("watches every directory that the manager is built from", func() {
		for _, dependency := range config.Dependencies {
			Expect(checkoutPath(dependency)).To(BeAnExistingFile())
		}
		dirs := runCommand(checkoutPath(), nil, "go", "list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}", ".")
		Expect(dirs).To(ContainSubstring("controllers"))
		for dir := range strings.Lines(dirs) {
			topLevelDir, _, _ := strings.Cut(must(filepath.Rel(checkoutPath(), strings.TrimSpace(dir))), "/")
			if topLevelDir == "." {
				topLevelDir = config.Main
			}
			Expect(config.Dependencies).To(ContainElement(topLevelDir))
		}
	})

	// Tilt's fieldsv1string build tag changes the Go type of managedFields, on which drift detection depends.
	It("builds a manager that applies objects and repairs drift", func() {
		binary := filepath.Join(GinkgoT().TempDir(), "manager")
		runCommand(checkoutPath(), []string{"CGO_ENABLED=0"}, "go", "build", "-tags=fieldsv1string", "-gcflags", "", "-ldflags", `-extldflags "-static"`, "-o", binary, config.Main)
		f := newFixture(kubectlManagement, workload)
		DeferCleanup(must(kubectlManagement.StartManager(ctx, framework.ManagerOptions{Binary: binary, Installed: true})).Stop)
		f.createConfigMapSet("tilt")
		Eventually(f.getSetStatus).WithArguments("tilt").Should(beApplied(1))
		must(workload.RunKubectl(ctx, "patch", "configmap", "-n", f.name, "tilt", "-p", `{"data":{"value":"drifted"}}`))
		Eventually(f.getValue).WithArguments("tilt").Should(Equal("first"))
	})
})
