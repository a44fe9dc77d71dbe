package framework

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	chunkSize = 32 << 10
	// maxChunksInFlight is large enough that latency does not limit throughput.
	maxChunksInFlight = 1024
)

// network delays or blocks the data on the connections of a Link. It operates below TLS, so handshakes are delayed too.
type network struct {
	roundTrip atomic.Int64

	mu          sync.Mutex
	connections map[net.Conn]context.CancelFunc
	unblocked   chan struct{} // The channel is closed unless traffic is blocked.
}

func newNetwork(roundTrip time.Duration) *network {
	n := &network{connections: map[net.Conn]context.CancelFunc{}, unblocked: make(chan struct{})}
	n.roundTrip.Store(int64(roundTrip))
	close(n.unblocked)
	return n
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (n *network) blockTraffic() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if isClosed(n.unblocked) {
		n.unblocked = make(chan struct{})
	}
}

func (n *network) unblockTraffic() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !isClosed(n.unblocked) {
		close(n.unblocked)
	}
}

func (n *network) getUnblockedChannel() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.unblocked
}

func (n *network) countConnections() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.connections)
}

func (n *network) closeConnections() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, cancel := range n.connections {
		cancel()
	}
}

// wrapConnection routes the client connection through the network, and returns the connection for the server to use.
func (n *network) wrapConnection(client net.Conn) net.Conn {
	networkEnd, serverEnd := net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connections[client] = cancel
	context.AfterFunc(ctx, func() {
		_, _ = client.Close(), networkEnd.Close()
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.connections, client)
	})
	// A loopback connection is established immediately. Simulate the round trip of the TCP handshake.
	handshakeEnd := time.Now().Add(time.Duration(n.roundTrip.Load()))
	go func() { defer cancel(); n.copyWithDelay(ctx, client, networkEnd, handshakeEnd) }()
	go func() { defer cancel(); n.copyWithDelay(ctx, networkEnd, client, time.Time{}) }()
	return serverEnd
}

type chunk struct {
	data         []byte
	deliveryTime time.Time
}

// copyWithDelay copies data in one direction. It writes each chunk half a round trip after the chunk was read, or after
// notBefore if that is later. While traffic is blocked it buffers chunks, and discards them if the sender closes.
func (n *network) copyWithDelay(ctx context.Context, from, to net.Conn, notBefore time.Time) {
	chunks := make(chan chunk, maxChunksInFlight)
	senderClosed := make(chan struct{})
	go func() {
		defer close(chunks)
		defer close(senderClosed)
		n.readChunks(ctx, from, notBefore, chunks)
	}()
	for c := range chunks {
		time.Sleep(time.Until(c.deliveryTime))
		if unblocked := n.getUnblockedChannel(); !isClosed(unblocked) {
			select {
			case <-unblocked:
			case <-senderClosed:
				return
			}
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
	}
}

func (n *network) readChunks(ctx context.Context, from net.Conn, notBefore time.Time, chunks chan<- chunk) {
	buffer := make([]byte, chunkSize)
	for {
		byteCount, err := from.Read(buffer)
		if err != nil {
			return
		}
		delay := max(0, time.Until(notBefore)) + time.Duration(n.roundTrip.Load())/2
		select {
		case chunks <- chunk{bytes.Clone(buffer[:byteCount]), time.Now().Add(delay)}:
		case <-ctx.Done():
			return
		}
	}
}

type networkListener struct {
	net.Listener
	network *network
}

func (l networkListener) Accept() (net.Conn, error) {
	client, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.network.wrapConnection(client), nil
}
