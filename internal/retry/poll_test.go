package retry

import (
	"context"
	"io"
	"net"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestPoll(t *testing.T) {
	type result struct {
		done bool
		err  error
		// blocks makes the call return only when its context ends.
		blocks bool
	}
	for _, tc := range []struct {
		name string
		// results has the result of each call. The last one repeats.
		results          []result
		expectedErr      string
		expectedDuration time.Duration
	}{
		{"done immediately", []result{{done: true}}, "", 0},
		{"done after a transient error", []result{{}, {err: errTransient}, {done: true}}, "", 200 * time.Millisecond},
		{"done with a transient error", []result{{done: true, err: errTransient}}, "restarting", 0},
		{"permanent error", []result{{}, {err: errPermanent}}, "permanent", 100 * time.Millisecond},
		{"timeout", []result{{}}, "timed out", time.Minute},
		{"timeout after a transient error", []result{{err: errTransient}}, "timed out: restarting", time.Minute},
		{"timeout after recovery", []result{{err: errTransient}, {}}, "timed out", time.Minute},
		{"timeout during a call", []result{{err: errTransient}, {blocks: true, err: errPermanent}}, "timed out: restarting", time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, startTime, callCount := NewWithT(t), time.Now(), 0
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errors.New("timed out"))
				defer cancel()
				err := Poll(ctx, func(ctx context.Context) (bool, error) {
					next := tc.results[min(callCount, len(tc.results)-1)]
					callCount++
					if next.blocks {
						<-ctx.Done()
					}
					return next.done, next.err
				})
				if tc.expectedErr == "" {
					g.Expect(err).NotTo(HaveOccurred())
				} else {
					g.Expect(err).To(MatchError(tc.expectedErr))
				}
				g.Expect(time.Since(startTime)).To(Equal(tc.expectedDuration))
			})
		})
	}
}

func TestPollFailsWithoutACallIfTheContextIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := Poll(ctx, func(context.Context) (bool, error) { return true, nil })
	NewWithT(t).Expect(err).To(MatchError(context.Canceled))
}

func TestComputePollInterval(t *testing.T) {
	for _, tc := range []struct{ callDuration, elapsed, expected time.Duration }{
		{0, 0, 100 * time.Millisecond},
		{0, 5 * time.Second, 500 * time.Millisecond},
		{0, time.Hour, time.Second},
		{3 * time.Second, time.Hour, 6 * time.Second},
	} {
		NewWithT(t).Expect(computePollInterval(tc.callDuration, tc.elapsed)).To(Equal(tc.expected), "%+v", tc)
	}
}

func TestIsTransient(t *testing.T) {
	for _, tc := range []struct {
		err      error
		expected bool
	}{
		{apierrors.NewTooManyRequests("overloaded", 1), true},
		{apierrors.NewInternalError(errPermanent), true},
		{errors.Wrap(errTransient, "failed to list"), true},
		{&url.Error{Op: "Get", Err: errPermanent}, true},
		{&net.OpError{Op: "dial", Err: errPermanent}, true},
		{io.EOF, true},
		{errors.Wrap(io.ErrUnexpectedEOF, "failed to read"), true},
		{errors.New("http2: client connection lost"), true},
		{errConflict, false},
		{apierrors.NewNotFound(schema.GroupResource{}, "a"), false},
		{apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("http2: client connection lost")), false},
		{context.Canceled, false},
		{errPermanent, false},
		{nil, false},
	} {
		NewWithT(t).Expect(IsTransient(tc.err)).To(Equal(tc.expected), "%v", tc.err)
	}
}
