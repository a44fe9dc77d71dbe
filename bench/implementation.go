package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// The names of the implementations, as used in --contenders and in column headers.
const (
	implBaseline          = "floor"
	implBaselineCold      = "floor-cold"
	implResourceSet       = "resourceset"
	implConnected         = "connected"
	implTemplated         = "templated"
	implUpstream          = "upstream"
	implUpstreamUnlimited = "upstream-lifted"
	implFlux              = "flux"
	implFluxCold          = "flux-cold"
	implKubectl           = "kubectl"
	implCLI               = "cli"
)

// listBuiltInImplementations returns the names of the implementations in column order.
func listBuiltInImplementations() []string {
	return []string{
		implBaseline, implBaselineCold, implResourceSet, implConnected, implTemplated,
		implUpstream, implUpstreamUnlimited, implFlux, implFluxCold, implKubectl, implCLI,
	}
}

// implementation is a tool under test that applies a bundle to workload clusters.
type implementation interface {
	// setUp does the work that is excluded from the measurement of the first apply.
	setUp(ctx context.Context) error
	// startInstall starts the first apply. It does not wait for the result.
	startInstall(ctx context.Context) error
	// startEdit starts to update the marker to benchmarkEnv.markerValue. It does not wait for the result.
	startEdit(ctx context.Context) error
}

// controller is an implementation that runs against a management cluster.
type controller interface {
	implementation
	// process returns the controller's process. It is valid after setUp.
	process() *framework.Process
	// newSet returns a set of the controller's own kind that has the Reconcile strategy and selects every Cluster.
	newSet(name string, sources []addonsv1.Source) client.Object
	// countApplied returns the number of pairs of set and cluster that the controller reports as applied.
	countApplied(ctx context.Context) (int, error)
}

// newImplementation returns the implementation that e.implementationName identifies.
func (e *benchmarkEnv) newImplementation() implementation {
	switch e.implementationName {
	case implBaseline:
		return &directImplementation{env: e, connect: e.connectBaseline}
	case implFlux:
		return &directImplementation{env: e, connect: e.connectFlux}
	case implBaselineCold:
		return &directImplementation{env: e, connect: connectLazily(e.connectBaseline)}
	case implFluxCold:
		return &directImplementation{env: e, connect: connectLazily(e.connectFlux)}
	case implKubectl, implCLI:
		return &directImplementation{env: e, connect: e.connectCommand}
	}
	return e.newController()
}

// newController returns the controller that e.implementationName identifies, and stores it in e.controller.
func (e *benchmarkEnv) newController() controller {
	if e.implementationName == implUpstream || e.implementationName == implUpstreamUnlimited {
		e.controller = &upstreamController{env: e}
	} else {
		e.controller = &resourceSetController{env: e}
	}
	return e.controller
}
