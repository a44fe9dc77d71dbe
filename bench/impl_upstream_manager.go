package main

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourceset"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourcesetbinding"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// upstreamEnvVar makes this program run upstream's reconcilers. Its value is the name of the implementation.
const upstreamEnvVar = "BENCH_UPSTREAM"

const upstreamControllerName = "cluster-api-controller-manager"

// upstreamLimits are the client rate limits and the number of workers for each reconciler.
type upstreamLimits struct {
	managementQPS, workloadQPS     float32
	managementBurst, workloadBurst int
	workerCount                    int
}

// runUpstreamManager runs the ClusterResourceSet reconcilers, configured as in the main.go of Cluster API's core manager.
func runUpstreamManager(ctx context.Context, implementationName string) error {
	ctrl.SetLogger(klog.Background())
	limits := upstreamLimits{managementQPS: 100, managementBurst: 200, workloadQPS: 20, workloadBurst: 30, workerCount: 10}
	if implementationName == implUpstreamUnlimited {
		limits = upstreamLimits{managementQPS: 1e5, managementBurst: 1e5, workloadQPS: 1e5, workloadBurst: 1e5, workerCount: 100}
		if err := feature.MutableGates.SetFromMap(map[string]bool{string(feature.ReconcilerRateLimiting): false}); err != nil {
			return errors.WithStack(err)
		}
	}
	scheme, err := framework.NewScheme()
	if err != nil {
		return err
	}
	config := ctrl.GetConfigOrDie()
	config.QPS, config.Burst = limits.managementQPS, limits.managementBurst
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Metrics: metrics.Options{BindAddress: "0"},
		Cache: setup.ManagerCacheOptions(scheme, upstreamControllerName, "", 10*time.Minute), Client: setup.ManagerClientOptions(),
	})
	if err != nil {
		return errors.WithStack(err)
	}
	if err := setUpUpstreamReconcilers(ctx, manager, limits); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(manager.Start(ctx))
}

func setUpUpstreamReconcilers(ctx context.Context, manager ctrl.Manager, limits upstreamLimits) error {
	secretClient, err := setup.CreateSecretCachingClient(manager)
	if err != nil {
		return err
	}
	clusterCache, err := clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: secretClient, Cache: setup.ClusterCacheCacheOptions(),
		Client: setup.ClusterCacheClientOptions(upstreamControllerName, limits.workloadQPS, limits.workloadBurst),
	}, ctrlcontroller.Options{MaxConcurrentReconciles: 100})
	if err != nil {
		return err
	}
	metadataCache, err := cache.New(manager.GetConfig(), cache.Options{
		Scheme: manager.GetScheme(), Mapper: manager.GetRESTMapper(), HTTPClient: manager.GetHTTPClient(), DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return err
	}
	if err := manager.Add(metadataCache); err != nil {
		return err
	}
	controllerOptions := ctrlcontroller.Options{MaxConcurrentReconciles: limits.workerCount}
	setReconciler := &clusterresourceset.Reconciler{Client: manager.GetClient(), ClusterCache: clusterCache}
	if err := setReconciler.SetupWithManager(ctx, manager, controllerOptions, metadataCache); err != nil {
		return err
	}
	return (&clusterresourcesetbinding.Reconciler{Client: manager.GetClient()}).SetupWithManager(ctx, manager, controllerOptions)
}
