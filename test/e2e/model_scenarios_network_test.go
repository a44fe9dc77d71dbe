package e2e_test

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/gomega"
)

func (m *model) runTokenRotation(target *modelCluster) {
	m.startImageRollout()
	for range 3 {
		m.history.record("rotate the token of %s", target)
		Expect(management.RotateCredentials(ctx, target.object, target.link)).To(Succeed())
		m.runSteps(2)
	}
}

func (m *model) runErrorBurst(target *modelCluster) {
	m.runBurst(target, modelBurst{status: http.StatusInternalServerError})
}

func (m *model) runThrottlingBurst(target *modelCluster) {
	m.runBurst(target, modelBurst{status: http.StatusTooManyRequests, retryAfterSeconds: 1 + m.random.IntN(2)})
}

// runBurst rejects requests to target from the first write of a rollout on.
func (m *model) runBurst(target *modelCluster, burst modelBurst) {
	duration := 3 * time.Second
	burst.writesOnly = true
	if m.isSoak {
		duration += time.Duration(m.random.IntN(10)) * time.Second
		burst.writesOnly = m.random.IntN(2) == 0
	}
	m.impairCluster(target, fmt.Sprintf("reject requests for %s from the write of %s on: %+v", duration, agentSetName, burst))
	m.waitForWrite(target, agentSetName, m.startImageRollout, func() { target.faults.burst.Store(&burst) })
	endTime := time.Now().Add(duration)
	// A restart would reset the manager's count of consecutive errors.
	wereRestartsDisabled := m.disableRestarts
	m.disableRestarts = true
	m.runSteps(8)
	m.disableRestarts = wereRestartsDisabled
	time.Sleep(time.Until(endTime))
	m.recoverCluster(target)
}

// runLinkFailure repeatedly breaks the link to target below TLS.
func (m *model) runLinkFailure(target *modelCluster) {
	failures := map[string]func(){"disconnect": target.link.Disconnect, "hang": target.link.Hang, "close connections": target.link.CloseConnections}
	name := pickRandom(m.random, []string{"disconnect", "hang", "close connections"})
	m.startImageRollout()
	for range 3 + m.random.IntN(8) {
		m.impairCluster(target, name)
		failures[name]()
		m.incrementCounter()
		m.runSteps(2)
		if m.random.IntN(4) == 0 {
			m.recoverCluster(target)
			m.runSteps(1)
		}
	}
	m.recoverCluster(target)
}

// runFrozenProxy hides an outage behind a frozen API server. Nothing is edited until the status reflects it, because a
// write that times out would reveal the freeze.
func (m *model) runFrozenProxy(target *modelCluster) {
	m.waitForConvergence()
	m.impairCluster(target, "freeze the API server behind its proxy")
	target.faults.isFrozen.Store(true)
	m.setOutage(target, true)
	m.waitForOutageStatus(target)
	m.runSteps(4)
	m.setOutage(target, false)
	m.recoverCluster(target)
}
