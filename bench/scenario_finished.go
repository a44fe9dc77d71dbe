package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// runFinishedScenario measures the connections and memory that the manager retains for a simulated cluster after an
// ApplyOnce set has completed. The set contains only the marker: no pods run, so workloads would never become Ready.
func (e *benchmarkEnv) runFinishedScenario(ctx context.Context) error {
	if _, err := e.startSimulation(ctx); err != nil {
		return err
	}
	profilerAddress, err := e.servers.ReserveAddress()
	if err != nil {
		return err
	}
	if _, err := e.startManager(ctx, "--profiler-address="+profilerAddress); err != nil {
		return err
	}
	bytesBefore, err := readLiveMemory(ctx, profilerAddress)
	if err != nil {
		return err
	}
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: setName},
		Data:       map[string]string{markerKey: formatMarkerManifest(e.markerValue())},
	}
	set := newResourceSet(setName, addonsv1.Content{Resources: []addonsv1.Source{{Kind: addonsv1.ConfigMapKind, Name: setName}}})
	set.Spec.Strategy = addonsv1.ApplyOnce
	rowPrefix := fmt.Sprintf("%d simulated clusters, ApplyOnce of one object: ", e.fleetSize)
	createSet := func(ctx context.Context) error { return e.servers.Management.Apply(ctx, source, set) }
	m := measurement{row: rowPrefix + "first apply, s", targets: e.targets, paths: []string{markerPath}, trigger: createSet}
	if _, err := e.runMeasurement(ctx, m); err != nil {
		return err
	}
	if err := e.waitUntilIdle(ctx); err != nil {
		return err
	}
	bytesAfter, err := readLiveMemory(ctx, profilerAddress)
	connectionCount := 0
	for _, t := range e.targets {
		connectionCount += t.link.OpenConnectionCount()
	}
	e.recordResult(rowPrefix+"open connections after completion", float64(connectionCount))
	e.recordResult(rowPrefix+"heap and stack growth per cluster, KiB", (bytesAfter-bytesBefore)/1024/float64(e.fleetSize))
	return err
}

var memoryStatPattern = regexp.MustCompile(`(?m)^# (?:HeapAlloc|Stack) = (\d+)`)

// readLiveMemory returns the size of the manager's heap and stacks immediately after a garbage collection.
func readLiveMemory(ctx context.Context, profilerAddress string) (totalBytes float64, err error) {
	var profile []byte
	// Each request forces a collection. Several are needed, because buffers in a sync.Pool survive the first.
	for range 3 {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+profilerAddress+"/debug/pprof/heap?gc=1&debug=1", nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, errors.WithStack(err)
		}
		profile, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil {
			return 0, errors.WithStack(err)
		}
	}
	for _, match := range memoryStatPattern.FindAllSubmatch(profile, -1) {
		byteCount, _ := strconv.ParseFloat(string(match[1]), 64)
		totalBytes += byteCount
	}
	if totalBytes == 0 {
		return 0, errors.New("the heap profile contains no HeapAlloc or Stack value")
	}
	return totalBytes, nil
}
