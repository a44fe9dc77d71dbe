package upgrade_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

// release is the commit whose manager wrote the fixtures.
const release = "f64124d"

var (
	ctx = context.Background()
	env *upgrade.Environment
	// managementFixture is the content of both management.yaml files.
	managementFixture upgrade.Snapshot
	// beforeUpgrade is the restored state. afterUpgrade is the state when the manager first became idle, and afterRestart
	// when it did so again, so the specs that read them are independent of those that modify the clusters.
	beforeUpgrade, afterUpgrade, afterRestart observedState
)

// observedState is the content of all clusters. The maps are keyed by cluster name.
type observedState struct {
	management     upgrade.Snapshot
	workloads      map[string]upgrade.Snapshot
	workloadWrites map[string]framework.Requests
}

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(45 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(time.Second)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Upgrade from "+release)
}

var _ = BeforeSuite(func() {
	env = must(upgrade.StartEnvironment(ctx))
	DeferCleanup(env.Close)

	directory := filepath.Join("testdata", release)
	managementFixture = must(env.RestoreFixtures(ctx, directory, directory+"-supplement"))[upgrade.ManagementFileName]
	beforeUpgrade = readState()

	Expect(env.StartManager(ctx, "")).To(Succeed())
	waitForTakeover()
	afterUpgrade = readState()

	env.Manager.Kill()
	for _, cluster := range env.Clusters {
		Eventually(cluster.Link.OpenWatchCount).Should(BeZero())
		cluster.Link.ResetRequests()
	}
	Expect(env.Manager.Restart(ctx)).To(Succeed())
	waitForTakeover()
	afterRestart = readState()
})

var _ = AfterEach(func() {
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(env.Manager.ReadLog())
	}
})

func readState() observedState {
	GinkgoHelper()
	state := observedState{
		management: must(env.ReadManagementSnapshot(ctx)),
		workloads:  map[string]upgrade.Snapshot{}, workloadWrites: map[string]framework.Requests{},
	}
	for _, cluster := range env.Clusters {
		state.workloads[cluster.Name] = must(cluster.ReadSnapshot(ctx))
		state.workloadWrites[cluster.Name] = cluster.Link.Writes()
	}
	return state
}

// waitForTakeover waits until the manager watches every cluster, has reconciled every set, and is idle.
func waitForTakeover() {
	GinkgoHelper()
	for _, cluster := range env.Clusters {
		Eventually(cluster.Link.OpenWatchCount).Should(BeNumerically(">", 0), "open watches in cluster %s", cluster.Name)
	}
	var matchedCount int32
	for _, set := range decodeSets(managementFixture) {
		matchedCount += set.Status.Clusters.Matched
	}
	Eventually(countReconciledClusters).Should(BeEquivalentTo(matchedCount), "clusters in the manager's metrics")
	timeoutCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	Expect(env.WaitUntilIdle(timeoutCtx)).To(Succeed())
}

// countReconciledClusters sums the matched clusters of the sets that the running manager has reconciled.
func countReconciledClusters() (float64, error) {
	var total float64
	for _, state := range []string{"applied", "waiting", "failed"} {
		count, err := env.Manager.ReadMetric(ctx, fmt.Sprintf("resourceset_clusters{state=%q}", state))
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
