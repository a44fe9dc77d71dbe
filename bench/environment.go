package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/capi-resourceset/resourceset/test/framework"
)

const (
	setName = "bench"
	// idlePeriod is how long the links must carry no request to count as idle. It exceeds the one second that upstream
	// waits between reconciles.
	idlePeriod = 1500 * time.Millisecond
	// warmUpDelay covers the 5 seconds after a CRD is established, during which the API server delays creates.
	warmUpDelay = 5 * time.Second
)

// benchmarkEnv holds the servers and the state for one run of one experiment with one implementation.
type benchmarkEnv struct {
	options            *options
	bundle             *bundle
	roundTrip          time.Duration
	fleetSize          int
	implementationName string
	results            *table

	servers *framework.Environment
	// managementLink counts a controller's requests to the management cluster. It adds no latency by default.
	managementLink *framework.Link
	targets        []*target
	// objects are the objects of bundle, with their API paths.
	objects []resolvedObject
	// clusters are the Cluster objects that registerClusters has created.
	clusters []*clusterv1.Cluster
	// controller is the controller whose CPU time --cpu reports. It is nil until newController is called.
	controller controller
	// editCount is the number of edits so far. It determines the marker's value.
	editCount int
}

// runExperiment runs exp and stops its servers. A measurement that times out is logged and is not an error.
func (e *benchmarkEnv) runExperiment(ctx context.Context, exp experiment) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := exp.run(e, ctx)
	if e.servers != nil {
		e.servers.Close()
	}
	if errors.Is(err, errTimeout) {
		log.Printf("%s: %v", e.implementationName, err)
		return nil
	}
	return err
}

// startServers starts a management cluster and workloadCount workload clusters, and adds a target for each of the latter.
func (e *benchmarkEnv) startServers(ctx context.Context, workloadCount int) (err error) {
	log.Printf("%s: starting %d workload servers", e.implementationName, workloadCount)
	e.servers, err = framework.Start(ctx, framework.Options{Workloads: workloadCount, Workload: framework.ServerOptions{NoWebhooks: true}})
	if err != nil {
		return err
	}
	for _, server := range e.servers.Workloads {
		t, err := newTarget(server, e.roundTrip)
		if err != nil {
			return err
		}
		e.targets = append(e.targets, t)
	}
	if e.objects, err = e.bundle.resolveObjects(e.servers.Workloads[0].Client.RESTMapper()); err != nil {
		return err
	}
	if e.managementLink, err = e.servers.Management.NewLink(0); err != nil {
		return err
	}
	return sleep(ctx, warmUpDelay)
}

// newSelectorLabels returns the labels that every Cluster has and that the sets select.
func newSelectorLabels() map[string]string { return map[string]string{"addon": setName} }

func newCluster(index int) *clusterv1.Cluster {
	cluster := framework.NewCluster(metav1.NamespaceDefault, fmt.Sprintf("cluster-%04d", index), newSelectorLabels())
	cluster.Labels[shardLabel] = strconv.Itoa(index % shardCount)
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{fmt.Sprintf("10.%d.%d.0/24", index/256, index%256)}
	return cluster
}

// registerClusters creates a provisioned Cluster with the selector labels for each of targets.
func (e *benchmarkEnv) registerClusters(ctx context.Context, targets ...*target) error {
	for _, t := range targets {
		cluster := newCluster(len(e.clusters))
		e.clusters = append(e.clusters, cluster)
		if err := e.servers.Management.AddCluster(ctx, cluster, t.link); err != nil {
			return err
		}
		if err := e.servers.Management.MarkProvisioned(ctx, cluster); err != nil {
			return err
		}
	}
	return nil
}

// recordResult adds value to the implementation's cell in row.
func (e *benchmarkEnv) recordResult(row string, value float64) {
	e.results.addResult(row, e.implementationName, result{value: value})
}

func (e *benchmarkEnv) listObjectPaths() []string {
	paths := make([]string, len(e.objects))
	for i, object := range e.objects {
		paths[i] = object.path
	}
	return paths
}

// markerValue returns the desired value of the marker.
func (e *benchmarkEnv) markerValue() string { return fmt.Sprint("edit-", e.editCount) }

// countRequests returns how many requests to the targets since the last resetRequests satisfy matches.
func (e *benchmarkEnv) countRequests(matches func(framework.Request) bool) (count int) {
	for _, t := range e.targets {
		count += len(t.link.Requests().Filter(matches))
	}
	return count
}

func (e *benchmarkEnv) countRequestsPerCluster() float64 {
	return float64(e.countRequests(func(framework.Request) bool { return true })) / float64(len(e.targets))
}

// resetRequests clears the request log of every link.
func (e *benchmarkEnv) resetRequests() {
	e.managementLink.ResetRequests()
	for _, t := range e.targets {
		t.link.ResetRequests()
	}
}

// waitUntilIdle waits until no link has carried a new request for idlePeriod, and no request to a target other than
// a watch is in flight. Health probes of the targets do not count as new requests.
func (e *benchmarkEnv) waitUntilIdle(ctx context.Context) error {
	requestCount := -1
	err := wait.PollUntilContextTimeout(ctx, idlePeriod, e.options.timeout, true, func(context.Context) (bool, error) {
		previousCount := requestCount
		requestCount = e.countRequests(func(r framework.Request) bool { return r.Path != "/" }) + len(e.managementLink.Requests())
		inFlightCount := e.countRequests(func(r framework.Request) bool { return r.Open && !r.IsWatch() })
		return requestCount == previousCount && inFlightCount == 0, nil
	})
	return errors.Wrap(err, "failed to wait until the links are idle")
}

// runSteps runs steps in order and stops at the first error.
func runSteps(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sleep waits for duration. It returns an error if ctx is done first.
func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return errors.WithStack(ctx.Err())
	case <-time.After(duration):
		return nil
	}
}
