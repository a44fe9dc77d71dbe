// Package cli_test runs the built CLI against real API servers.
//
// The specs share one manager and one workload API server, which each Cluster reaches through its own proxy link.
// Each spec has its own namespace in both clusters, and uses the name of the namespace for its set.
package cli_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var (
	ctx        = context.Background()
	binaryPath string
	testEnv    *framework.Environment
	management *framework.Management
	workload   *framework.Server
	manager    *framework.Manager
	// namespace is the namespace of the current spec, and also the name of its set.
	namespace string
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(45 * time.Second)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(700 * time.Millisecond)
	RunSpecs(t, "CLI")
}

var _ = BeforeSuite(func() {
	binaryPath = must(tools.BuildProgram(ctx, "./cmd/kubectl-resourceset", "kubectl-resourceset"))
	testEnv = must(framework.Start(ctx, framework.Options{Workloads: 1}))
	DeferCleanup(testEnv.Close)
	management, workload = testEnv.Management, testEnv.Workloads[0]
	Expect(management.StartControllers(ctx, framework.GarbageCollector)).To(Succeed())
	manager = must(management.StartManager(ctx, framework.ManagerOptions{Flags: []string{"--feature-gates=GlobalResourceSet=true"}}))
})

var _ = BeforeEach(func() {
	namespace = must(management.AddNamespace(ctx, "cli"))
	Expect(workload.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
	if !manager.IsRunning() {
		Expect(manager.Restart(ctx)).To(Succeed())
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
