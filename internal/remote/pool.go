package remote

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"
)

const (
	discoveryCacheSize = 32
	// maxReconnectCounts bounds the counts that remain of deleted clusters.
	maxReconnectCounts = 20_000
)

// Pool keeps a connection to each cluster that has a subscriber. It is safe for concurrent use.
type Pool struct {
	ctx context.Context // Probes outlive the calls that start them.
	// discoveryCache lets clusters with identical discovery documents share one parsed copy.
	discoveryCache *lru.Cache
	// reconnectCounts outlives the entries, so that a Release does not change the result of CountReconnects.
	reconnectCounts *lru.Cache
	metrics         *poolMetrics

	mu      sync.Mutex
	entries map[types.NamespacedName]*poolEntry
}

// Subscriber is a user of a pooled connection.
type Subscriber struct {
	// Name identifies the subscriber in Release and in Connection.SetWatches.
	Name string
	// OnChange is called when Acquire may have a new connection or a new error for the subscriber.
	OnChange func()
	// OnReconnect is optional. When CountReconnects increases, it is called for one of the cluster's subscribers.
	OnReconnect func()
	// Prefetch is the subscriber's first read, which is sent when each new connection opens.
	Prefetch Request
	// ExpectsReachable makes an error need several failed probes, even if the pool has not connected to the cluster yet.
	ExpectsReachable bool
}

// NewPool returns a pool whose connections close when ctx is cancelled. It logs to the logger in ctx.
func NewPool(ctx context.Context) *Pool {
	p := &Pool{
		ctx: ctx, discoveryCache: lru.New(discoveryCacheSize), reconnectCounts: lru.New(maxReconnectCounts),
		entries: map[types.NamespacedName]*poolEntry{},
	}
	p.metrics = newPoolMetrics(p.countConnections)
	return p
}

// Acquire adds subscriber to cluster and connects in the background. A config with another HashConfig digest replaces
// the connection. One that differs only in its token keeps it. The config must not be modified afterwards.
//
// The returned function waits for the first probe, and returns the connection or the connection error. Both are nil
// from a failure until further probes confirm it, during a Retry-After delay, and if its context ends before the first
// probe.
func (p *Pool) Acquire(cluster types.NamespacedName, config *rest.Config, subscriber Subscriber) (waitForConnection func(context.Context) (*Connection, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.entries[cluster]
	switch {
	case entry == nil:
		entry = p.startEntry(cluster, config, &throttle{})
	case entry.latestConfig != config:
		entry = p.updateConfig(entry, config)
	}
	state := entry.setSubscriber(subscriber)
	return func(ctx context.Context) (*Connection, error) {
		select {
		case <-entry.firstProbe.Done():
		case <-ctx.Done():
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		result := entry.deliverResult(state)
		return result.conn, result.err
	}
}

// updateConfig returns previous with the token of config or, if more has changed, a new entry that has taken over its
// subscribers. The caller holds p.mu.
func (p *Pool) updateConfig(previous *poolEntry, config *rest.Config) *poolEntry {
	if HashConfig(config) == HashConfig(previous.latestConfig) {
		previous.updateToken(config)
		return previous
	}
	previous.cancel()
	previous.notifySubscribers() // Their watches have ended with the connection.
	delays := &throttle{}
	if config.Host == previous.latestConfig.Host {
		delays = previous.throttle
	}
	entry := p.startEntry(previous.cluster, config, delays)
	for _, subscriber := range previous.subscribers {
		entry.setSubscriber(subscriber.Subscriber)
	}
	return entry
}

// startEntry adds an entry for cluster and starts to probe it. The caller holds p.mu.
func (p *Pool) startEntry(cluster types.NamespacedName, config *rest.Config, delays *throttle) *poolEntry {
	ctx, cancel := context.WithCancel(p.ctx)
	entry := &poolEntry{
		cluster: cluster, initialConfig: config, latestConfig: config, tokenChanged: make(chan struct{}, 1), throttle: delays,
		cancel: cancel, subscribers: map[string]*subscriberState{},
	}
	entry.token.store(config.BearerToken)
	entry.firstProbe, entry.finishFirstProbe = context.WithCancel(ctx)
	p.entries[cluster] = entry
	log := logr.FromContextOrDiscard(ctx).WithValues("Cluster", klog.KRef(cluster.Namespace, cluster.Name))
	go p.maintainConnection(ctx, entry, &connectionLogger{log: log.V(connectionLogLevel)})
	return entry
}

// updateEntry calls mutate under p.mu, and notifies the subscribers whose result it has changed. The first result
// needs no notification, because the function that Acquire returns waits for it.
func (p *Pool) updateEntry(entry *poolEntry, mutate func()) {
	var callbacks []func()
	p.mu.Lock()
	mutate()
	if entry.firstProbe.Err() != nil && p.entries[entry.cluster] == entry {
		callbacks = entry.collectCallbacks()
	}
	entry.finishFirstProbe()
	p.mu.Unlock()
	for _, onChange := range callbacks {
		onChange()
	}
}

// Release removes a subscriber of cluster and stops its watches. Releasing the last one closes the connection.
func (p *Pool) Release(cluster types.NamespacedName, subscriberName string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.entries[cluster]
	if entry == nil {
		return
	}
	if entry.conn != nil {
		entry.conn.SetWatches(subscriberName, nil, nil)
	}
	delete(entry.subscribers, subscriberName)
	if len(entry.subscribers) == 0 {
		entry.cancel()
		delete(p.entries, cluster)
	}
}

// CountReconnects returns how often the connection to cluster was lost and opened again while it had subscribers.
// It does not count an outage that only rejected credentials caused.
func (p *Pool) CountReconnects(cluster types.NamespacedName) int {
	value, _ := p.reconnectCounts.Get(cluster)
	count, _ := value.(int)
	return count
}

// countConnections returns the number of clusters with and without an open connection.
func (p *Pool) countConnections() (up, down int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entry := range p.entries {
		if entry.conn != nil && entry.conn.Err() == nil {
			up++
		}
	}
	return up, len(p.entries) - up
}
