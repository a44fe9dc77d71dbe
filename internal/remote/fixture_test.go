package remote

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/capi-resourceset/resourceset/internal/live"
)

const (
	recordPath = "/record"
	// initialEventsEnd is the bookmark that completes the sync of a watch.
	initialEventsEnd = `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"1","annotations":{"k8s.io/initial-events-end":"true"}}}}`
)

var (
	testClusterKey = types.NamespacedName{Namespace: "ns", Name: "a"}
	configMapScope = live.WatchScope{Namespace: "ns", Resource: live.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}}
	configMapsPath = configMapScope.Resource.Path("ns", "")
)

// fault replaces the response to a request, unless both of its results are nil.
type fault func(*http.Request) (*http.Response, error)

type loggedRequest struct {
	Path, Token string
	Time        time.Time
}

// memoryServer is a transport that responds without a socket, so that it works with the clock of synctest.
type memoryServer struct {
	mu       sync.Mutex
	fault    fault
	requests []loggedRequest
	// stream is the body of the latest watch.
	stream *io.PipeWriter
}

func (s *memoryServer) newConfig(token string) *rest.Config {
	return &rest.Config{Host: "http://127.0.0.1", BearerToken: token, WrapTransport: func(http.RoundTripper) http.RoundTripper { return s }}
}

func (s *memoryServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.requests = append(s.requests, loggedRequest{Path: r.URL.Path, Token: getToken(r), Time: time.Now()})
	inject := s.fault
	s.mu.Unlock()
	if inject != nil {
		if response, err := inject(r); response != nil || err != nil {
			return response, err
		}
	}
	if !r.URL.Query().Has("watch") {
		return newResponse(http.StatusOK, "", `{"kind":"APIGroupDiscoveryList","metadata":{"uid":"cluster-uid"}}`), nil
	}
	reader, writer := io.Pipe()
	context.AfterFunc(r.Context(), func() { _ = writer.CloseWithError(r.Context().Err()) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stream = writer
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(io.MultiReader(strings.NewReader(initialEventsEnd), reader))}, nil
}

func (s *memoryServer) setFault(inject fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = inject
}

func (s *memoryServer) getStream() *io.PipeWriter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stream
}

// takeRequests returns and clears the request log. With paths, it returns only the requests for those.
func (s *memoryServer) takeRequests(paths ...string) []loggedRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return slices.DeleteFunc(requests, func(r loggedRequest) bool { return len(paths) > 0 && !slices.Contains(paths, r.Path) })
}

func getToken(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func newResponse(code int, retryAfter, body string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Retry-After", retryAfter)
	recorder.WriteHeader(code)
	recorder.Body.WriteString(body)
	return recorder.Result()
}

// rejectRequests responds with code to the requests for paths, or to all if there are none.
func rejectRequests(code int, retryAfter string, paths ...string) fault {
	return func(r *http.Request) (*http.Response, error) {
		if len(paths) > 0 && !slices.Contains(paths, r.URL.Path) {
			return nil, nil
		}
		return newResponse(code, retryAfter, ""), nil
	}
}

func hangRequest(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func failInTransport(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }

// clusterFixture is a pool with one subscriber, which calls Acquire on each notification as the controller does.
type clusterFixture struct {
	*WithT
	ctx    context.Context
	pool   *Pool
	server *memoryServer

	mu     sync.Mutex
	config *rest.Config
	// results has the result of Acquire after each notification.
	results            []connectResult
	reconnectCallCount int
}

// runWithCluster calls test with a fake clock and a fixture that has not connected yet.
func runWithCluster(t *testing.T, test func(f *clusterFixture)) {
	synctest.Test(t, func(t *testing.T) {
		server := &memoryServer{}
		test(&clusterFixture{WithT: NewWithT(t), ctx: t.Context(), pool: NewPool(t.Context()), server: server, config: server.newConfig("first")})
	})
}

func (f *clusterFixture) acquireConnection() (*Connection, error) {
	f.mu.Lock()
	config := f.config
	f.mu.Unlock()
	return f.pool.Acquire(testClusterKey, config, Subscriber{
		Name: "set", Prefetch: Request{Path: recordPath}, ExpectsReachable: true,
		OnChange: func() {
			conn, err := f.acquireConnection()
			f.mu.Lock()
			defer f.mu.Unlock()
			f.results = append(f.results, connectResult{conn: conn, err: err})
		},
		OnReconnect: func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.reconnectCallCount++
		},
	})(f.ctx)
}

// connectAndWatch returns a connection with a synced watch, and clears the request log.
func (f *clusterFixture) connectAndWatch() *Connection {
	conn, err := f.acquireConnection()
	f.Expect(err).NotTo(HaveOccurred())
	conn.SetWatches("set", []live.WatchScope{configMapScope}, func() {})
	synctest.Wait()
	f.Expect(conn.WatchStatus(configMapScope).Synced).To(BeTrue())
	f.server.takeRequests()
	return conn
}

func (f *clusterFixture) setConfig(config *rest.Config) (*Connection, error) {
	f.mu.Lock()
	f.config = config
	f.mu.Unlock()
	defer synctest.Wait()
	return f.acquireConnection()
}

// listNotifiedErrors returns the errors that the subscriber has received after a notification.
func (f *clusterFixture) listNotifiedErrors() (errs []error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, result := range f.results {
		if result.err != nil {
			errs = append(errs, result.err)
		}
	}
	return errs
}

// getNotifiedConnection returns the connection that the subscriber received after the last notification, or nil.
func (f *clusterFixture) getNotifiedConnection() *Connection {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.results) == 0 {
		return nil
	}
	return f.results[len(f.results)-1].conn
}

func (f *clusterFixture) sendWrite(conn *Connection, path string) error {
	_, err := conn.Do(f.ctx, Request{Method: http.MethodPatch, Path: path, Body: []byte("{}")})
	return err
}

func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
