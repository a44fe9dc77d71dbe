package provider_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/internal/setup"
	"github.com/capi-resourceset/resourceset/test/framework"
)

func getManagerPodSpec(m *framework.Management) corev1.PodSpec {
	deployment := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: framework.ManagerNamespace, Name: "capi-resourceset-controller-manager"}
	Expect(m.Client.Get(ctx, key, deployment)).To(Succeed())
	return deployment.Spec.Template.Spec
}

var _ = Describe("The release", func() {
	It("contains static binaries, a manager that reports the version, and a checksum of every file", func() {
		for _, program := range []string{"manager", "kubectl-resourceset"} {
			Expect(must(buildinfo.ReadFile(releasedBinaryPath(program))).Settings).To(ContainElement(debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}))
		}
		Expect(runCommand(releaseDir, nil, releasedBinaryPath("manager"), "--version")).To(Equal(releaseVersion + "\n"))
		var checksums []string
		for _, path := range []string{
			"addon-resourceset/" + releaseVersion + "/addon-components.yaml", "addon-resourceset/" + releaseVersion + "/metadata.yaml",
			"install.yaml", filepath.Base(releasedBinaryPath("manager")), filepath.Base(releasedBinaryPath("kubectl-resourceset")),
		} {
			checksums = append(checksums, fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(filepath.Join(releaseDir, path)))), path))
		}
		Expect(strings.Lines(string(must(os.ReadFile(filepath.Join(releaseDir, "checksums.txt")))))).To(ConsistOf(checksums))
	})

	It("fails to build for a version that is not in metadata.yaml", func() {
		_, err := tools.RunCommand(exec.CommandContext(ctx, "make", "-C", checkoutPath(), "release", "VERSION=v99.0.0", "PLATFORMS=", "OUT="+GinkgoT().TempDir()))
		Expect(err).To(MatchError(ContainSubstring("no release series for v99.0.0")))
	})

	It("is installed as an add-on provider by clusterctl init, which substitutes its variables", func() {
		provider := must(source.RunKubectl(ctx, "get", "providers", "-n", framework.ManagerNamespace, "addon-resourceset", "-o", "jsonpath={.type} {.version}"))
		Expect(provider).To(Equal("AddonProvider " + releaseVersion))
		Expect(getManagerPodSpec(source).Containers).To(ConsistOf(And(
			HaveField("Image", releaseImage+":"+releaseVersion), HaveField("Args", ContainElement("--feature-gates=GlobalResourceSet=true")))))
	})

	It("has a memory limit that a variable overrides, and passes it to the manager", func() {
		for m, expected := range map[*framework.Management]string{source: "6Gi", kubectlManagement: "4Gi"} {
			container := getManagerPodSpec(m).Containers[0]
			Expect(container.Resources.Limits.Memory().String()).To(Equal(expected))
			Expect(container.Env).To(ContainElement(And(
				HaveField("Name", setup.MemoryLimitVariable), HaveField("ValueFrom.ResourceFieldRef.Resource", "limits.memory"))))
		}
		generate := []string{"generate", "provider", "--addon", "resourceset", "--config", clusterctlConfigPath()}
		Expect(tools.Clusterctl.Run(ctx, newClusterctlEnv(), generate...)).To(MatchRegexp(`limits:\s+memory: 4Gi`))
		By("describing the provider, which decodes the Deployment without substituting variables")
		Expect(tools.Clusterctl.Run(ctx, newClusterctlEnv(), append(generate, "--describe")...)).
			To(And(ContainSubstring("RESOURCESET_MEMORY_LIMIT"), ContainSubstring(releaseImage)))
	})

	It("applies a ResourceSet when the manager runs with the arguments in install.yaml", func() {
		Expect(os.ReadFile(filepath.Join(releaseDir, "install.yaml"))).NotTo(ContainSubstring("${"))
		args := getManagerPodSpec(kubectlManagement).Containers[0].Args
		Expect(args).To(ContainElements("--leader-elect", "--insecure-diagnostics=false", "--feature-gates=GlobalResourceSet=false"))
		f := newFixture(kubectlManagement, workload)
		startManager(append(args, "--diagnostics-address=0")...) // The address in install.yaml listens on all interfaces.
		f.createConfigMapSet("released")
		Eventually(f.getValue).WithArguments("released").Should(Equal("first"))
	})

	It("has a pod that the restricted Pod Security Standard admits", func() {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}
		Expect(kubectlManagement.Client.Create(ctx, namespace)).To(Succeed())
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "manager"}, Spec: getManagerPodSpec(kubectlManagement)}
		Expect(kubectlManagement.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())
		pod.Spec.SecurityContext = nil
		Expect(kubectlManagement.Client.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring("violates PodSecurity")))
	})

	DescribeTable("grants the manager only the permissions that it needs", func(verb, group, resource string, allowed bool) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + framework.ManagerNamespace + ":" + framework.ManagerServiceAccount,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "default", Verb: verb, Group: group, Resource: resource},
		}}
		Expect(kubectlManagement.Client.Create(ctx, review)).To(Succeed())
		Expect(review.Status.Allowed).To(Equal(allowed))
	},
		EntryDescription("%s %q %s: %t"),
		Entry(nil, "watch", "cluster.x-k8s.io", "clusters", true),
		Entry(nil, "patch", "cluster.x-k8s.io", "clusters", false),
		Entry(nil, "delete", "", "configmaps", false),
		Entry(nil, "create", "", "pods", false),
		Entry(nil, "create", "rbac.authorization.k8s.io", "rolebindings", false),
		Entry(nil, "update", "coordination.k8s.io", "leases", false),
	)
})

var _ = It("go install in a new clone builds a manager that applies a ResourceSet", func() {
	if _, err := os.Stat(checkoutPath(".git")); err != nil {
		Skip("this is not a Git checkout")
	}
	clone, bin := GinkgoT().TempDir(), GinkgoT().TempDir()
	runCommand(checkoutPath(), nil, "git", "clone", "--quiet", ".", clone)
	runCommand(clone, []string{"GOBIN=" + bin}, "go", "install", "-ldflags=-w", ".")
	Expect(os.RemoveAll(clone)).To(Succeed())

	f := newFixture(kubectlManagement, workload)
	manager := must(kubectlManagement.StartManager(ctx, framework.ManagerOptions{Binary: filepath.Join(bin, "resourceset"), Installed: true}))
	DeferCleanup(manager.Stop)
	f.createConfigMapSet("cloned")
	Eventually(f.getValue).WithArguments("cloned").Should(Equal("first"))
})
