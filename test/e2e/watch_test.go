package e2e_test

import (
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

var _ = Describe("A watch shared by several sets", func() {
	It("notifies a set that subscribes after the initial sync, because its plan may predate the sync", func() {
		conn := must(remote.Connect(ctx, apiOnlyServer1.Config))
		DeferCleanup(conn.Close)
		scope := live.WatchScope{Name: "kube-system", Resource: live.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}}
		conn.SetWatches("early", []live.WatchScope{scope}, func() {})
		Eventually(func() bool { return conn.WatchStatus(scope).Synced }).Should(BeTrue())

		var notificationCount atomic.Int32
		for range 2 {
			conn.SetWatches("late", []live.WatchScope{scope}, func() { notificationCount.Add(1) })
			Expect(notificationCount.Load()).To(BeEquivalentTo(1))
		}
	})
})
