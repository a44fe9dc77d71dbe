package remote

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
)

func TestProbeIntervalGrowsWithDowntimeUpToALimit(t *testing.T) {
	for downtime, expected := range map[time.Duration]time.Duration{
		0: 200 * time.Millisecond, time.Minute: 200 * time.Millisecond, 10 * time.Minute: 2 * time.Second, 24 * time.Hour: 3 * time.Second,
	} {
		NewWithT(t).Expect(computeProbeInterval(downtime)).To(Equal(expected))
	}
}

func TestComputeProbeDelay(t *testing.T) {
	const ms = time.Millisecond
	for _, tc := range []struct {
		name                     string
		downtime, sinceLastProbe time.Duration
		err                      error
		minDelay, maxDelay       time.Duration
	}{
		{"new outage", 0, 0, io.EOF, 200 * ms, 240 * ms},
		{"long outage", time.Hour, 0, io.EOF, 3000 * ms, 3600 * ms},
		{"slow probe", time.Hour, time.Second, io.EOF, 2000 * ms, 2600 * ms},
		{"overdue probe", 0, time.Second, io.EOF, -800 * ms, -760 * ms},
		{"response too large", 0, time.Hour, errors.Wrap(errResponseTooLarge, "the watch ended"), 30 * time.Second, 30 * time.Second},
		{"too many objects", 0, 0, errTooManyObjects, 30 * time.Second, 30 * time.Second},
	} {
		for range 100 {
			NewWithT(t).Expect(computeProbeDelay(tc.downtime, tc.sinceLastProbe, tc.err)).
				To(And(BeNumerically(">=", tc.minDelay), BeNumerically("<=", tc.maxDelay)), tc.name)
		}
	}
}

func TestWatchBackoffDoublesUpToALimitAndResetsAfterAStableWatch(t *testing.T) {
	g := NewWithT(t)
	var backoff time.Duration
	for _, expectedMilliseconds := range []int64{100, 200, 400, 800, 1600, 3200, 5000, 5000} {
		backoff = computeWatchBackoff(backoff, 10*time.Second)
		g.Expect(backoff.Milliseconds()).To(Equal(expectedMilliseconds))
	}
	g.Expect(computeWatchBackoff(backoff, 11*time.Second)).To(Equal(100 * time.Millisecond))
}
