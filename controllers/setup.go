package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=resourcesets;globalresourcesets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=resourcesetbindings,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=addons.cluster.x-k8s.io,resources=resourcesets/status;globalresourcesets/status;resourcesetbindings/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Options configures the reconcilers.
type Options struct {
	// WatchFilter, if not empty, limits them to sets and Clusters with that value of the watch-filter label.
	WatchFilter string
	// GlobalSetsEnabled enables GlobalResourceSet.
	GlobalSetsEnabled bool
}

// sharedState is the in-memory state through which the set and binding reconcilers cooperate.
type sharedState struct {
	bindings  *management.BindingCache
	sources   *source.Cache
	templates desiredstate.TemplateCache
	locks     objectLocks
	metrics   *controllerMetrics

	bindingQueue *scheduler.Queue[management.BindingKey]
	setEvents    *setEventSource
	// deletedWithoutFinalizer has the deleted sets that still have bindings. See wasDeletedWithoutFinalizer.
	deletedWithoutFinalizer stateMap[management.SetKey, struct{}]
}

// SetupWithManager adds all reconcilers to mgr, whose cache must have the options of NewCacheOptions.
func SetupWithManager(ctx context.Context, mgr manager.Manager, options Options) error {
	shared := &sharedState{
		bindings:     management.NewBindingCache(),
		metrics:      newControllerMetrics(metrics.Registry),
		bindingQueue: scheduler.NewQueue[management.BindingKey]("resourcesetbinding"),
		setEvents:    newSetEventSource(),
	}
	cachedReader := management.Reader{
		Client: mgr.GetCache(), Bindings: shared.bindings, GlobalSetsEnabled: options.GlobalSetsEnabled, WatchFilter: options.WatchFilter,
	}
	shared.sources = source.NewLimitedCache(mgr.GetAPIReader(), cachedReader.ListSets)
	apiReader := cachedReader
	apiReader.Client = mgr.GetAPIReader()
	recorder := mgr.GetEventRecorder("resourceset")

	bindingReconciler := &ResourceSetBindingReconciler{
		client: mgr.GetClient(), recorder: recorder, cachedReader: cachedReader, apiReader: apiReader, shared: shared,
	}
	if err := bindingReconciler.SetupWithManager(ctx, mgr); err != nil {
		return err
	}
	setReconciler := &ResourceSetReconciler{
		client: mgr.GetClient(), recorder: recorder, cachedReader: cachedReader, apiReader: apiReader, shared: shared,
	}
	if err := setReconciler.SetupWithManager(mgr); err != nil {
		return err
	}
	labelReconciler := &MoveLabelReconciler{client: mgr.GetClient(), cachedReader: cachedReader}
	return labelReconciler.SetupWithManager(mgr)
}
