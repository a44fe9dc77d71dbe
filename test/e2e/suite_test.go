// Package e2e_test runs the manager, under its shipped RBAC, against real API servers.
//
// The specs share one manager and three workload API servers. Each spec creates a fixture, which gives it its own
// namespace on those servers and unique names for its sets and cluster-scoped objects.
//
// The helpers are in the fixture*_test.go files. One called getX returns a current value, pollX returns a function
// to pass to Eventually or Consistently, and buildX returns a manifest as text.
package e2e_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/test/framework"
)

var (
	ctx     = context.Background()
	testEnv *framework.Environment
	// serverWithControllers is a workload API server with a kube-controller-manager. The API-only servers have none.
	serverWithControllers, apiOnlyServer1, apiOnlyServer2 *framework.Server
	management                                            *framework.Management
	manager                                               *framework.Manager
	// managementLink is the proxy for the manager's requests to the management cluster.
	managementLink *framework.Link
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(45 * time.Second)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	SetDefaultConsistentlyDuration(700 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "End to end")
}

var _ = BeforeSuite(func() {
	var err error
	testEnv, err = framework.Start(ctx, framework.Options{Workloads: 3})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(testEnv.Close)
	management, serverWithControllers, apiOnlyServer1, apiOnlyServer2 = testEnv.Management, testEnv.Workloads[0], testEnv.Workloads[1], testEnv.Workloads[2]
	Expect(serverWithControllers.StartControllers(ctx, framework.AllControllers()...)).To(Succeed())
	Expect(management.StartControllers(ctx, framework.GarbageCollector)).To(Succeed())
	managementLink = must(management.NewLink(0))
	manager = must(management.StartManager(ctx, framework.ManagerOptions{Link: managementLink, Flags: []string{"--feature-gates=GlobalResourceSet=true"}}))
})

var _ = BeforeEach(func() {
	if !manager.IsRunning() {
		Expect(manager.Restart(ctx)).To(Succeed())
	}
	logOffset := len(manager.ReadLog())
	DeferCleanup(func() {
		log := manager.ReadLog()[logOffset:]
		GinkgoWriter.Println(log)
		Expect(log).NotTo(ContainSubstring("panic"))
		Expect(log).NotTo(ContainSubstring("DATA RACE"))
	})
})

// must fails the current spec if err is not nil, and returns value.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
