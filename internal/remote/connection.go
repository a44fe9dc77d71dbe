package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"k8s.io/utils/lru"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// probeTimeout limits a dial, and each request that opens or checks a connection.
const probeTimeout = 5 * time.Second

// The paths that a probe requests.
const (
	readinessPath      = "/readyz"
	versionPath        = "/version"
	coreDiscoveryPath  = "/api"
	groupDiscoveryPath = "/apis"
	identityPath       = "/api/v1/namespaces/kube-system"
)

// Connection is a connection to one cluster. It is safe for concurrent use.
type Connection struct {
	// ClusterUID is the UID of the kube-system Namespace, which identifies the cluster.
	ClusterUID types.UID
	// ClusterCreationTime is the creation time of kube-system, but no later than the time when the connection opened.
	ClusterCreationTime time.Time

	client      *http.Client
	serverURL   string
	readLimiter *readLimiter
	token       *bearerToken
	throttle    *throttle
	// waitsForThrottle makes Do wait for the end of a Retry-After delay, instead of failing.
	waitsForThrottle bool
	lastResponseTime atomic.Pointer[time.Time]
	// ctx is cancelled by closeWithError, which ends every request and watch.
	ctx             context.Context
	closeWithError  context.CancelCauseFunc
	identityChecks  singleflight.Group
	onIdentityCheck func(error)
	discovery       atomic.Pointer[live.Discovery]
	// discoveryCache maps a hash of the discovery documents to a function that returns them parsed.
	discoveryCache *lru.Cache
	version        atomic.Pointer[string]
	// rejections is the set of rejection keys that RecordRejection has stored.
	rejections *lru.Cache

	mu            sync.Mutex
	watches       map[live.WatchScope]*watch
	subscriptions map[string]subscription
	prefetched    map[string]prefetchResult
}

// Connect opens a connection if the API server is ready. The connection stays open until ctx is cancelled, Close is
// called or a request fails in transport. The prefetch requests are sent in the same round trip; see GetPrefetched.
// During a Retry-After delay, Do waits.
func Connect(ctx context.Context, config *rest.Config, prefetch ...Request) (*Connection, error) {
	c, err := openConnection(ctx, config, connectionOptions{discoveryCache: lru.New(1), prefetch: prefetch, token: &bearerToken{}, throttle: &throttle{}})
	if err != nil {
		return nil, err
	}
	c.waitsForThrottle = true
	return c, nil
}

type connectionOptions struct {
	discoveryCache *lru.Cache
	prefetch       []Request
	// token and throttle outlive the connection.
	token    *bearerToken
	throttle *throttle
	// onIdentityCheck is optional. It receives the result of each check that verifyIdentity sends.
	onIdentityCheck func(error)
}

func openConnection(ctx context.Context, config *rest.Config, options connectionOptions) (*Connection, error) {
	c, err := newConnection(ctx, config, options)
	if err != nil {
		return nil, err
	}
	if err := c.sendInitialRequests(c.ctx, options.prefetch); err != nil {
		c.Close()
		return nil, err
	}
	go c.monitorLiveness()
	return c, nil
}

func newConnection(ctx context.Context, config *rest.Config, options connectionOptions) (*Connection, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: probeTimeout, KeepAlive: 30 * time.Second}).DialContext)
	config = rest.CopyConfig(config)
	config.Dial, config.Timeout, config.UserAgent = dialer.DialContext, 0, "resourceset"
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	// A redirect would let a workload cluster point the manager, and its token, at another host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	serverURL, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	c := &Connection{
		client:          client,
		serverURL:       strings.TrimSuffix(serverURL.String(), "/"),
		readLimiter:     newReadLimiter(),
		token:           options.token,
		throttle:        options.throttle,
		discoveryCache:  options.discoveryCache,
		onIdentityCheck: options.onIdentityCheck,
		rejections:      lru.New(maxRecordedRejections),
		watches:         map[live.WatchScope]*watch{},
		subscriptions:   map[string]subscription{},
		prefetched:      map[string]prefetchResult{},
	}
	c.ctx, c.closeWithError = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, dialer.CloseAll)
	return c, nil
}

// sendInitialRequests reads readiness, discovery, the version, the cluster's identity and prefetch in one round trip.
// The other requests wait for the TLS handshake of the readiness request, so that they share its connection.
func (c *Connection) sendInitialRequests(ctx context.Context, prefetch []Request) error {
	handshakeDone := make(chan struct{})
	signalHandshake := sync.OnceFunc(func() { close(handshakeDone) })
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { signalHandshake() }}
	readiness := make(chan error, 1)
	go func() { readiness <- c.checkReadiness(httptrace.WithClientTrace(ctx, trace)) }()
	select {
	case err := <-readiness:
		if err != nil {
			return err
		}
		readiness <- nil // It is received again below.
	case <-handshakeDone:
	}
	var group errgroup.Group
	for _, request := range prefetch {
		group.Go(func() error {
			c.prefetchResponse(ctx, request)
			return nil
		})
	}
	group.Go(func() error { return c.RefreshDiscovery(ctx) })
	group.Go(func() error { return c.RefreshVersion(ctx) })
	group.Go(func() error { return c.readIdentity(ctx) })
	if err := <-readiness; err != nil {
		return err
	}
	return errors.WithStack(group.Wait())
}

func (c *Connection) checkReadiness(ctx context.Context) error {
	_, err := c.Do(ctx, Request{Path: readinessPath, Timeout: probeTimeout})
	if err != nil && c.Err() == nil {
		return notReadyError{statusCode: extractStatusCode(err)}
	}
	return err
}

// notReadyError omits the response's body, because that lists every check and changes with each probe.
type notReadyError struct{ statusCode int32 }

func (e notReadyError) Error() string {
	return fmt.Sprintf("the API server is not ready (%s returned %d)", readinessPath, e.statusCode)
}

// readIdentity sets ClusterUID and ClusterCreationTime.
func (c *Connection) readIdentity(ctx context.Context) error {
	namespace, err := decodeSystemNamespace(c.Do(ctx, newIdentityRequest()))
	if err != nil {
		return err
	}
	age := max(0, time.Since(namespace.CreationTimestamp.Time))
	c.ClusterUID, c.ClusterCreationTime = namespace.UID, time.Now().Add(-age)
	return nil
}

func newIdentityRequest() Request {
	return Request{Path: identityPath, Accept: AcceptMetadataOnly, Timeout: probeTimeout}
}

// decodeSystemNamespace decodes the result of newIdentityRequest.
func decodeSystemNamespace(response Response, err error) (*metav1.PartialObjectMetadata, error) {
	if err != nil {
		return nil, errors.Wrap(err, "failed to read Namespace/kube-system")
	}
	return live.DecodeMetadata(response.Body)
}

// RefreshVersion reads the server's version, which Version then returns.
func (c *Connection) RefreshVersion(ctx context.Context) error {
	response, err := c.Do(ctx, Request{Path: versionPath, Timeout: probeTimeout})
	var info version.Info
	if err == nil {
		err = json.Unmarshal(response.Body, &info)
	}
	if err != nil {
		return errors.Wrap(err, "failed to read /version")
	}
	c.version.Store(&info.GitVersion)
	return nil
}

// Version returns the version that the server last reported.
func (c *Connection) Version() string { return *c.version.Load() }

// Err returns the error that closed the connection, or nil while it is open.
func (c *Connection) Err() error { return context.Cause(c.ctx) }

// Close ends all requests and watches.
func (c *Connection) Close() { c.closeWithError(errors.New("the connection was closed")) }
