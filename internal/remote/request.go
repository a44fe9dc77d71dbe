package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// AcceptMetadataOnly is the Accept header that requests only the metadata of an object.
const AcceptMetadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

const (
	// defaultRequestTimeout exceeds the API server's 34-second timeout for a write, so that its response arrives first.
	defaultRequestTimeout = 40 * time.Second
	maxErrorBodyBytes     = 256 << 10
)

var errNoResponse = errors.New("did not respond")

// Request is one request to the API server. The defaults are GET, JSON and defaultRequestTimeout.
type Request struct {
	Method      string
	Path        string
	Query       url.Values
	Accept      string
	ContentType string
	Body        []byte
	Timeout     time.Duration
}

// Response is a successful response.
type Response struct {
	Code int
	Body []byte
	// Warnings has the text of each Warning header. It can repeat any value of the request.
	Warnings []string
}

// Do sends request once. If the server rejects it, the error is an *apierrors.StatusError. A transport error, a
// timeout or 401 Unauthorized closes the connection; cancelling ctx does not.
// During a Retry-After delay, a pooled connection does not send the request; see IsNotSent.
func (c *Connection) Do(ctx context.Context, request Request) (Response, error) {
	if c.waitsForThrottle {
		c.throttle.waitForPath(ctx, request.Path)
	}
	timeout := cmp.Or(request.Timeout, defaultRequestTimeout)
	timeoutTimer := time.AfterFunc(timeout, func() { c.closeWithError(c.newTimeoutError(timeout)) })
	defer timeoutTimer.Stop()
	if timeout > probeTimeout {
		// Only a second, cheap request can distinguish a slow webhook from an unresponsive server.
		defer time.AfterFunc(probeTimeout, c.verifyIdentity).Stop()
	}
	return c.readResponse(ctx, request)
}

func (c *Connection) newTimeoutError(timeout time.Duration) error {
	return fmt.Errorf("the server at %s %w within %s", c.describeHost(), errNoResponse, timeout)
}

// readResponse is Do without a timeout.
func (c *Connection) readResponse(ctx context.Context, request Request) (Response, error) {
	var response Response
	err := c.streamResponse(ctx, request, func(header *http.Response, body *limitedReader) (err error) {
		response.Code, response.Warnings = header.StatusCode, parseWarnings(header.Header)
		response.Body, err = io.ReadAll(body)
		if err != nil {
			return c.handleConnectionError(ctx, err)
		}
		c.recordLiveness()
		return nil
	})
	return response, err
}

// streamResponse sends request and, if the response is successful, passes its header and body to readBody.
func (c *Connection) streamResponse(ctx context.Context, request Request, readBody func(header *http.Response, body *limitedReader) error) error {
	requestCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	if err := c.Err(); err != nil {
		return err
	}
	if delay := c.throttle.getDelay(request.Path); delay > 0 {
		return newNotSentError(delay)
	}
	token := c.token.load()
	httpRequest, err := c.newHTTPRequest(requestCtx, request, token)
	if err != nil {
		return err
	}
	response, err := c.client.Do(httpRequest)
	recordRequest(httpRequest, response)
	if err != nil {
		return c.handleConnectionError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized && token != c.token.load():
		// The token was replaced while the request was in flight. A 401 has no effect, so even a write can be repeated.
		return c.streamResponse(ctx, request, readBody)
	case code == http.StatusUnauthorized:
		return c.handleConnectionError(ctx, errUnauthorized)
	case code >= http.StatusMultipleChoices:
		err := decodeStatusError(response)
		c.throttle.recordError(request.Path, err)
		return err
	}
	body := &limitedReader{ctx: requestCtx, limiter: c.readLimiter, body: response.Body}
	defer body.releaseBytes()
	return readBody(response, body)
}

func parseWarnings(header http.Header) (texts []string) {
	warnings, _ := utilnet.ParseWarningHeaders(header.Values("Warning")) // A malformed header does not fail the request.
	for _, warning := range warnings {
		texts = append(texts, warning.Text)
	}
	return texts
}

func (c *Connection) newHTTPRequest(ctx context.Context, request Request, token string) (*http.Request, error) {
	if request.Body != nil {
		// At high verbosity client-go logs response headers, and a Warning header can repeat a secret value of the body.
		ctx = logr.NewContext(ctx, logr.Discard())
	}
	requestURL := c.serverURL + request.Path
	if len(request.Query) > 0 {
		requestURL += "?" + request.Query.Encode()
	}
	httpRequest, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), requestURL, bytes.NewReader(request.Body))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if token != "" {
		// The transport adds the token of its config only to a request that has none.
		httpRequest.Header.Set("Authorization", "Bearer "+token)
	}
	httpRequest.Header.Set("Accept", cmp.Or(request.Accept, "application/json"))
	// Compression would need a buffer on both sides for each open watch.
	httpRequest.Header.Set("Accept-Encoding", "identity")
	if request.Body != nil {
		httpRequest.Header.Set("Content-Type", cmp.Or(request.ContentType, "application/json"))
	}
	return httpRequest, nil
}

// handleConnectionError closes the connection with err, unless the only cause is that ctx was cancelled. It removes
// the URL and the local port from err, so that the same failure always has the same message.
func (c *Connection) handleConnectionError(ctx context.Context, err error) error {
	if ctx.Err() != nil && c.Err() == nil {
		return errors.WithStack(ctx.Err())
	}
	if urlErr, ok := errors.Cause(err).(*url.Error); ok { //nolint:errorlint // Only the outer wrapper is removed.
		err = urlErr.Err
	}
	if opErr := (&net.OpError{}); errors.As(err, &opErr) {
		err = &net.OpError{Op: opErr.Op, Net: opErr.Net, Addr: opErr.Addr, Err: opErr.Err}
	}
	c.closeWithError(err)
	return c.Err()
}

func (c *Connection) describeHost() string {
	serverURL, err := url.Parse(c.serverURL)
	if err != nil {
		return "an unknown address"
	}
	return serverURL.Host
}

// decodeStatusError converts an unsuccessful response to an *apierrors.StatusError.
func decodeStatusError(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		// The body is discarded: it is not from the API server, and a proxy may have fetched it from another host.
		status = metav1.Status{Message: "the server responded with " + strconv.Itoa(response.StatusCode) + " " + http.StatusText(response.StatusCode)}
	}
	status.Code = int32(response.StatusCode)
	if seconds := parseRetryAfter(response.Header.Get("Retry-After")); seconds > 0 {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = seconds
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// parseRetryAfter converts a number of seconds or an HTTP date to seconds, at most maxRetryAfter. It returns 0 for any
// other value.
func parseRetryAfter(value string) int32 {
	seconds, _ := strconv.ParseInt(value, 10, 64)
	if date, err := http.ParseTime(value); err == nil {
		seconds = int64(math.Ceil(time.Until(date).Seconds()))
	}
	return int32(min(max(seconds, 0), int64(maxRetryAfter/time.Second)))
}

// extractStatusCode returns the HTTP status code in err, or 0 if it has none.
func extractStatusCode(err error) int32 {
	if statusErr := (&apierrors.StatusError{}); errors.As(err, &statusErr) {
		return statusErr.ErrStatus.Code
	}
	return 0
}
