// Package provider_test checks the project as a Cluster API provider: installed from a release, moved by the real
// clusterctl, restored from a backup, and run beside the real core manager.
package provider_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

const (
	releaseVersion = "v0.1.7"
	releaseImage   = "example.com/addons/manager"
)

var (
	ctx     = context.Background()
	testEnv *framework.Environment
	// releaseDir is the output directory of make release.
	releaseDir string
	// source and target are installed with clusterctl init, and run the released manager.
	source, target *framework.Management
	managers       []*framework.Manager
	// kubectlManagement is installed with kubectl apply. Each spec starts its own managers on it.
	kubectlManagement *framework.Management
	workload          *framework.Server
)

func TestProvider(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Provider")
}

var _ = BeforeSuite(func() {
	testEnv = must(framework.Start(ctx, framework.Options{NoManagement: true}))
	DeferCleanup(testEnv.Close)
	releaseDir = filepath.Join(testEnv.Dir, "out")
	// Without -trimpath the release reuses the packages that the other tests compiled.
	runCommand(checkoutPath(), nil, "make", "release", "OUT="+releaseDir, "VERSION="+releaseVersion, "IMAGE="+releaseImage,
		"PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "TRIMPATH=false")
	writeClusterctlConfig()

	servers := must(testEnv.NewServers(ctx, 4, framework.ServerOptions{Flags: []string{framework.EnforceOwnerPermissions}}))
	source, target, kubectlManagement = &framework.Management{Server: servers[0]}, &framework.Management{Server: servers[1]}, &framework.Management{Server: servers[2]}
	workload = servers[3]
	runConcurrently(func() { installWithClusterctl(source) }, func() { installWithClusterctl(target) }, func() { installWithKubectl(kubectlManagement) },
		func() { Expect(workload.StartControllers(ctx, framework.GarbageCollector)).To(Succeed()) })
	for _, m := range []*framework.Management{source, target} {
		managers = append(managers, must(m.StartManager(ctx, newReleasedManagerOptions("--leader-elect", "--feature-gates=GlobalResourceSet=true"))))
	}
})

var _ = BeforeEach(func() {
	for _, manager := range managers {
		logOffset := len(manager.ReadLog())
		DeferCleanup(func() {
			GinkgoWriter.Println(manager.ReadLog()[logOffset:])
			Expect(manager.IsRunning()).To(BeTrue())
			Expect(manager.ReadLog()[logOffset:]).NotTo(Or(ContainSubstring("panic"), ContainSubstring("forbidden")))
		})
	}
})

func newReleasedManagerOptions(flags ...string) framework.ManagerOptions {
	return framework.ManagerOptions{Binary: releasedBinaryPath("manager"), Installed: true, Flags: flags}
}

func releasedBinaryPath(program string) string {
	return filepath.Join(releaseDir, program+"-"+runtime.GOOS+"-"+runtime.GOARCH)
}

func installWithKubectl(m *framework.Management) {
	Expect(m.InstallCRDs(ctx, must(framework.LoadClusterAPICRDs(ctx, "clusters"))...)).To(Succeed())
	must(m.RunKubectl(ctx, "apply", "-f", filepath.Join(releaseDir, "install.yaml")))
	must(m.RunKubectl(ctx, "wait", "--for=condition=Established", "crd", "--all", "--timeout=5m"))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func runConcurrently(steps ...func()) {
	var group sync.WaitGroup
	for _, step := range steps {
		group.Go(func() {
			defer GinkgoRecover()
			step()
		})
	}
	group.Wait()
}

func checkoutPath(elements ...string) string { return must(tools.CheckoutPath(elements...)) }

func runCommand(dir string, env []string, name string, args ...string) string {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return must(tools.RunCommand(cmd))
}

func writeFile(path string, data []byte) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
}
