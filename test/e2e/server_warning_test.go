package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("A Warning header of a write", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
	})
	pollWarnings := func(set *testSet) func() []string {
		return func() []string { return set.getBinding(c).Status.Warnings }
	}
	addWarningsToWrites := func(warnings ...string) {
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if framework.NewRequest(r).IsWrite() && strings.Contains(r.URL.Path, "/namespaces/"+f.namespace+"/") {
				for _, warning := range warnings {
					w.Header().Add("Warning", fmt.Sprintf("299 - %q", warning))
				}
			}
			forward.ServeHTTP(w, r)
		})
	}

	DescribeTable("is in the binding's status, also after a restart, until a write has none", func(strategy addonsv1.Strategy) {
		c.applyManifests(withMetadata(buildNamespace(f.namespace), "labels: {pod-security.kubernetes.io/warn: baseline}"))
		applySource := func(podFields string) addonsv1.Source {
			return f.applySource("cni", buildWorkload("agent", workloadFields{pod: podFields}), buildConfigMap("settings", "1"),
				f.buildCRD("Widget", buildCRDVersion(storageVersionFields+", deprecated: true", "size: {type: string}")), f.buildWidget("old", "size: s"))
		}
		set := f.createSet("cni", setSpec{Strategy: strategy}, applySource("hostNetwork: true")).waitUntilApplied()
		podSecurityWarning := And(ContainSubstring("Deployment/"+f.namespace+"/agent"), ContainSubstring("PodSecurity"), ContainSubstring("hostNetwork"))
		deprecationWarning := And(ContainSubstring("Widget/"+f.namespace+"/old"), ContainSubstring("deprecated"))
		Expect(pollWarnings(set)()).To(ConsistOf(podSecurityWarning, deprecationWarning))

		c.restartManagerAndResync()
		Consistently(pollWarnings(set)).Should(ConsistOf(podSecurityWarning, deprecationWarning))

		applySource("")
		if strategy == addonsv1.ApplyOnce {
			set.setAnnotation(addonsv1.ReapplyAnnotation, "1")
		}
		Eventually(pollWarnings(set)).Should(ConsistOf(deprecationWarning))
	}, Entry("under Reconcile", addonsv1.Reconcile), Entry("under ApplyOnce", addonsv1.ApplyOnce))

	It("is redacted", func() {
		const password = "correct-horse-battery"
		encoded := base64.StdEncoding.EncodeToString([]byte(password))
		addWarningsToWrites("weak password "+password, "weak encoded password "+encoded)
		set := f.createSet("login", setSpec{}, f.applySecretSource("login", buildManifest("v1", "Secret", "login", "data: {password: "+encoded+"}"))).waitUntilApplied()
		Expect(pollWarnings(set)()).To(ContainElement(And(ContainSubstring("Secret/"+f.namespace+"/login"), ContainSubstring("weak"))))
		for location, text := range map[string]string{
			"binding": string(must(json.Marshal(set.getBinding(c)))), "set": string(must(json.Marshal(set.getLatest()))),
			"inventory ConfigMap": set.readInventoryText(c), "log": manager.ReadLog(),
			"Events": must(management.RunKubectl(ctx, "get", "events", "-n", f.namespace, "-o", "json")),
		} {
			Expect(text).NotTo(Or(ContainSubstring(password), ContainSubstring(encoded)), location)
		}
	})

	It("is limited in number and length", func() {
		var warnings, manifests []string
		for i := range 40 {
			warnings = append(warnings, fmt.Sprintf("finding %d: %s", i, strings.Repeat("x", 4000)))
			manifests = append(manifests, buildConfigMap(fmt.Sprintf("settings-%d", i), "1"))
		}
		addWarningsToWrites(warnings...)
		set := f.createSet("cni", setSpec{}, f.applySource("cni", manifests...)).waitUntilApplied()
		Expect(pollWarnings(set)()).To(And(HaveLen(20), HaveEach(MatchRegexp(`^.{1,100}finding .{1,1000}$`))))
		Expect(len(must(json.Marshal(set.getBinding(c))))).To(BeNumerically("<", 200<<10), "the server sent 6 MB of warnings")
	})
})
