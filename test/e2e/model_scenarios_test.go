package e2e_test

// modelScenario is the part of a round that precedes convergence. It leaves no fault active, except in temporary sets.
type modelScenario struct {
	name       string
	run        func(m *model, target *modelCluster)
	isSoakOnly bool
}

func listModelScenarios() []modelScenario {
	return []modelScenario{
		{name: "label-flap", run: (*model).runLabelFlap},
		{name: "failed-job", run: (*model).runFailedJob},
		{name: "workload-outage", run: (*model).runWorkloadOutage},
		{name: "broken-peers", run: (*model).runBrokenPeers},
		{name: "unreadable-peer", run: (*model).runUnreadablePeer},
		{name: "etcd-restore", run: (*model).runEtcdRestore},
		{name: "token-rotation", run: (*model).runTokenRotation},
		{name: "error-burst", run: (*model).runErrorBurst},
		{name: "throttling-burst", run: (*model).runThrottlingBurst, isSoakOnly: true},
		{name: "link-failure", run: (*model).runLinkFailure, isSoakOnly: true},
		{name: "frozen-proxy", run: (*model).runFrozenProxy, isSoakOnly: true},
		{name: "random-steps", run: func(m *model, _ *modelCluster) { m.runSteps(15) }, isSoakOnly: true},
	}
}
