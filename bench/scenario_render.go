package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/render"
)

// runRenderScenario measures the renderer in this process, without servers. The time for the first cluster includes
// parsing. The time for each additional cluster covers only what differs between clusters.
func (e *benchmarkEnv) runRenderScenario(context.Context) error {
	inputs := map[string]*render.Input{}
	for _, source := range e.bundle.configMaps {
		inputs[source.Name] = render.FromConfigMap(source)
	}
	readInput := func(ref render.Ref) (*render.Input, error) { return inputs[ref.Name], nil }
	template, err := render.Compile(e.newSetContent())
	if err != nil {
		return errors.WithStack(err)
	}
	var firstDuration, additionalDuration time.Duration
	for i := range e.fleetSize + 1 {
		renderTarget, start := render.Target{Cluster: newCluster(i)}, time.Now()
		for _, source := range template.Render(renderTarget, readInput).Sources {
			if source.Err != nil {
				return source.Err
			}
		}
		if i == 0 {
			firstDuration = time.Since(start)
		} else {
			additionalDuration += time.Since(start)
		}
	}
	e.recordResult("Render the first cluster, ms", firstDuration.Seconds()*1000)
	e.recordResult(fmt.Sprintf("Render each of %d additional clusters, ms", e.fleetSize), additionalDuration.Seconds()*1000/float64(e.fleetSize))
	return nil
}
