package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Failure handling", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer2, func(c *testCluster) { c.link.SetVersion("v1.34.2") })
	})
	formatPrefix := func(kind, name string) string { return kind + "/" + f.namespace + "/" + name + ": " }

	It("reports a removed API version, the Kubernetes version and the served alternative, and applies the other objects", func() {
		set := f.createSet("old", applyOnceSpec, f.applySource("old", buildConfigMap("config", "1"),
			strings.Replace(buildDeployment("agent", "agent:1"), "apps/v1", "extensions/v1beta1", 1),
			"apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: old}"))
		Eventually(set.getFailureMessages).Should(ConsistOf(
			"Deployment/agent: Kubernetes v1.34.2 does not serve Deployment in extensions/v1beta1; it serves apps/v1 instead",
			"PodSecurityPolicy/old: Kubernetes v1.34.2 does not serve PodSecurityPolicy in policy/v1beta1; it serves no other version of that kind"))
		Expect(c.getValue("config")).To(Equal("1"))

		f.applySource("old", buildConfigMap("config", "1"), buildDeployment("agent", "agent:1"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getObjectWrites().Paths()).To(ConsistOf(HaveSuffix("/configmaps/config"), HaveSuffix("/deployments/agent")))
	})

	It("recovers when another client creates the missing CRD and Namespace", func() {
		namespace := f.uniqueName("target")
		set := f.createSet("early", applyOnceSpec,
			f.applySource("early", f.buildWidget("one", "size: big"), withMetadata(buildConfigMap("config", "1"), "namespace: "+namespace)))
		Eventually(set.getFailureMessages).Should(ConsistOf(
			And(HavePrefix("Widget/one"), HaveSuffix("no CRD defines that kind")), fmt.Sprintf("ConfigMap/%s/config: namespaces %[1]q not found", namespace)))
		c.applyManifests(f.buildWidgetCRD("size"), buildNamespace(namespace))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getSpec(f.buildWidget("one", ""))).To(HaveKeyWithValue("size", "big"))
	})

	It("reports why a CRD is not established", func() {
		c.applyManifests(f.buildWidgetCRD("size"))
		Eventually(func() error { return apiOnlyServer2.Apply(ctx, c.parseManifest(f.buildWidget("external", ""))) }).Should(Succeed())
		conflictingCRD := strings.ReplaceAll(f.buildWidgetCRD("size"), "widgets", "gadgets")
		conflictingCRD = strings.Replace(conflictingCRD, "kind: Widget,", "kind: Gadget, singular: widget,", 1)
		set := f.createSet("in-conflict", setSpec{},
			f.applySource("in-conflict", conflictingCRD, strings.Replace(f.buildWidget("one", ""), "Widget", "Gadget", 1)))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "CustomResourceDefinition/gadgets.", `"widget" is already in use`))
		Consistently(set.getAppliedCondition, "2s").Should(haveCondition("False ApplyFailed", `"widget" is already in use`))
	})

	Describe("for unknown fields", func() {
		buildMisspelledDeployment := func() string {
			return withMetadata(buildDeployment("agent", "agent:1"), "lables: {a: b}") +
				"        imagePolicy: Always\n        colour: red\n        ports: [{containerPort: 80, nme: http}]\n"
		}
		const containerPath = `.spec.template.spec.containers[name="app"]`
		paths := []string{".metadata.lables", containerPath + ".colour", containerPath + ".imagePolicy", containerPath + `.ports[containerPort=80,protocol="TCP"].nme`}

		It("reports the path of each one in a built-in kind and in a custom resource, and creates neither object", func() {
			widget := f.buildWidget("one", "size: big, colour: red, shape: round, weight: low")
			set := f.createSet("typos", setSpec{}, f.applySource("typos", buildMisspelledDeployment(), f.buildWidgetCRD("size"), widget))
			const cause = ": field not declared in schema"
			Eventually(set.getFailureMessages).Should(Equal([]string{
				formatPrefix("Deployment", "agent") + strings.Join(paths, cause+"; ") + cause,
				formatPrefix("Widget", "one") + ".spec.colour" + cause + "; .spec.shape" + cause + "; .spec.weight" + cause,
			}))
			Expect(c.hasObject(buildMisspelledDeployment())).To(BeFalse())
			Expect(c.hasObject(widget)).To(BeFalse())

			set.updateSpec(func(s *setSpec) { s.UnknownFields = addonsv1.UnknownFieldsDrop })
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		})

		DescribeTable("omits and lists them with unknownFields: Drop, and does not write again", func(strategy addonsv1.Strategy) {
			widget := f.buildWidget("one", "size: big, colour: red")
			set := f.createSet("typos", setSpec{Strategy: strategy, UnknownFields: addonsv1.UnknownFieldsDrop},
				f.applySource("typos", buildMisspelledDeployment(), f.buildWidgetCRD("size"), widget)).waitUntilApplied()
			var dropped []string
			for _, path := range paths {
				dropped = append(dropped, formatPrefix("Deployment", "agent")+path)
			}
			Expect(set.getBinding(c).Status.DroppedFields).To(Equal(append(dropped, formatPrefix("Widget", "one")+".spec.colour")))
			Expect(set.getAppliedCondition()).To(ContainSubstring(".spec.colour"))
			Expect(c.getSpec(widget)).To(Equal(map[string]string{"size": "big"}))
			Expect(c.getDeployment("agent").Spec.Template.Spec.Containers[0].Ports).To(ConsistOf(HaveField("ContainerPort", int32(80))))
			Consistently(c.link.Writes).Should(BeEmpty())
		}, Entry(nil, addonsv1.ApplyOnce), Entry(nil, addonsv1.Reconcile))

		DescribeTable("applies the field once it is added to the CRD", func(policy addonsv1.UnknownFieldPolicy) {
			c.applyManifests(f.buildWidgetCRD("size"))
			widget := f.buildWidget("one", "size: big, colour: red")
			set := f.createSet("newer", setSpec{UnknownFields: policy}, f.applySource("newer", widget))
			Eventually(set.getAppliedCondition).Should(ContainSubstring(".spec.colour"))
			c.applyManifests(f.buildWidgetCRD("size", "colour"))
			Eventually(c.pollSpec(widget)).Should(HaveKeyWithValue("colour", "red"))
			Eventually(set.getAppliedCondition).Should(Equal("True Applied: the set is applied to 1/1 clusters"))
		}, Entry(nil, addonsv1.UnknownFieldsReject), Entry(nil, addonsv1.UnknownFieldsDrop))

		It("does not drop a field that the same edit adds to the CRD, even if the API server's schema is stale", func() {
			set := f.createSet("upgrade", setSpec{UnknownFields: addonsv1.UnknownFieldsDrop},
				f.applySource("upgrade", f.buildWidgetCRD("size"), f.buildWidget("one", "size: big"))).waitUntilApplied()
			var rejected atomic.Bool
			c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/widgets/one") && !rejected.Swap(true) {
					framework.RespondWithError(w, http.StatusInternalServerError,
						"failed to create typed patch object (one): .spec.colour: field not declared in schema")
					return
				}
				forward.ServeHTTP(w, r)
			})
			f.applySource("upgrade", f.buildWidgetCRD("size", "colour"), f.buildWidget("one", "size: big, colour: red"))
			Eventually(c.pollSpec(f.buildWidget("one", ""))).Should(HaveKeyWithValue("colour", "red"))
			Eventually(set.getAppliedCondition).Should(Equal("True Applied: the set is applied to 1/1 clusters"))
			Expect(c.link.Writes().WithPath("/widgets/one").Filter(framework.Request.Succeeded)).To(HaveLen(1))
		})
	})

	It("watches the CRD of a rejected custom resource, and applies the resource once the CRD allows its value", func() {
		c.applyManifests(strings.Replace(f.buildWidgetCRD("size"), "{type: string}", "{type: string, enum: [small]}", 1))
		set := f.createSet("enum", setSpec{}, f.applySource("enum", f.buildWidget("one", "size: big")))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", formatPrefix("Widget", "one")+"spec.size: Unsupported value"))
		Eventually(func() framework.Requests {
			return c.link.Requests().WithPath("/customresourcedefinitions").Filter(framework.Request.IsWatch)
		}).ShouldNot(BeEmpty())
		c.applyManifests(f.buildWidgetCRD("size"))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
	})

	It("reports terminal errors, does not retry them immediately, and recovers when the source is fixed", func() {
		testCases := []struct{ name, lines, cause string }{
			{"keyless", "env: [{value: x}]", "env"},
			{"type", "args: text", `.spec.template.spec.containers[name="app"].args: expected list`},
			{"quantity", "resources: {limits: {memory: plenty}}", ".spec.template.spec.containers[0].resources.limits.memory: quantities must match"},
			{"fraction", "ports: [{containerPort: 1.5}]", ".spec.template.spec.containers[0].ports[0].containerPort: cannot convert"},
			{"invalid", "imagePullPolicy: Sometimes", "spec.template.spec.containers[0].imagePullPolicy: Unsupported value"},
		}
		invalid, valid := []string{buildConfigMap("huge", strings.Repeat("x", 4<<20))}, []string{}
		messages := []OmegaMatcher{And(HavePrefix(formatPrefix("ConfigMap", "huge")), ContainSubstring("too large"))}
		for _, tc := range testCases {
			valid = append(valid, buildDeployment(tc.name, "agent:1"))
			invalid = append(invalid, buildDeployment(tc.name, "agent:1")+"        "+tc.lines+"\n")
			messages = append(messages, And(HavePrefix(formatPrefix("Deployment", tc.name)), ContainSubstring(tc.cause)))
		}
		set := f.createSet("bad", setSpec{}, f.applyGzipSource("bad", joinDocuments(invalid...)))
		Eventually(set.getFailureMessages).Should(ConsistOf(messages))
		// An unrelated edit triggers more reconciles.
		set.updateSpec(func(s *setSpec) {
			s.Resources = append(s.Resources, f.applySource("more", buildConfigMap("more", "1")))
		})
		Eventually(c.pollValue("more")).Should(Equal("1"))
		Consistently(func(g Gomega) {
			for _, tc := range testCases {
				writes := c.link.Writes().WithPath("/deployments/" + tc.name)
				for i := 1; i < len(writes); i++ {
					g.Expect(writes[i].Time.Sub(writes[i-1].Time).Seconds()).To(BeNumerically(">=", 10), tc.name)
				}
			}
		}, "2s").Should(Succeed())

		f.applyGzipSource("bad", joinDocuments(valid...))
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
	})

	It("truncates messages and lists, reports them independently of manifest order, and emits one Event per object", func() {
		var documents []string
		for i := range 30 {
			documents = append(documents,
				withMetadata(buildConfigMap(fmt.Sprintf("bad-%02d", i), "1"), "labels: {a: "+strings.Repeat("é", 2000)+", b: -b, c: -c}"))
		}
		forward := f.createSet("forward", setSpec{}, f.applySource("forward", documents...))
		Eventually(forward.getAppliedCondition).Should(haveCondition("False ApplyFailed", "bad-00", "bad-04"))
		forwardStatus := forward.getLatest().Status
		Expect(forwardStatus.Failures).
			To(And(HaveLen(20), HaveEach(HaveField("Message", WithTransform(func(m string) int { return len(m) }, BeNumerically("<=", 1024))))))
		Expect(len(forward.getAppliedCondition())).To(BeNumerically("<", 6<<10))
		Eventually(f.pollWarningEvents("ResourceSet")).Should(ConsistOf(And(HavePrefix("ApplyFailed"), ContainSubstring("bad-00"))))
		Eventually(f.pollWarningEvents("ResourceSetBinding")).Should(ConsistOf(And(HavePrefix("ApplyFailed"), ContainSubstring("bad-00"))))

		slices.Reverse(documents)
		backward := f.createSet("backward", setSpec{}, f.applySource("backward", documents...))
		Eventually(backward.getAppliedCondition).Should(Equal(forward.getAppliedCondition()))
		Expect(backward.getLatest().Status.Failures).To(Equal(forwardStatus.Failures))
		Expect(forward.pollBindingApplied(c)()).To(HaveSuffix("and 25 more"))
		Expect(forward.getAppliedCondition()).To(HaveSuffix("and 25 more"))
	})

	It("emits an Event for each new failure", func() {
		set := f.createSet("events", setSpec{}, f.applySource("events", buildDeployment("first", `""`)))
		Eventually(f.pollWarningEvents("ResourceSet")).Should(ContainElement(ContainSubstring("/first")))
		f.applySource("events", buildDeployment("next", `""`))
		Eventually(set.getAppliedCondition).Should(haveCondition("False", "/next"))
		for _, kind := range []string{"ResourceSet", "ResourceSetBinding"} {
			Eventually(f.pollWarningEvents(kind)).Should(ConsistOf(ContainSubstring("/first"), ContainSubstring("/next")))
		}
	})
})
