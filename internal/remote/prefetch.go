package remote

import (
	"context"
	"time"
)

// prefetchTTL is how long a prefetched response may be used.
const prefetchTTL = time.Second

type prefetchResult struct {
	response    Response
	err         error
	receiveTime time.Time
}

func (r Request) cacheKey() string { return r.Path + "?" + r.Query.Encode() }

func (c *Connection) prefetchResponse(ctx context.Context, request Request) {
	request.Timeout = probeTimeout
	response, err := c.Do(ctx, request)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prefetched[request.cacheKey()] = prefetchResult{response: response, err: err, receiveTime: time.Now()}
}

// GetPrefetched returns the result of request if it was prefetched within prefetchTTL, and otherwise calls Do.
// A prefetched result is returned only once.
func (c *Connection) GetPrefetched(ctx context.Context, request Request) (Response, error) {
	c.mu.Lock()
	result := c.prefetched[request.cacheKey()]
	delete(c.prefetched, request.cacheKey())
	c.mu.Unlock()
	if time.Since(result.receiveTime) < prefetchTTL {
		return result.response, result.err
	}
	return c.Do(ctx, request)
}
