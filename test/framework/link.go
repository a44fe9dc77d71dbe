package framework

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

// Link is a TLS and HTTP/2 proxy that simulates the network in front of a server. It is safe for concurrent use.
type Link struct {
	environment *Environment
	address     string
	backend     http.Handler
	network     *network

	mu             sync.Mutex
	server         *http.Server // It is nil while the link is disconnected.
	listener       net.Listener
	token          string
	hook           Hook
	version        string
	requestLog     []*Request
	openWatchCount int
}

// NewLink creates a link to the server, with a latency of roundTrip. A server can have many links.
func (s *Server) NewLink(roundTrip time.Duration) (*Link, error) {
	return s.environment.NewLink(s.proxy, roundTrip)
}

// NewLink creates a link to backend, such as a simulated server, with a latency of roundTrip.
func (e *Environment) NewLink(backend http.Handler, roundTrip time.Duration) (*Link, error) {
	address, err := e.ReserveAddress()
	if err != nil {
		return nil, err
	}
	l := &Link{environment: e, address: address, backend: backend, network: newNetwork(roundTrip), token: rand.Text()}
	e.addCleanup(l.Disconnect)
	return l, l.Resume()
}

// Config returns a client configuration with admin permissions that connects through the link with its current token.
func (l *Link) Config() *rest.Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.environment.newRESTConfig(l.address, l.token)
}

// Resume restores normal operation after Disconnect or Hang.
func (l *Link) Resume() error {
	l.network.unblockTraffic()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server != nil {
		return nil
	}
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return errors.WithStack(err)
	}
	server := l.newHTTPServer()
	l.server, l.listener = server, listener
	go func() { _ = server.ServeTLS(networkListener{listener, l.network}, "", "") }() // It returns when Disconnect closes the server.
	return nil
}

type connectionKey struct{}

func (l *Link) newHTTPServer() *http.Server {
	const maxStreams, windowBytes = 100, 256 << 10 // kube-apiserver's limits, which bound the requests and data in flight on one connection.
	return &http.Server{
		Handler:   http.HandlerFunc(l.handleRequest),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{l.environment.credentials.certificate}, MinVersion: tls.VersionTLS12},
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, MaxReadFrameSize: windowBytes,
			MaxReceiveBufferPerStream: windowBytes, MaxReceiveBufferPerConnection: 4<<20 - 1, // The maximum that net/http allows.
		},
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, c)
		},
	}
}

// Disconnect closes all connections and stops listening, so new connections are refused.
func (l *Link) Disconnect() {
	l.mu.Lock()
	server, listener := l.server, l.listener
	l.server = nil
	l.mu.Unlock()
	if server != nil {
		_ = listener.Close() // ServeTLS may not have registered the listener yet.
		l.network.closeConnections()
		_ = server.Close()
	}
}

// Hang keeps connections open and accepts new ones, but forwards no data, so no request is logged either.
// After Resume, the buffered data is delivered unless its sender has closed the connection.
func (l *Link) Hang() { l.network.blockTraffic() }

// CloseConnections closes the open connections. New ones are accepted.
func (l *Link) CloseConnections() { l.network.closeConnections() }

// SetRoundTrip sets the round-trip latency of new and open connections.
func (l *Link) SetRoundTrip(roundTrip time.Duration) { l.network.roundTrip.Store(int64(roundTrip)) }

// SetHook sets the hook that handles all subsequent requests. A nil hook removes it.
func (l *Link) SetHook(hook Hook) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hook = hook
}

// SetVersion overrides the Kubernetes version that /version reports, such as "v1.33.1". An empty version removes the override.
func (l *Link) SetVersion(version string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.version = version
}

// RotateToken replaces the link's token. Subsequent requests with the old token get status 401; open watches continue.
func (l *Link) RotateToken() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.token = rand.Text()
}

// Requests returns the requests received since the last ResetRequests, in order of arrival, including those in progress.
func (l *Link) Requests() Requests {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests := slices.Grow(Requests{}, len(l.requestLog))
	for _, r := range l.requestLog {
		requests = append(requests, *r)
	}
	return requests
}

// Writes is short for Requests().Writes(), so that it can be polled: Consistently(link.Writes).Should(BeEmpty()).
func (l *Link) Writes() Requests { return l.Requests().Writes() }

// ResetRequests clears the request log.
func (l *Link) ResetRequests() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requestLog = nil
}

// OpenWatchCount returns the number of watches that are open now.
func (l *Link) OpenWatchCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.openWatchCount
}

// OpenConnectionCount returns the number of TCP connections that are open now.
func (l *Link) OpenConnectionCount() int { return l.network.countConnections() }
