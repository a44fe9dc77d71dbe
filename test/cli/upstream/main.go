// This program runs Cluster API's ClusterResourceSet reconcilers for the migration tests.
// Unlike the complete core manager, it needs only three CRDs and does not reconcile the Clusters of other specs.
package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/controllers/remote"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourceset"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterresourcesetbinding"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	ctrl.SetLogger(klog.Background())
	if err := runManager(ctrl.SetupSignalHandler()); err != nil {
		klog.Fatal(err)
	}
}

func runManager(ctx context.Context) error {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1.AddToScheme, upstreamv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"},
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}}}},
	})
	if err != nil {
		return err
	}
	clusterCache, err := clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: manager.GetClient(),
		Client:       clustercache.ClientOptions{UserAgent: remote.DefaultClusterAPIUserAgent("cluster-api-controller-manager")},
	}, controller.Options{})
	if err != nil {
		return err
	}
	setReconciler := &clusterresourceset.Reconciler{Client: manager.GetClient(), ClusterCache: clusterCache}
	if err := setReconciler.SetupWithManager(ctx, manager, controller.Options{}, manager.GetCache()); err != nil {
		return err
	}
	bindingReconciler := &clusterresourcesetbinding.Reconciler{Client: manager.GetClient()}
	if err := bindingReconciler.SetupWithManager(ctx, manager, controller.Options{}); err != nil {
		return err
	}
	return manager.Start(ctx)
}
