package main

import (
	"context"
	"log"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/simulated"
)

// simulation is a real management cluster with simulated workload clusters. The bundle and each side bundle are
// separate sets.
type simulation struct {
	env         *benchmarkEnv
	model       *simulated.Model
	sideBundles []*bundle
	// objectPaths are the API paths of the objects of all sets.
	objectPaths []string
}

// startSimulation starts the servers and replaces e.targets with e.fleetSize simulated clusters. The one real workload
// server is only used to build the model and to resolve kinds.
func (e *benchmarkEnv) startSimulation(ctx context.Context) (*simulation, error) {
	if err := e.startServers(ctx, 1); err != nil {
		return nil, err
	}
	model, err := simulated.NewModel(ctx, e.servers.Workloads[0].Config)
	if err != nil {
		return nil, err
	}
	s := &simulation{env: e, model: model, objectPaths: e.listObjectPaths()}
	for _, dir := range e.options.sideBundleDirs {
		if err := s.addSideBundle(ctx, dir); err != nil {
			return nil, err
		}
	}
	log.Printf("%s: registering %d simulated clusters", e.implementationName, e.fleetSize)
	e.targets = nil
	for range e.fleetSize {
		if _, err := s.addCluster(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// addSideBundle loads the bundle in dir and creates its sources in the management cluster.
func (s *simulation) addSideBundle(ctx context.Context, dir string) error {
	sideBundle, err := loadBundle(dir)
	if err != nil {
		return err
	}
	// loadBundle names the sources after setName, which would collide with the sources of the main bundle.
	if sideBundle.configMaps, err = framework.LoadBundle(metav1.NamespaceDefault, sideBundle.name, dir); err != nil {
		return err
	}
	objects, err := sideBundle.resolveObjects(s.env.servers.Workloads[0].Client.RESTMapper())
	if err != nil {
		return err
	}
	for _, object := range objects {
		s.objectPaths = append(s.objectPaths, object.path)
	}
	s.sideBundles = append(s.sideBundles, sideBundle)
	return s.env.servers.Management.Apply(ctx, sideBundle.configMaps.Objects()...)
}

// addCluster registers a simulated cluster. The returned target already expects a write to each of s.objectPaths.
func (s *simulation) addCluster(ctx context.Context) (*target, error) {
	server := s.model.NewServer()
	link, err := s.env.servers.NewLink(server, s.env.roundTrip)
	if err != nil {
		return nil, err
	}
	t := &target{handler: server, link: link}
	link.SetHook(t.observeRequest)
	t.expectWrites(s.objectPaths...)
	s.env.targets = append(s.env.targets, t)
	return t, s.env.registerClusters(ctx, t)
}

func (s *simulation) countSets() int { return 1 + len(s.sideBundles) }

// createSets creates a set for each side bundle, and then the set for the main bundle.
func (s *simulation) createSets(ctx context.Context, c controller) error {
	for _, sideBundle := range s.sideBundles {
		if err := s.env.servers.Management.Client.Create(ctx, c.newSet(sideBundle.name, sideBundle.configMaps.Sources())); err != nil {
			return errors.WithStack(err)
		}
	}
	return c.startInstall(ctx)
}
