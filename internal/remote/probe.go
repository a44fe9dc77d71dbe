package remote

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// The probe interval is the downtime divided by probeIntervalDivisor, within these bounds.
	minProbeInterval     = 200 * time.Millisecond
	maxProbeInterval     = 3 * time.Second
	probeIntervalDivisor = 300
	probeJitterFactor    = 0.2
	// limitExceededBackoff is the delay before reconnecting to a server that exceeded a size or object limit.
	limitExceededBackoff = 30 * time.Second
)

// maintainConnection probes until a connection opens, waits until it closes, and repeats until ctx is cancelled.
func (p *Pool) maintainConnection(ctx context.Context, entry *poolEntry, logger *connectionLogger) {
	downSince := time.Now()
	for ctx.Err() == nil {
		probeTime := time.Now()
		conn, err := openConnection(ctx, entry.initialConfig, p.newConnectionOptions(entry))
		if ctx.Err() != nil {
			return
		}
		p.metrics.recordHealthCheck(err)
		logger.logProbeResult(err)
		p.recordProbe(entry, conn, err)
		if conn != nil {
			<-conn.ctx.Done()
			// A connection that closes soon after it opens does not reset the probe interval.
			if time.Since(probeTime) > minStableDuration {
				downSince = time.Now()
			}
			err = conn.Err()
			logger.logDisconnect(err)
			p.updateEntry(entry, func() {
				entry.conn = nil
				entry.outage.recordDisconnect(err)
			})
		}
		select {
		case <-ctx.Done():
		case <-entry.tokenChanged:
		case <-time.After(computeProbeDelay(time.Since(downSince), time.Since(probeTime), err)):
		}
		entry.throttle.waitForPath(ctx, readinessPath)
	}
}

func (p *Pool) newConnectionOptions(entry *poolEntry) connectionOptions {
	p.mu.Lock()
	defer p.mu.Unlock()
	options := connectionOptions{discoveryCache: p.discoveryCache, token: &entry.token, throttle: entry.throttle}
	for _, subscriber := range entry.subscribers {
		options.prefetch = append(options.prefetch, subscriber.Prefetch)
	}
	connectionNumber := entry.connectionCount + 1
	options.onIdentityCheck = func(err error) {
		p.metrics.recordHealthCheck(err)
		p.updateEntry(entry, func() {
			// A check can finish after its connection has been replaced.
			if entry.conn != nil && entry.connectionCount == connectionNumber {
				entry.outage.recordResult(err)
			}
		})
	}
	return options
}

// recordProbe stores the result of an attempt to connect.
func (p *Pool) recordProbe(entry *poolEntry, conn *Connection, err error) {
	var onReconnect func()
	p.updateEntry(entry, func() {
		if conn != nil {
			entry.connectionCount++
			if entry.connectionCount > 1 && entry.outage.mayHaveRestarted {
				p.reconnectCounts.Add(entry.cluster, p.CountReconnects(entry.cluster)+1)
				onReconnect = entry.findReconnectCallback()
			}
		}
		entry.conn = conn
		entry.outage.recordResult(err)
	})
	if onReconnect != nil {
		onReconnect()
	}
}

// computeProbeDelay returns the delay until the next probe, which is negative if the probe is overdue. err is the
// error of the last probe, or the one that closed its connection.
func computeProbeDelay(downtime, sinceLastProbe time.Duration, err error) time.Duration {
	if isLimitExceeded(err) {
		return limitExceededBackoff
	}
	return wait.Jitter(computeProbeInterval(downtime), probeJitterFactor) - sinceLastProbe
}

// computeProbeInterval returns an interval that is short while a server may be about to start, and grows with downtime.
func computeProbeInterval(downtime time.Duration) time.Duration {
	return min(max(downtime/probeIntervalDivisor, minProbeInterval), maxProbeInterval)
}
