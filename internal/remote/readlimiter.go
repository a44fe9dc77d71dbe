package remote

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/pkg/errors"
	"golang.org/x/time/rate"
)

// These limit the memory and CPU that one server can make the manager use. The API server stores no object above 3 MiB.
const (
	maxBufferedBytes   = 64 << 20
	readBytesPerSecond = 4 << 20
	readBurstBytes     = 2 * maxBufferedBytes
)

var errResponseTooLarge = errors.Errorf("the server's responses exceed %d MiB at a time", maxBufferedBytes>>20)

// readLimiter limits the size and the rate of all the responses on one connection.
type readLimiter struct {
	// bufferedBytes is the total size of the responses and watch events that are being read.
	bufferedBytes atomic.Int64
	rateLimiter   *rate.Limiter
}

func newReadLimiter() *readLimiter {
	return &readLimiter{rateLimiter: rate.NewLimiter(readBytesPerSecond, readBurstBytes)}
}

// limitedReader reads one response body within the limits of a readLimiter.
type limitedReader struct {
	ctx     context.Context // Read has no context parameter.
	limiter *readLimiter
	body    io.Reader
	// bufferedBytes is this reader's part of limiter.bufferedBytes.
	bufferedBytes int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.bufferedBytes += int64(n)
	totalBytes := r.limiter.bufferedBytes.Add(int64(n))
	if totalBytes > maxBufferedBytes {
		return 0, errResponseTooLarge
	}
	if waitErr := r.limiter.rateLimiter.WaitN(r.ctx, n); waitErr != nil {
		return 0, errors.WithStack(waitErr)
	}
	return n, err
}

// releaseBytes stops counting the bytes read so far against maxBufferedBytes.
func (r *limitedReader) releaseBytes() {
	r.limiter.bufferedBytes.Add(-r.bufferedBytes)
	r.bufferedBytes = 0
}
