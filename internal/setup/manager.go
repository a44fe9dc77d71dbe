package setup

import (
	"net/http"
	"os"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	capiflags "sigs.k8s.io/cluster-api/util/flags"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/capi-resourceset/resourceset/internal/management"
)

// NewManager returns a manager with health probes and no controllers. version is sent in its user agent.
func NewManager(options *Options, cacheOptions cache.Options, version string) (ctrl.Manager, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	config.QPS, config.Burst, config.UserAgent = options.QPS, options.Burst, "resourceset-manager/"+version
	scheme, err := management.NewScheme()
	if err != nil {
		return nil, err
	}
	_, metrics, err := capiflags.GetManagerOptions(options.Diagnostics)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	cacheOptions.SyncPeriod = &options.SyncPeriod
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Cache: cacheOptions, Metrics: *metrics,
		HealthProbeBindAddress: options.HealthAddress, PprofBindAddress: options.ProfilerAddress,
		LeaderElection: options.LeaderElect, LeaderElectionID: options.LeaseName(), LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
		LeaderElectionResourceLock: resourcelock.LeasesResourceLock, LeaderElectionReleaseOnCancel: true,
		LeaseDuration: &options.LeaseDuration, RenewDeadline: &options.RenewDeadline, RetryPeriod: &options.RetryPeriod,
	})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return mgr, addProbes(mgr)
}

func addProbes(mgr ctrl.Manager) error {
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(mgr.AddReadyzCheck("caches", func(request *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the caches have not synced")
		}
		return nil
	}))
}
