package remote

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/capi-resourceset/resourceset/internal/live"
)

func TestParseRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		formatDate := func(delay time.Duration) string { return time.Now().Add(delay).UTC().Format(http.TimeFormat) }
		for value, expected := range map[string]int32{
			"20": 20, "86400": 60, "99999999999999999999": 60, "-1": 0, "": 0, "tomorrow": 0, formatDate(20 * time.Second): 20, formatDate(-time.Hour): 0,
		} {
			NewWithT(t).Expect(parseRetryAfter(value)).To(Equal(expected), value)
		}
	})
}

func TestProbesHonourRetryAfter(t *testing.T) {
	for _, code := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		for _, path := range []string{"/readyz", "/version", "/api", "/apis", "/api/v1/namespaces/kube-system"} {
			runWithCluster(t, func(f *clusterFixture) {
				f.server.setFault(rejectRequests(code, "20", path))
				f.Expect(f.acquireConnection()).To(BeNil())
				advanceClock(0)
				f.server.takeRequests()
				f.server.setFault(nil)
				f.Expect(f.setConfig(f.server.newConfig("second"))).To(BeNil())
				advanceClock(20*time.Second - time.Millisecond)
				f.Expect(f.server.takeRequests()).To(BeEmpty(), path)
				advanceClock(time.Millisecond)
				f.Expect(f.getNotifiedConnection()).NotTo(BeNil(), path)
			})
		}
	}
}

func TestThrottledIdentityChecksAreReportedWithoutClosingTheConnection(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "20"))
		go conn.verifyIdentity()
		advanceClock(39 * time.Second)
		f.Expect(f.listNotifiedErrors()).To(BeEmpty())
		advanceClock(6 * time.Second)
		f.Expect(f.listNotifiedErrors()).To(ConsistOf(MatchError(ContainSubstring("429"))))
		f.Expect(f.server.takeRequests()).To(HaveLen(3))

		f.server.setFault(nil)
		advanceClock(15 * time.Second)
		f.Expect(f.getNotifiedConnection()).To(BeIdenticalTo(conn))
	})
}

func TestRetryAfterOfOnePathDelaysOnlyThatPath(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "3600", "/one"))
		f.Expect(f.sendWrite(conn, "/one")).To(And(Satisfy(apierrors.IsTooManyRequests), Not(Satisfy(IsNotSent))))
		advanceClock(10500 * time.Millisecond)
		err := f.sendWrite(conn, "/one")
		f.Expect(err).To(And(Satisfy(apierrors.IsTooManyRequests), Satisfy(IsNotSent)))
		f.Expect(extractRetryAfter(err)).To(Equal(50 * time.Second))
		f.Expect(f.server.takeRequests()).To(HaveLen(1))
		f.Expect(f.sendWrite(conn, "/two")).To(Succeed())
		f.Expect(f.acquireConnection()).To(BeIdenticalTo(conn))

		f.server.setFault(nil)
		advanceClock(49500 * time.Millisecond)
		f.Expect(f.sendWrite(conn, "/one")).To(Succeed())
	})
}

func TestRetryAfterOfTwoPathsDelaysEveryRequest(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "60"))
		f.Expect(f.sendWrite(conn, "/one")).NotTo(Succeed())
		f.Expect(f.sendWrite(conn, "/two")).NotTo(Succeed())
		f.server.setFault(nil)
		f.Expect(f.sendWrite(conn, "/three")).To(Satisfy(IsNotSent))
		f.Expect(conn.RefreshDiscovery(f.ctx)).To(Satisfy(IsNotSent))
		f.Expect(f.acquireConnection()).To(BeNil())
		conn.SetWatches("other", []live.WatchScope{{All: true, Resource: configMapScope.Resource}}, func() {})
		advanceClock(59 * time.Second)
		f.Expect(f.server.takeRequests()).To(HaveLen(2))

		advanceClock(time.Second)
		f.Expect(f.getNotifiedConnection()).To(BeIdenticalTo(conn))
	})
}

func TestRetryAfterOfAWatchCacheOrAWebhookNeverDelaysOtherPaths(t *testing.T) {
	for _, message := range []string{"storage is (re)initializing", "admission webhook quota.example.com denied the request"} {
		runWithCluster(t, func(f *clusterFixture) {
			conn := f.connectAndWatch()
			f.server.setFault(func(*http.Request) (*http.Response, error) {
				return newResponse(http.StatusTooManyRequests, "20", `{"kind":"Status","message":"`+message+`"}`), nil
			})
			for _, path := range []string{"/one", "/two", "/three"} {
				f.Expect(f.sendWrite(conn, path)).To(MatchError(message))
			}
			f.Expect(f.sendWrite(conn, "/one")).To(Satisfy(IsNotSent))
		})
	}
}

func TestRetryAfterOfTheFirstReadWithholdsTheConnectionUntilItEnds(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "20", recordPath))
		f.Expect(f.acquireConnection()).To(BeNil())
		other := Subscriber{Name: "other", OnChange: func() {}, Prefetch: Request{Path: "/other"}}
		f.Expect(f.pool.Acquire(testClusterKey, f.config, other)(f.ctx)).NotTo(BeNil())
		advanceClock(20 * time.Second)
		f.Expect(f.getNotifiedConnection()).NotTo(BeNil())
	})
}

func TestWatchHonoursRetryAfterAndReportsALongDelay(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "20", configMapsPath))
		f.Expect(f.server.getStream().Close()).To(Succeed())
		advanceClock(time.Second)
		f.Expect(conn.WatchStatus(configMapScope).Err).To(HaveOccurred())
		advanceClock(44 * time.Second)
		f.Expect(f.server.takeRequests(configMapsPath)).To(HaveLen(3))

		f.server.setFault(nil)
		advanceClock(20 * time.Second)
		f.Expect(conn.WatchStatus(configMapScope).Synced).To(BeTrue())
	})
}

func TestWatchReportsNoErrorForOneShortDelay(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "2", configMapsPath))
		f.Expect(f.server.getStream().Close()).To(Succeed())
		advanceClock(2 * time.Second)
		f.Expect(conn.WatchStatus(configMapScope).Err).NotTo(HaveOccurred())
	})
}

func TestConnectionWithoutAPoolWaitsForRetryAfter(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn, err := Connect(f.ctx, f.config)
		f.Expect(err).NotTo(HaveOccurred())
		f.server.setFault(rejectRequests(http.StatusTooManyRequests, "50", "/one"))
		f.Expect(f.sendWrite(conn, "/one")).NotTo(Succeed())
		f.server.setFault(nil)
		startTime := time.Now()
		f.Expect(f.sendWrite(conn, "/one")).To(Succeed())
		f.Expect(time.Since(startTime)).To(Equal(50 * time.Second))
	})
}
