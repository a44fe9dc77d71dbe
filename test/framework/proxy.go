package framework

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

// newProxy returns the handler that all links to the server share.
func (s *Server) newProxy() (*httputil.ReverseProxy, error) {
	tlsConfig, err := rest.TLSConfigFor(s.Config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	transport := &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, DisableCompression: true}
	s.environment.addCleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: s.address}) },
		Transport:    transport,
		BufferPool:   &bufferPool{},
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: closeClientConnection,
	}, nil
}

// closeClientConnection closes the connection without an HTTP response, as a TCP load balancer does when its backend is unreachable.
func closeClientConnection(_ http.ResponseWriter, r *http.Request, _ error) {
	if connection, ok := r.Context().Value(connectionKey{}).(*tls.Conn); ok && r.Context().Err() == nil {
		_ = connection.NetConn().Close()
	}
	panic(http.ErrAbortHandler)
}

// bufferPool avoids an allocation for each request, because the proxy shares the CPU with the processes being benchmarked.
type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, chunkSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put(&buffer) }
