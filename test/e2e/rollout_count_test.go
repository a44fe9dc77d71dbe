package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("The count of updated clusters", func() {
	var f *fixture
	var rf rolloutFixture
	BeforeEach(func() {
		f = newFixture()
		rf = rolloutFixture{fixture: f}
		f.createCluster("a", apiOnlyServer1)
		f.createCluster("b", apiOnlyServer2)
	})
	installFirstRevision := func(strategy addonsv1.Strategy, sources ...addonsv1.Source) (revision string) {
		GinkgoHelper()
		rf.set = f.createSet("cni", setSpec{Strategy: strategy, Rollout: &addonsv1.Rollout{}}, sources...)
		rf.waitForCompletion("")
		Eventually(rf.getRolloutStatus).Should(HaveField("Updated", BeEquivalentTo(2)))
		return rf.getRolloutStatus().Target
	}

	DescribeTable("excludes clusters on which ApplyOnce skips an edit, and the message names the source", func(strategy addonsv1.Strategy, expectedValue string) {
		seed := f.applySource("seed", buildConfigMap("seed", "1"))
		seed.Strategy = addonsv1.ApplyOnce
		revision := installFirstRevision(strategy, seed, f.applySource("unedited", buildConfigMap("unedited", "1")), f.applySource("other", buildConfigMap("other", "1")))
		f.applySource("seed", buildConfigMap("seed", "2"))
		rf.waitForCompletion(revision)
		revision = rf.getRolloutStatus().Target
		f.applySource("other", buildConfigMap("other", "2"))
		rf.waitForCompletion(revision)
		f.waitUntilIdle()

		Eventually(rf.getRolloutStatus).Should(And(HaveField("Updated", BeZero()),
			HaveField("Message", And(ContainSubstring("ApplyOnce"), ContainSubstring("ConfigMap/seed"), Not(ContainSubstring("unedited"))))))
		for _, c := range f.clusters {
			Expect(c.getValue("seed")).To(Equal("1"))
			Expect(c.getValue("other")).To(Equal(expectedValue))
		}

		rf.set.setAnnotation(addonsv1.ReapplyAnnotation, "1")
		Eventually(rf.getRolloutStatus).Should(And(HaveField("Updated", BeEquivalentTo(2)), HaveField("Message", BeEmpty())))
	}, Entry("in an ApplyOnce set", addonsv1.ApplyOnce, "1"), Entry("in a Reconcile set", addonsv1.Reconcile, "2"))

	It("excludes a cluster that rejects one object of the revision", func() {
		installFirstRevision(addonsv1.Reconcile, f.applySource("cni", buildConfigMap("accepted", "1")))
		b := rf.getCluster("b")
		b.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if framework.NewRequest(r).IsWrite() && strings.HasSuffix(r.URL.Path, "/rejected") {
				framework.RespondWithError(w, http.StatusForbidden, "denied by policy")
				return
			}
			forward.ServeHTTP(w, r)
		})
		f.applySource("cni", buildConfigMap("accepted", "2"), buildConfigMap("rejected", "2"))
		Eventually(rf.getPhase).Should(havePhase("Halted", "/b failed", "denied by policy"))
		Eventually(b.pollValue("accepted")).Should(Equal("2"))
		Consistently(rf.getRolloutStatus).Should(HaveField("Updated", BeEquivalentTo(1)))
	})
})
