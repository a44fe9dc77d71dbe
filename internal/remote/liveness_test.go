package remote

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
)

const (
	periodicBookmark = `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"2"}}}`
	modifiedEvent    = `{"type":"MODIFIED","object":{"metadata":{"namespace":"ns","name":"one","resourceVersion":"3"}}}`
)

func (f *clusterFixture) sendEvent(event string) {
	f.Expect(io.WriteString(f.server.getStream(), event)).Error().NotTo(HaveOccurred())
}

func TestServerThatHangsIsReportedWithinAMinute(t *testing.T) {
	for offset := time.Duration(0); offset < 45*time.Second; offset += time.Second {
		runWithCluster(t, func(f *clusterFixture) {
			f.connectAndWatch()
			advanceClock(offset)
			f.server.setFault(hangRequest)
			advanceClock(10 * time.Second)
			f.Expect(f.listNotifiedErrors()).To(BeEmpty(), "two timeouts are not an outage")
			advanceClock(46 * time.Second)
			f.Expect(f.listNotifiedErrors()).To(ConsistOf(MatchError(ContainSubstring("did not respond"))))
		})
	}
}

func TestIdleConnectionSendsAtMostTwoRequestsAMinute(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		f.connectAndWatch()
		previousTime := time.Now()
		for range 30 {
			advanceClock(time.Minute)
			f.sendEvent(periodicBookmark)
		}
		requests := f.server.takeRequests()
		f.Expect(requests).To(HaveEach(HaveField("Path", identityPath)))
		for _, request := range requests {
			f.Expect(request.Time.Sub(previousTime)).To(BeNumerically("~", 35*time.Second, 5*time.Second))
			previousTime = request.Time
		}
		f.Expect(f.getNotifiedConnection()).To(BeNil(), "a successful check needs no reconcile")
	})
}

func TestResponsesAndEventsReplaceIdentityChecks(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		for range 10 {
			advanceClock(25 * time.Second)
			f.Expect(f.sendWrite(conn, "/one")).To(Succeed())
			advanceClock(25 * time.Second)
			f.sendEvent(modifiedEvent)
		}
		f.Expect(f.server.takeRequests(identityPath)).To(BeEmpty())
	})
}

func TestIdentityChecksOfClustersThatConnectTogetherAreSpread(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		const clusterCount = 500
		for i := range clusterCount {
			f.Expect(f.pool.Acquire(types.NamespacedName{Name: fmt.Sprint(i)}, f.config, Subscriber{})(f.ctx)).NotTo(BeNil())
		}
		f.server.takeRequests()
		var countsPerSecond []int
		for range 120 {
			advanceClock(time.Second)
			countsPerSecond = append(countsPerSecond, len(f.server.takeRequests()))
		}
		f.Expect(slices.Max(countsPerSecond)).To(And(BeNumerically(">", 0), BeNumerically("<", clusterCount/5)))
	})
}

func TestTransientFailureOfIdentityCheckWithholdsTheConnectionAndKeepsItOpen(t *testing.T) {
	for name, inject := range map[string]fault{
		"timeout": hangRequest, "500": rejectRequests(http.StatusInternalServerError, ""), "429": rejectRequests(http.StatusTooManyRequests, ""),
	} {
		t.Run(name, func(t *testing.T) {
			runWithCluster(t, func(f *clusterFixture) {
				conn := f.connectAndWatch()
				f.server.setFault(inject)
				go conn.verifyIdentity()
				advanceClock(4500 * time.Millisecond)
				if name == "timeout" {
					f.server.setFault(func(*http.Request) (*http.Response, error) { time.Sleep(time.Second); return nil, nil })
				}
				advanceClock(time.Second)
				f.Expect(f.acquireConnection()).To(BeNil())

				f.server.setFault(nil)
				advanceClock(2 * time.Second)
				f.Expect(f.getNotifiedConnection()).To(BeIdenticalTo(conn))
				f.Expect(f.listNotifiedErrors()).To(BeEmpty())
				f.Expect(f.server.takeRequests()).To(HaveEach(HaveField("Path", identityPath)))
			})
		})
	}
}

func TestPersistentServerErrorClosesTheConnectionAndIsReported(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(rejectRequests(http.StatusBadGateway, ""))
		advanceClock(51 * time.Second)
		f.Expect(conn.Err()).To(HaveOccurred())
		f.Expect(f.listNotifiedErrors()).To(HaveEach(MatchError(ContainSubstring("502"))))
	})
}

func TestOutageIsReportedOnlyAfterSeveralProbes(t *testing.T) {
	for name, tc := range map[string]struct {
		inject    fault
		tolerance time.Duration
	}{
		"transport error": {failInTransport, 2 * time.Second},
		"500":             {rejectRequests(http.StatusInternalServerError, ""), 10 * time.Second},
	} {
		for _, wasConnected := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", connected: ", wasConnected), func(t *testing.T) {
				runWithCluster(t, func(f *clusterFixture) {
					if wasConnected {
						f.connectAndWatch().Close()
					}
					f.server.setFault(tc.inject)
					f.Expect(f.acquireConnection()).To(BeNil())
					advanceClock(tc.tolerance - time.Millisecond)
					f.Expect(f.acquireConnection()).To(BeNil())
					advanceClock(300 * time.Millisecond)
					f.Expect(f.listNotifiedErrors()).To(HaveLen(1))

					f.server.setFault(nil)
					advanceClock(300 * time.Millisecond)
					f.Expect(f.getNotifiedConnection()).NotTo(BeNil())
				})
			})
		}
	}
}

func TestReconnectCountSurvivesRelease(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		f.connectAndWatch().Close()
		advanceClock(time.Second)
		f.Expect(f.reconnectCallCount).To(Equal(1))
		f.pool.Release(testClusterKey, "set")
		f.Expect(f.pool.CountReconnects(testClusterKey)).To(Equal(1))
		f.connectAndWatch()
		f.Expect(f.pool.CountReconnects(testClusterKey)).To(Equal(1))
	})
}

func TestStalledWatchIsRestartedOnTheSameConnection(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		advanceClock(14 * time.Minute)
		f.Expect(f.server.takeRequests(configMapsPath)).To(BeEmpty(), "an unchanged resource may have no bookmarks")
		advanceClock(7 * time.Minute)
		f.Expect(f.server.takeRequests(configMapsPath)).To(HaveLen(1))

		f.sendEvent(periodicBookmark)
		advanceClock(89 * time.Second)
		f.Expect(f.server.takeRequests(configMapsPath)).To(BeEmpty())
		advanceClock(2 * time.Second)
		f.Expect(f.server.takeRequests(configMapsPath)).To(HaveLen(1))
		f.Expect(conn.Err()).NotTo(HaveOccurred())
	})
}
