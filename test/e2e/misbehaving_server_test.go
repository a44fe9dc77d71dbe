package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A misbehaving workload API server", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	DescribeTable("is disconnected, without affecting other clusters, if it streams an unbounded", func(shouldStream func(framework.Request) bool, getChunk func(i int) []byte, cause string) {
		var bytesSent atomic.Int64
		healthy := f.createCluster("healthy", apiOnlyServer2)
		f.createCluster("flood", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if !shouldStream(framework.NewRequest(r)) {
					forward.ServeHTTP(w, r)
					return
				}
				for i := 0; r.Context().Err() == nil; i++ {
					n, _ := w.Write(getChunk(i))
					bytesSent.Add(int64(n))
				}
			})
		})
		var documents []string
		for i := range 10 {
			documents = append(documents, buildConfigMap(fmt.Sprint("item-", i), "1"))
		}
		set := f.createSet("cni", setSpec{}, f.applySource("cni", documents...))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "1/2", "cluster flood", cause))
		f.applySource("cni", buildConfigMap("item-0", "2"))
		Eventually(healthy.pollValue("item-0")).Should(Equal("2"))
		// The bound allows for the 64 MiB limit plus the data in flight on each of the ten streams.
		Consistently(bytesSent.Load).Should(BeNumerically("<", 160<<20))
	},
		Entry("response to a write", framework.Request.IsWrite, func(int) []byte { return bytes.Repeat([]byte(" "), 64<<10) }, "exceed 64 MiB"),
		Entry("watch event", framework.Request.IsWatch, func(int) []byte { return bytes.Repeat([]byte(" "), 64<<10) }, "exceed 64 MiB"),
		Entry("list of objects", framework.Request.IsWatch, func(i int) []byte {
			return fmt.Appendf(nil, `{"type":"ADDED","object":{"metadata":{"name":"o%d"}}}`, i)
		}, "more than 50000 objects"),
	)

	It("cannot redirect the manager or get its response body copied into status", func() {
		redirectTarget := must(apiOnlyServer2.NewLink(0))
		DeferCleanup(redirectTarget.Disconnect)
		f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if !strings.HasSuffix(r.URL.Path, "/one") {
					forward.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Location", redirectTarget.Config().Host+r.URL.RequestURI())
				w.WriteHeader(http.StatusTemporaryRedirect)
				_, _ = io.WriteString(w, "an internal page")
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(And(haveCondition("False ApplyFailed", "307"), Not(ContainSubstring("internal page"))))
		Expect(redirectTarget.Requests()).To(BeEmpty())
	})

	It("is reported if the same request always breaks the connection", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPatch {
					panic(http.ErrAbortHandler)
				}
				forward.ServeHTTP(w, r)
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ClusterUnreachable", "fails repeatedly"))
		c.link.SetHook(nil)
		Eventually(set.getAppliedCondition).Should(haveCondition("True"))
	})

	It("keeps Ready at Unknown while a kind can be listed but not watched", func() {
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if framework.NewRequest(r).IsWatch() {
					framework.RespondWithError(w, http.StatusMethodNotAllowed, "no watching")
					return
				}
				forward.ServeHTTP(w, r)
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		haveWatchError := haveCondition("Unknown WaitingForObject", "failed to watch configmaps")
		Eventually(set.pollBindingCondition(c, addonsv1.ReadyCondition)).Should(haveWatchError)
		Consistently(set.pollBindingCondition(c, addonsv1.ReadyCondition), "3s").Should(haveWatchError)

		c.link.SetHook(nil)
		Eventually(set.getReadyCondition).Should(haveCondition("True"))
	})

	It("is reported as Unknown while it rejects watches, and gets list requests if it does not support streaming lists", func() {
		var rejectWatches atomic.Bool
		rejectWatches.Store(true)
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				switch {
				case rejectWatches.Load() && r.URL.Query().Has("labelSelector"):
					framework.RespondWithError(w, http.StatusForbidden, "no watching")
				case r.URL.Query().Has("sendInitialEvents"):
					framework.RespondWithError(w, http.StatusUnprocessableEntity, "sendInitialEvents is forbidden")
				default:
					forward.ServeHTTP(w, r)
				}
			})
		})
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown", "failed to watch configmaps", "no watching"))
		rejectWatches.Store(false)
		set.waitUntilApplied()
		c.setValue("one", "external", "someone")
		Eventually(c.pollValue("one")).Should(Equal("1"))
	})
})
