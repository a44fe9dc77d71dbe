package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/hack/tools"
)

var _ = Describe("the binary", func() {
	DescribeTable("works as a plugin", func(host tools.Tool) {
		directory := GinkgoT().TempDir()
		Expect(os.Symlink(binaryPath, filepath.Join(directory, string(host)+"-resourceset"))).To(Succeed())
		cmd := exec.Command(must(host.Path(ctx)), "resourceset", "check", "--help")
		cmd.Env = append(os.Environ(), "PATH="+directory, "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
		Expect(runCommand(cmd)).To(exitWith(0, string(host)+" resourceset check -f addons/"))
	}, Entry("of kubectl", tools.Kubectl), Entry("of clusterctl", tools.Clusterctl))

	It("completes the names of sets and clusters", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		runCompletion := func(args ...string) commandResult {
			return runCommand(exec.Command(binaryPath, append([]string{"__complete", "--kubeconfig", management.KubeconfigFile, "-n", namespace}, args...)...))
		}
		Expect(runCompletion("diff", "")).To(exitWith(0, "^"+namespace+"\n"))
		Expect(runCompletion("status", "--cluster", "o")).To(exitWith(0, "^one\n"))
	})

	It("reports usage errors", func() {
		Expect(runCLI("stauts")).To(exitWith(2, "unknown command", "status"))
		Expect(runCLI("rollout", "redo")).To(exitWith(2, "unknown command"))
		Expect(runCLI("diff")).To(exitWith(2, "usage: kubectl resourceset diff SET"))
		Expect(runCLI("diff", "absent")).To(exitWith(2, "ResourceSet/absent not found"))
		Expect(runCLI("status", "-o", "xml")).To(exitWith(2, "must be one of json, yaml, wide"))
		Expect(runCommand(newCommand(workload.KubeconfigFile, "", "status"))).To(exitWith(2, "not a management cluster"))
	})
})

var _ = Describe("an empty flag", func() {
	It("is rejected, not treated as absent", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		for _, args := range [][]string{
			{"reapply", namespace, "--cluster"}, {"status", "--cluster"}, {"diff", namespace, "--cluster"}, {"rollout", "undo", namespace, "--to-revision"},
			{"delete", namespace, "--context"}, {"migrate", "--all", "--namespace"}, {"migrate", namespace, "--upstream-field-manager"}, {"check", "--filename"},
		} {
			Expect(runCLI(append(args, "")...)).To(exitWith(2, args[len(args)-1]+" is empty"))
		}
		Expect(getSet().Annotations).NotTo(HaveKey(addonsv1.ReapplyAnnotation))
	})
})
