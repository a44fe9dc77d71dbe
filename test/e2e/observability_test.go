package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Observability", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("one", apiOnlyServer1)
	})
	pollLogLines := func(message string) func() []string {
		return func() (lines []string) {
			for line := range strings.Lines(manager.ReadLog()) {
				if strings.Contains(line, `"`+message+`"`) && strings.Contains(line, f.namespace) {
					lines = append(lines, line)
				}
			}
			return lines
		}
	}
	nameSetClusterAndObject := func(name string) OmegaMatcher {
		return And(ContainSubstring(`ResourceSet="`+f.namespace+"/cni"), ContainSubstring(`Cluster="`+f.namespace+`/one"`),
			ContainSubstring(`object="ConfigMap/`+f.namespace+"/"+name+`"`))
	}

	It("logs each repair and each delete at level 0, and no write", func() {
		f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", buildConfigMap("edited", "1"), buildConfigMap("dropped", "1"))).waitUntilApplied()
		c.setValue("edited", "external", "some-operator")
		Eventually(pollLogLines("Repaired drift")).Should(ConsistOf(And(nameSetClusterAndObject("edited"), ContainSubstring(`manager="some-operator"`))))

		f.applySource("cni", buildConfigMap("edited", "1"))
		Eventually(pollLogLines("Deleted object")).Should(ConsistOf(And(nameSetClusterAndObject("dropped"), ContainSubstring(`reason="Prune"`))))
		Expect(pollLogLines("Applied object")()).To(BeEmpty())
	})

	It("logs a repair whose response is lost", func() {
		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("edited", "1"))).waitUntilApplied()
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/edited") {
				framework.DropResponse(r, forward)
			}
			forward.ServeHTTP(w, r)
		})
		c.setValue("edited", "external", "some-operator")
		Eventually(pollLogLines("Failed to repair drift")).Should(ConsistOf(And(nameSetClusterAndObject("edited"), ContainSubstring(`manager="some-operator"`))))
	})

	It("logs the deletion of a binding and of a rollout's history", func() {
		set := f.createSet("cni", setSpec{Rollout: &addonsv1.Rollout{}}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		set.delete()
		Eventually(pollLogLines("Deleted binding")).Should(HaveLen(1))
		Eventually(pollLogLines("Deleted history Secret")).Should(ContainElement(ContainSubstring(".rollout")))
	})

	It("exports reconcile and connection metrics under Cluster API's names", func() {
		f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()
		for _, series := range []string{
			`controller_runtime_reconcile_total{controller="resourcesetbinding",result="success"}`,
			`controller_runtime_reconcile_total{controller="resourceset",result="success"}`,
			`controller_runtime_reconcile_time_seconds_count{controller="resourcesetbinding"}`,
			`controller_runtime_max_concurrent_reconciles{controller="movelabel"}`,
			`workqueue_adds_total{controller="resourcesetbinding",name="resourcesetbinding"}`,
			`capi_cluster_cache_connection_up`,
			`capi_cluster_cache_healthchecks_total{status="success"}`,
			`rest_client_requests_total{code="201",host="workload",method="PATCH"}`,
		} {
			Expect(manager.ReadMetric(ctx, series)).To(BeNumerically(">", 0), series)
		}
	})

	It("exports no additional series for more clusters, and none for a deleted set", func() {
		spec := withVariables(setSpec{Rollout: &addonsv1.Rollout{}}, clusterNameVariable)
		set := f.createSet("cni", spec, f.applySource("cni", buildConfigMap("${CLUSTER}", "1"))).waitUntilApplied()
		c.setValue("one", "external", "some-operator")
		Eventually(set.listSeries).Should(ContainElements(`resourceset_set_clusters{state="ready"} 1`, "resourceset_repairs_total{} 1",
			`resourceset_rollout_phase{phase="Complete"} 1`))
		f.waitUntilIdle()
		seriesCount := len(set.listSeries())

		for i := range 5 {
			rolloutFixture{fixture: f}.addCluster(fmt.Sprintf("added-%d", i))
		}
		Eventually(set.listSeries).Should(And(ContainElement(`resourceset_set_clusters{state="ready"} 6`), HaveLen(seriesCount)))
		metrics := must(manager.ScrapeMetrics(ctx))
		for _, added := range f.clusters[1:] {
			Expect(metrics).NotTo(Or(ContainSubstring(added.object.Name), ContainSubstring(strings.TrimPrefix(added.link.Config().Host, "https://"))))
		}

		f.applySource("cni", buildConfigMap("Invalid-${CLUSTER}", "1"))
		Eventually(set.listSeries).Should(ContainElement(HavePrefix("resourceset_failures_total")))
		set.delete()
		Eventually(set.exists).Should(BeFalse())
		Eventually(set.listSeries).Should(BeEmpty())
		Consistently(set.listSeries).Should(BeEmpty())
	})

	It("names the set in the alerts for recurring drift, recurring failures and waiting clusters", func() {
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("edited", "1"))).waitUntilApplied()
		var scrapes []metricsScrape
		for count := 1; count <= 2; count++ {
			c.setValue("edited", "external", "some-operator")
			Eventually(set.listSeries).Should(ContainElement(fmt.Sprint("resourceset_repairs_total{} ", count)))
			f.applySource("cni", buildConfigMap("edited", "1"), buildWorkload("invalid", workloadFields{spec: "replicas: -1"}))
			Eventually(set.listSeries).Should(ContainElement(fmt.Sprint(`resourceset_failures_total{reason="ApplyFailed"} `, count)))
			Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed"))
			f.applySource("cni", buildConfigMap("edited", "1"))
			set.waitUntilApplied()
			scrapes = append(scrapes, scrapeManager(1))
		}
		// Prometheus takes each decrease for a restart, so alternating the two scrapes adds one to each counter per minute.
		Expect(f.evaluateAlerts(slices.Repeat(scrapes, 30)...)).To(ConsistOf(
			set.matchAlert("ResourceSetDriftRecurring", 50), set.matchAlert("ResourceSetFailuresRecurring", 35)))

		c.setPaused(true)
		Eventually(set.listSeries).Should(ContainElement(`resourceset_set_clusters{state="waiting"} 1`))
		Expect(f.evaluateAlerts(scrapeManager(125))).To(ConsistOf(set.matchAlert("ResourceSetClustersWaiting", 120)))
	})

	It("fires an alert if the manager is not scraped", func() {
		Expect(f.evaluateAlerts(scrapeManager(20), metricsScrape{Minutes: 20})).To(ContainElement(
			And(HaveField("Labels", HaveKeyWithValue("alertname", "ResourceSetManagerDown")), HaveField("FirstMinute", 30))))
	})
})
