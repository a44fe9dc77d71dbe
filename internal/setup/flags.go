// Package setup creates the manager from its flags, which are those of every Cluster API provider.
package setup

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/featuregate"
	logsv1 "k8s.io/component-base/logs/api/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capiflags "sigs.k8s.io/cluster-api/util/flags"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

const globalSetsFeature featuregate.Feature = addonsv1.GlobalResourceSetKind

// Options has the values of the flags.
type Options struct {
	Namespace, WatchFilter                    string
	HealthAddress, ProfilerAddress            string
	LeaderElect, Version                      bool
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
	SyncPeriod                                time.Duration
	QPS                                       float32
	Burst                                     int
	Diagnostics                               capiflags.ManagerOptions
	Logging                                   *logsv1.LoggingConfiguration

	gates featuregate.MutableFeatureGate
}

// AddFlags defines the flags in set.
func AddFlags(set *pflag.FlagSet) *Options {
	o := &Options{Logging: logsv1.NewLoggingConfiguration(), gates: featuregate.NewFeatureGate()}
	set.StringVar(&o.Namespace, "namespace", "", "Serve only this namespace. The default is all.")
	set.StringVar(&o.WatchFilter, "watch-filter", "", "Serve only sets and Clusters that have this value of the label "+clusterv1.WatchLabel+".")
	set.StringVar(&o.HealthAddress, "health-addr", ":9440", "Address of /healthz and /readyz, or 0 for none.")
	set.StringVar(&o.ProfilerAddress, "profiler-address", "", "Address of the pprof endpoints, without authentication. The default is none.")
	set.BoolVar(&o.LeaderElect, "leader-elect", false, "Enable leader election, so that several replicas can run.")
	set.DurationVar(&o.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "How long the others wait for a silent leader.")
	set.DurationVar(&o.RenewDeadline, "leader-elect-renew-deadline", 10*time.Second, "How long the leader tries to renew its Lease before it exits.")
	set.DurationVar(&o.RetryPeriod, "leader-elect-retry-period", 2*time.Second, "Time between attempts to take or renew the Lease.")
	set.DurationVar(&o.SyncPeriod, "sync-period", 10*time.Minute, "Time between replays of the cache. A replay sends no requests.")
	set.Float32Var(&o.QPS, "kube-api-qps", -1, "Requests per second to the management cluster. Negative leaves the limit to its priority and fairness.")
	set.IntVar(&o.Burst, "kube-api-burst", 200, "Burst above --kube-api-qps.")
	set.BoolVar(&o.Version, "version", false, "Print the version and exit.")
	capiflags.AddManagerOptions(set, &o.Diagnostics)
	logsv1.AddFlags(o.Logging, set)
	utilruntime.Must(o.gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{globalSetsFeature: {PreRelease: featuregate.Alpha}}))
	o.gates.AddFlag(set)
	// controller-runtime defines --kubeconfig there.
	set.AddGoFlagSet(flag.CommandLine)
	return o
}

// GlobalSetsEnabled reports whether GlobalResourceSet is enabled.
func (o *Options) GlobalSetsEnabled() bool { return o.gates.Enabled(globalSetsFeature) }

// LeaseName returns a different name for each shard, so that shards in one namespace elect their leaders independently.
func (o *Options) LeaseName() string {
	const name = "capi-resourceset-leader"
	if o.Namespace == "" && o.WatchFilter == "" {
		return name
	}
	shard := sha256.Sum256([]byte(strings.Join([]string{o.Namespace, o.WatchFilter}, "/")))
	return fmt.Sprintf("%s-%x", name, shard[:5])
}
