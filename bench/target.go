package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/felixge/httpsnoop"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// target is a workload cluster. It observes the writes that the server accepts through its link, so every
// implementation is timed in the same way.
type target struct {
	// server is set for a real cluster, and handler for a simulated cluster.
	server  *framework.Server
	handler http.Handler
	link    *framework.Link

	mu sync.Mutex
	// pendingPaths are the API paths whose expected write has not been accepted yet.
	pendingPaths sets.Set[string]
	// completed receives the time at which pendingPaths becomes empty.
	completed chan time.Time
}

func newTarget(server *framework.Server, roundTrip time.Duration) (*target, error) {
	link, err := server.NewLink(roundTrip)
	if err != nil {
		return nil, err
	}
	t := &target{server: server, link: link}
	link.SetHook(t.observeRequest)
	return t, nil
}

// expectWrites replaces the expected writes with one write to each of paths.
func (t *target) expectWrites(paths ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pendingPaths, t.completed = sets.New(paths...), make(chan time.Time, 1)
}

// waitForWrites waits for the expected writes, and returns the time at which the server accepted the last one.
func (t *target) waitForWrites(ctx context.Context) (time.Time, error) {
	select {
	case lastWriteTime := <-t.completed:
		return lastWriteTime, nil
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		missing := sets.List(t.pendingPaths)
		return time.Time{}, errors.Wrapf(ctx.Err(), "%d objects were not written, including %v", len(missing), missing[:min(3, len(missing))])
	}
}

// observeRequest is the link's hook. It forwards r, and removes the path of an accepted write from pendingPaths.
func (t *target) observeRequest(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if !framework.NewRequest(r).IsWrite() {
		next.ServeHTTP(w, r)
		return
	}
	path := readObjectPath(r)
	status := httpsnoop.CaptureMetrics(next, w, r).Code
	// For an implementation that only creates objects, an object that already exists counts as written.
	alreadyExists := status == http.StatusConflict && r.Method == http.MethodPost
	if status/100 != 2 && !alreadyExists {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.pendingPaths.Has(path) {
		return
	}
	t.pendingPaths.Delete(path)
	if t.pendingPaths.Len() == 0 {
		t.completed <- time.Now()
	}
}

// readObjectPath returns the API path of the object that r writes. For a create it reads the name from r.Body, which it
// replaces with an unread copy.
func readObjectPath(r *http.Request) string {
	if r.Method != http.MethodPost {
		return r.URL.Path
	}
	body, _ := io.ReadAll(r.Body) // The server rejects a truncated body.
	r.Body = io.NopCloser(bytes.NewReader(body))
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(body, &object)
	return r.URL.Path + "/" + object.Name
}

// verifyMarker reads the marker from the server, bypassing the link, and returns an error unless it has expectedValue.
func (t *target) verifyMarker(ctx context.Context, expectedValue string) error {
	marker := &corev1.ConfigMap{}
	if t.server == nil {
		response := httptest.NewRecorder()
		t.handler.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, markerPath, nil))
		_ = json.Unmarshal(response.Body.Bytes(), marker) // An error response leaves the value empty, which is reported below.
	} else if err := t.server.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: markerName}, marker); err != nil {
		return errors.WithStack(err)
	}
	if marker.Data["value"] != expectedValue {
		return errors.Errorf("the marker has the value %q, expected %q", marker.Data["value"], expectedValue)
	}
	return nil
}
