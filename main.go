// The manager runs the ResourceSet controllers in a management cluster.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/capi-resourceset/resourceset/controllers"
	"github.com/capi-resourceset/resourceset/internal/setup"
)

// version is set by the release build.
var version = "dev"

// The diagnostics endpoint authenticates and authorizes its callers with the API server.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

func main() {
	options := setup.AddFlags(pflag.CommandLine)
	pflag.Parse()
	if options.Version {
		fmt.Println(version)
		return
	}
	if _, found := os.LookupEnv("GOGC"); !found {
		setup.TuneGC()
	}
	if err := runManager(ctrl.SetupSignalHandler(), options); err != nil {
		klog.ErrorS(nil, "The manager cannot run", "cause", err.Error())
		klog.Flush()
		os.Exit(1)
	}
}

func runManager(ctx context.Context, options *setup.Options) error {
	if err := logsv1.ValidateAndApply(options.Logging, nil); err != nil {
		return errors.WithStack(err)
	}
	ctrl.SetLogger(klog.Background())
	if limit := os.Getenv(setup.MemoryLimitVariable); limit != "" && os.Getenv("GOMEMLIMIT") == "" {
		if err := setup.SetMemoryLimit(limit); err != nil {
			return err
		}
	}
	if options.GlobalSetsEnabled() && options.Namespace != "" {
		return errors.New("GlobalResourceSet serves all namespaces, so it cannot be combined with --namespace")
	}
	mgr, err := setup.NewManager(options, controllers.NewCacheOptions(options.Namespace), version)
	if err != nil {
		return err
	}
	if err := controllers.SetupWithManager(ctx, mgr, controllers.Options{WatchFilter: options.WatchFilter, GlobalSetsEnabled: options.GlobalSetsEnabled()}); err != nil {
		return err
	}
	klog.InfoS("Starting the manager", "version", version)
	return errors.WithStack(mgr.Start(ctx))
}
