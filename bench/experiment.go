package main

import (
	"context"
	"slices"
)

// experiment is a group of scenarios that share one set of newly started servers.
type experiment struct {
	scenarios []string
	// implementations are the names of the implementations that the experiment supports.
	implementations []string
	run             func(*benchmarkEnv, context.Context) error
	// usesFleetSize is true if the experiment runs once for each value of --fleet-sizes.
	usesFleetSize bool
}

func listExperiments() []experiment {
	controllers := []string{implResourceSet, implUpstream, implUpstreamUnlimited}
	resourceSetOnly := []string{implResourceSet}
	return []experiment{
		{scenarios: listLifecycleScenarios(), implementations: listBuiltInImplementations(), run: (*benchmarkEnv).runLifecycleScenarios},
		{scenarios: []string{"fleet"}, implementations: controllers, run: (*benchmarkEnv).runFleetScenario, usesFleetSize: true},
		{scenarios: []string{"scale"}, implementations: controllers, run: (*benchmarkEnv).runScaleScenario, usesFleetSize: true},
		{scenarios: []string{"finished"}, implementations: resourceSetOnly, run: (*benchmarkEnv).runFinishedScenario, usesFleetSize: true},
		{scenarios: []string{"unrelated"}, implementations: resourceSetOnly, run: (*benchmarkEnv).runUnrelatedScenario},
		{scenarios: []string{"rollout"}, implementations: resourceSetOnly, run: (*benchmarkEnv).runRolloutScenario},
		{scenarios: []string{"render"}, implementations: []string{implResourceSet, implTemplated}, run: (*benchmarkEnv).runRenderScenario, usesFleetSize: true},
		{scenarios: []string{"commands"}, implementations: []string{implCLI, implKubectl}, run: (*benchmarkEnv).runCommandsScenario},
	}
}

func listScenarios() []string {
	var names []string
	for _, exp := range listExperiments() {
		names = append(names, exp.scenarios...)
	}
	return names
}

// listFleetSizes returns the fleet sizes to run with. An experiment that uses no fleet size runs once, with size 0.
func (exp experiment) listFleetSizes(o *options) []int {
	if !exp.usesFleetSize {
		return []int{0}
	}
	return o.fleetSizes
}

// shouldRun reports whether the experiment supports implementationName and o selects one of its scenarios.
// An entry of --managers is supported wherever implResourceSet is.
func (exp experiment) shouldRun(o *options, implementationName string) bool {
	if o.findManagerPath(implementationName) != "" {
		implementationName = implResourceSet
	}
	return slices.Contains(exp.implementations, implementationName) && slices.ContainsFunc(exp.scenarios, o.hasScenario)
}
