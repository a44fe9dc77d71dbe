package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// immutableCase is a manifest with the placeholder "VALUE" in an immutable field, and the values of that field before
// and after an edit.
type immutableCase struct{ field, manifest, before, after string }

func (c immutableCase) buildManifest(value string) string {
	return strings.ReplaceAll(c.manifest, "VALUE", value)
}

func buildImmutableManifests(cases []immutableCase) (before, after []string) {
	for _, c := range cases {
		before, after = append(before, c.buildManifest(c.before)), append(after, c.buildManifest(c.after))
	}
	return before, after
}

var _ = Describe("A change to an immutable field", func() {
	var f *fixture
	var c *testCluster
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer2)
	})
	recreateSpec := setSpec{OnImmutableChange: addonsv1.ImmutableRecreate}
	buildImmutableConfigMap := func(name, value string) string { return buildConfigMap(name, value) + "immutable: true\n" }
	buildObject := func(apiVersion, kind, body string) string {
		return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, f.uniqueName("it"), body)
	}
	getUIDs := func(manifests []string) (uids []types.UID) {
		for _, manifest := range manifests {
			uids = append(uids, c.getObject(manifest).GetUID())
		}
		return uids
	}
	newMessageMatchers := func(cases []immutableCase) (matchers []OmegaMatcher) {
		for _, tc := range cases {
			matchers = append(matchers, And(HavePrefix(c.parseManifest(tc.buildManifest(tc.after)).GetKind()+"/"), ContainSubstring(tc.field)))
		}
		return matchers
	}

	It("is reported with the field for each API error format, and re-creates the object once Recreate is set", func() {
		const claimTemplates = "volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]"
		const podTemplate = "template: {metadata: {labels: {a: x, b: z}}, spec: {containers: [{name: a, image: a}]}}"
		cases := []immutableCase{
			{"spec.selector", buildObject("apps/v1", "Deployment", "spec: {selector: {matchLabels: {VALUE}}, "+podTemplate+"}"), "a: x", "b: z"},
			{": spec.serviceName: ",
				buildObject("apps/v1", "StatefulSet",
					"spec: {serviceName: VALUE, selector: {matchLabels: {a: x}}, "+claimTemplates+", "+podTemplate+"}"), "one", "two"},
			{"spec.template", buildObject("batch/v1", "Job",
				"spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: VALUE}]}}}"), "a", "b"},
			{"roleRef", buildObject("rbac.authorization.k8s.io/v1", "RoleBinding",
				"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: VALUE}"), "a", "b"},
			{"parameters", buildObject("storage.k8s.io/v1", "StorageClass", "provisioner: example.com/disk\nparameters: {type: VALUE}"), "a", "b"},
			{"value", buildObject("scheduling.k8s.io/v1", "PriorityClass", "value: VALUE"), "1", "2"},
			{"clusterIP", buildObject("v1", "Service", "spec: {ports: [{port: 80}], VALUE}"), "type: ClusterIP", "clusterIP: None"},
			{"type", buildObject("v1", "Secret", "type: example.com/VALUE"), "a", "b"},
			{"data", buildImmutableConfigMap("edited", "VALUE"), "1", "2"},
			{"spec.size", f.buildWidget("one", "size: VALUE"), "small", "big"},
		}
		crd := f.applySource("crd", strings.Replace(f.buildWidgetCRD("size"), "{type: string}",
			"{type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}", 1))
		before, after := buildImmutableManifests(cases)
		set := f.createSet("edited", setSpec{}, crd, f.applySource("edited", before...)).waitUntilApplied()
		oldUIDs := getUIDs(before)

		f.applySource("edited", after...)
		Eventually(set.getFailureMessages).Should(ConsistOf(newMessageMatchers(cases)))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())

		set.updateSpec(func(s *setSpec) { s.OnImmutableChange = addonsv1.ImmutableRecreate })
		set.waitUntilApplied()
		for i, uid := range getUIDs(after) {
			Expect(uid).NotTo(Equal(oldUIDs[i]), cases[i].field)
			Expect(set.getBinding(c).Spec.Objects).To(ContainElement(And(HaveField("UID", uid), HaveField("Created", true))))
		}
		Expect(c.getValue("edited")).To(Equal("2"))
	})

	It("never re-creates a CRD, a PersistentVolume, a PersistentVolumeClaim or an object with pruning disabled", func() {
		const optIn, optOut = `annotations: {addons.cluster.x-k8s.io/prune: "true"}`, `annotations: {addons.cluster.x-k8s.io/prune: "false"}`
		cases := []immutableCase{
			{"spec.scope", withMetadata(strings.Replace(f.buildWidgetCRD("size"), "Namespaced", "VALUE", 1), optIn), "Namespaced", "Cluster"},
			{"spec.persistentvolumesource", withMetadata(buildObject("v1", "PersistentVolume",
				"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: VALUE}}"), optIn), "a", "b"},
			{"spec", buildObject("v1", "PersistentVolumeClaim", "spec: {accessModes: [VALUE], resources: {requests: {storage: 1Gi}}}"),
				"ReadWriteOnce", "ReadWriteMany"},
			{"/in-manifest: data", withMetadata(buildImmutableConfigMap("in-manifest", "VALUE"), optOut), "1", "2"},
			{"/in-cluster: data", buildImmutableConfigMap("in-cluster", "VALUE"), "1", "2"},
		}
		before, after := buildImmutableManifests(cases)
		set := f.createSet("kept", recreateSpec, f.applySource("kept", before...)).waitUntilApplied()
		updateObject(apiOnlyServer2, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("in-cluster")},
			func(m *corev1.ConfigMap) { setAnnotation(m, "addons.cluster.x-k8s.io/prune", "false") })

		f.applySource("kept", after...)
		Eventually(set.getFailureMessages).Should(ConsistOf(newMessageMatchers(cases)))
		Expect(set.getFailureMessages()).To(HaveEach(ContainSubstring("not recreated, because")))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())
	})

	It("never re-creates a Namespace, even one with pruning enabled", func() {
		buildTierNamespace := func(tier string) string {
			return withMetadata(withMetadata(buildNamespace(f.uniqueName("target")), "labels: {tier: "+tier+"}"), `annotations: {addons.cluster.x-k8s.io/prune: "true"}`)
		}
		set := f.createSet("target", recreateSpec, f.applySource("target", buildTierNamespace("one"))).waitUntilApplied()
		c.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.Method != http.MethodPatch || !strings.HasSuffix(r.URL.Path, f.uniqueName("target")) {
				forward.ServeHTTP(w, r)
				return
			}
			// A Namespace has no immutable field, so simulate an admission policy that makes one immutable.
			status := apierrors.NewInvalid(schema.GroupKind{Kind: "Namespace"}, f.uniqueName("target"),
				field.ErrorList{field.Invalid(field.NewPath("metadata", "labels"), "two", "field is immutable")}).Status()
			status.Kind, status.APIVersion = "Status", "v1"
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(int(status.Code))
			_ = json.NewEncoder(w).Encode(status)
		})
		f.applySource("target", buildTierNamespace("two"))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "immutable", "not recreated, because"))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())
	})

	It("keeps the old object while the API server or a webhook would reject the new one", func() {
		webhookServer := newWebhookServer(func(r *admissionv1.AdmissionRequest) string {
			if r.Operation == admissionv1.Create && r.Name != "invalid" {
				return "nothing new today"
			}
			return ""
		})
		set := f.createSet("guarded", recreateSpec,
			f.applySource("guarded", buildImmutableConfigMap("denied", "1"), buildImmutableConfigMap("invalid", "1"))).waitUntilApplied()
		webhookServer.ready.Store(true)
		webhook := f.buildWebhookConfiguration(webhookServer.buildClientConfig(), "configmaps")
		c.applyManifests(webhook)
		c.waitForWebhook(buildConfigMap("probe", "1"))

		f.applySource("guarded", buildImmutableConfigMap("denied", "2"), withMetadata(buildImmutableConfigMap("invalid", "2"), "labels: {a: -a}"))
		Eventually(set.getFailureMessages).Should(HaveExactElements(
			And(ContainSubstring("immutable"), ContainSubstring("not recreated"), ContainSubstring("nothing new today")),
			And(ContainSubstring("immutable"), ContainSubstring("not recreated"), ContainSubstring("metadata.labels"))))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())

		c.deleteObject(webhook)
		Eventually(c.pollValue("denied")).Should(Equal("2"))
		Expect(c.getValue("invalid")).To(Equal("1"))
	})

	It("is not inferred from another validation error that contains the word immutable", func() {
		crd := strings.Replace(f.buildWidgetCRD("size"), "{type: string}",
			"{type: string, maxLength: 20, x-kubernetes-validations: [{rule: self.size() >= oldSelf.size(), message: must not shrink}]}", 1)
		set := f.createSet("shrink", recreateSpec, f.applySource("shrink", crd, f.buildWidget("immutable", "size: immutable-too"))).waitUntilApplied()
		f.applySource("shrink", crd, f.buildWidget("immutable", "size: immutable"))
		Eventually(set.getAppliedCondition).Should(haveCondition("False ApplyFailed", "must not shrink"))
		Expect(c.link.Requests().Deletes()).To(BeEmpty())
	})

	It("waits for the old object's finalizer, and then creates the new one", func() {
		set := f.createSet("slow", recreateSpec, f.applySource("slow", buildImmutableConfigMap("slow", "1"))).waitUntilApplied()
		setFinalizers := func(finalizers ...string) {
			updateObject(apiOnlyServer2, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("slow")}, func(m *corev1.ConfigMap) { m.Finalizers = finalizers })
		}
		setFinalizers("example.com/finalizer")
		f.applySource("slow", buildImmutableConfigMap("slow", "2"))
		Eventually(set.getAppliedCondition).Should(haveCondition("Unknown WaitingForObject", "terminating"))
		setFinalizers()
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		Expect(c.getValue("slow")).To(Equal("2"))
		Expect(c.link.Requests().Deletes()).To(HaveLen(1))
		Expect(set.getBinding(c).Spec.Objects).To(ConsistOf(HaveField("Created", true)))
	})
})
