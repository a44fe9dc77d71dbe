package e2e_test

import (
	"flag"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/test/framework"
)

var soakDuration = flag.Duration("soak", 0, "The soak test runs for this duration. It is skipped if the duration is 0.")

// The soak test extends the model test with more clusters, the slow scenarios and a restart of the management cluster.
var _ = Describe("A soak test", func() {
	if *soakDuration == 0 {
		return
	}
	It("converges, reports true status, violates no invariant and leaks no resources", func() {
		extraServers := must(testEnv.NewServers(ctx, 2, framework.ServerOptions{}))
		m := newModel(*modelSeed, append(extraServers, serverWithControllers, apiOnlyServer1, apiOnlyServer2)...)
		m.isSoak = true

		m.runRoundsFor(*soakDuration / 2)
		m.restartManagementCluster()
		// A restart of the manager would hide a leak, so the second half has none.
		m.disableRestarts = true
		goroutines, connections := m.measureResourceUsage()
		m.runRoundsFor(*soakDuration / 2)
		goroutinesAfter, connectionsAfter := m.measureResourceUsage()

		AddReportEntry("soak", fmt.Sprintf("seed %d; %d rounds; goroutines %d, then %d; connections %d, then %d", *modelSeed, m.roundCount,
			goroutines, goroutinesAfter, connections, connectionsAfter))
		Expect(goroutinesAfter).To(BeNumerically("<=", goroutines+10))
		Expect(connectionsAfter).To(BeNumerically("<=", connections))
	})
})

func (m *model) runRoundsFor(duration time.Duration) {
	for endTime := time.Now().Add(duration); time.Now().Before(endTime); {
		m.runRound()
	}
}

// restartManagementCluster returns when the manager's watches have resumed after their backoff.
func (m *model) restartManagementCluster() {
	m.waitForConvergence()
	m.history.record("restart the management cluster")
	m.updateState(func() { m.oracle.isManagerDown = true })
	Expect(management.Restart(ctx)).To(Succeed())
	m.incrementCounter()
	m.selectAllClusters()
	m.updateState(func() { m.oracle.isManagerDown = false })
}

// selectAllClusters applies every permanent set to every cluster, with no conflict.
func (m *model) selectAllClusters() {
	m.waitForConvergence()
	labels := map[string]string{"addons": "on"}
	for _, name := range sharingSetNames {
		labels[name] = "on"
		m.editSet(m.sets[name], newModelConfigMaps("x", "o1"))
		if m.sets[name].isGone {
			m.createOrDeleteSet(m.sets[name])
		}
	}
	for _, c := range m.clusters {
		m.setLabels(c, labels)
	}
	m.waitForConvergence()
}

// measureResourceUsage counts the manager's goroutines and connections, in the same state on each call.
func (m *model) measureResourceUsage() (goroutines, connections int) {
	m.selectAllClusters()
	time.Sleep(5 * time.Second)
	for _, c := range m.clusters {
		connections += c.link.OpenConnectionCount()
	}
	return int(must(manager.ReadMetric(ctx, "go_goroutines"))), connections
}
