package render_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"weak"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func TestRenderSharesObjectsWithoutVariables(t *testing.T) {
	g := NewWithT(t)
	template := compileTemplate(t, `
resources: [{kind: ConfigMap, name: a}]
variables: [{name: C, expression: cluster.metadata.name}]
patches: [{target: {name: patched}, patch: "metadata: {labels: {a: b}}"}]`)
	in := newConfigMapInput("a", newNamespaceYAML("plain")+newNamespaceYAML("${OTHER}")+newNamespaceYAML("patched")+newNamespaceYAML("${C}"))
	results := make([]render.Result, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = template.Render(newTarget(fmt.Sprint("c", i%2)), newReader(in)) })
	}
	group.Wait()
	original, _ := in.ParseObjects()
	for i, result := range results {
		actual := requireObjects(t, result)
		g.Expect(actual[0]).To(BeIdenticalTo(original[0]))
		g.Expect(actual[1]).To(BeIdenticalTo(original[1]))
		g.Expect(actual[2]).To(BeIdenticalTo(requireObjects(t, results[0])[2]))
		g.Expect(actual[3].Key.Name).To(Equal(fmt.Sprint("c", i%2)))
		g.Expect(result.Sources[0].Hash).To(Equal(results[i%2].Sources[0].Hash))
	}
	g.Expect(results[0].Sources[0].Hash).To(And(MatchRegexp(`^sha256:[0-9a-f]{64}$`), Not(Equal(results[1].Sources[0].Hash))))
}

func TestCacheReleasesOldInputsAndTemplates(t *testing.T) {
	const spec = `{resources: [{kind: ConfigMap, name: a}], patches: [{target: {}, patch: "metadata: {labels: {a: b}}"}]}`
	template, in := compileTemplate(t, spec), newConfigMapInput("a", newNamespaceYAML("current"))
	oldInputObject := weak.Make(requireObjects(t, template.Render(newTarget("c"), newReader(newConfigMapInput("a", newNamespaceYAML("old")))))[0])
	oldTemplateObject := weak.Make(requireObjects(t, compileTemplate(t, spec).Render(newTarget("c"), newReader(in)))[0])
	NewWithT(t).Eventually(func() bool {
		runtime.GC()
		return oldInputObject.Value() == nil && oldTemplateObject.Value() == nil
	}, "30s").Should(BeTrue())
	runtime.KeepAlive(template)
	runtime.KeepAlive(in)
}

func TestRenderEvaluatesWhenConditions(t *testing.T) {
	for when, expected := range map[string]int{
		"kubernetesVersion.minor >= 33":                                     1,
		"kubernetesVersion.major == 1 && kubernetesVersion.patch > 2":       0,
		"kubernetesVersion.gitVersion == 'v1.33.2'":                         1,
		"cluster.metadata.labels.tier == 'gold'":                            1,
		"'x' in cluster.metadata.annotations":                               0,
		"cluster.spec.?topology.classRef.name.orValue('') == 'quick-start'": 0,
	} {
		g := NewWithT(t)
		template := compileTemplate(t, fmt.Sprintf("resources: [{kind: ConfigMap, name: a, when: %q}]", when))
		var reads []render.Ref
		result := template.Render(newTarget("c"), newRecordingReader(&reads, newConfigMapInput("a", newNamespaceYAML("x"))))
		g.Expect(requireObjects(t, result)).To(HaveLen(expected), when)
		g.Expect(reads).To(HaveLen(expected), when)
		g.Expect(template.NeedsVersion()).To(Equal(strings.Contains(when, "kubernetesVersion")))
		g.Expect(template.ReadsCluster()).To(Equal(strings.Contains(when, "cluster.")))
	}
}

func TestSourceErrorDoesNotAffectOtherSources(t *testing.T) {
	inputs := newReader(newConfigMapInput("valid", newNamespaceYAML("x")), newConfigMapInput("empty", "# nothing"), newConfigMapInput("invalid", "a = b"),
		newConfigMapInput("unresolved", newNamespaceYAML("${ABSENT}")), newConfigMapInput("other", newNamespaceYAML("y1")))
	for entry, expected := range map[string]string{
		"name: missing":    "ConfigMap/missing not found",
		"name: empty":      "ConfigMap/empty contains no objects",
		"name: invalid":    `ConfigMap/invalid key "k", document 1 (line 1): this is not a manifest`,
		"name: unresolved": `variable ABSENT: ConfigMap/valid has no key "absent"`,

		"name: '${ABSENT}'": "variable ABSENT",
		"name: '${PATH}'":   `the name expands to "../x"`,

		"name: other, when: cluster.metadata.labels.zone == 'a'": "ConfigMap/other: spec.resources[1].when: no such key: zone",
		"name: other, when: cluster.metadata.name":               "must be true or false, but is of type string",
		"name: other, when: kubernetesVersion.minor > 1":         "version is not known yet",
	} {
		g := NewWithT(t)
		result := compileTemplate(t, `
resources: [{kind: ConfigMap, name: valid}, {kind: ConfigMap, `+entry+`}]
variables: [{name: ABSENT, configMapKeyRef: {name: valid, key: absent}}, {name: PATH, value: ../x}]`).
			Render(render.Target{Cluster: newTarget("c").Cluster}, inputs)
		g.Expect(result.Sources[0].Objects).To(HaveLen(1))
		g.Expect(result.Sources[1].Objects).To(BeEmpty())
		g.Expect(result.Sources[1].Err).To(MatchError(ContainSubstring(expected)))
	}
}

func TestRenderEnforcesObjectLimit(t *testing.T) {
	g := NewWithT(t)
	var text strings.Builder
	for i := range manifest.MaxObjects {
		text.WriteString(newNamespaceYAML(fmt.Sprint("n", i)))
	}
	result := compileTemplate(t, "resources: [{kind: ConfigMap, name: a}, {kind: ConfigMap, name: b}]").
		Render(newTarget("c"), newReader(newConfigMapInput("a", text.String()), newConfigMapInput("b", newNamespaceYAML("more"))))
	g.Expect(result.Errs).To(ConsistOf(MatchError(ContainSubstring("more than 3000 objects"))))
	g.Expect(result.Sources).To(HaveEach(HaveField("Objects", BeEmpty())))
}

func TestRenderCopyTo(t *testing.T) {
	g := NewWithT(t)
	tls := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "tls"}, Type: corev1.SecretTypeTLS, Data: map[string][]byte{"tls.key": {0xff}}}
	_, err := render.FromSecret(tls)
	g.Expect(err).To(MatchError(And(HavePrefix("Secret/tls has not opted in"), ContainSubstring(addonsv1.OptInLabel))))
	tls.Labels = map[string]string{addonsv1.OptInLabel: "true"}
	optedIn, err := render.FromSecret(tls)
	g.Expect(err).NotTo(HaveOccurred())
	ca := render.FromConfigMap(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "ca"}, Data: map[string]string{"script": "echo ${C}"}, BinaryData: map[string][]byte{"der": {0xfe}},
	})

	var reads []render.Ref
	result := compileTemplate(t, `
variables: [{name: C, expression: cluster.metadata.name}]
resources:
- {kind: Secret, name: tls, copyTo: {namespace: a}}
- {kind: Secret, name: tls, copyTo: {namespace: b}}
- {kind: ConfigMap, name: ca, copyTo: {name: "${C}-ca"}}`).Render(newTarget("c"), newRecordingReader(&reads, optedIn, ca))
	actual := requireObjects(t, result)
	g.Expect(result.Sources).To(HaveLen(2))
	g.Expect(reads).To(HaveExactElements(optedIn.Ref, ca.Ref))
	g.Expect(actual).To(HaveExactElements(HaveField("Key.Namespace", "a"), HaveField("Key.Namespace", "b"), HaveField("Key.Namespace", "")))
	g.Expect(actual[0].Sensitive).To(BeTrue())
	g.Expect(encodeBody(actual[0])).To(MatchJSON(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"tls"},"type":"kubernetes.io/tls","data":{"tls.key":"/w=="}}`))
	g.Expect(encodeBody(actual[2])).To(MatchJSON(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c-ca"},"data":{"script":"echo ${C}"},"binaryData":{"der":"/g=="}}`))

	g.Expect(compileTemplate(t, "resources: [{kind: ConfigMap, name: ca, copyTo: {}}, {kind: ConfigMap, name: ca, copyTo: {name: b}, strategy: Reconcile}]").
		Validate(newReader(ca))).To(ConsistOf(MatchError(ContainSubstring("listed twice with different strategy"))))
}

func TestInputRoundTripsThroughJSON(t *testing.T) {
	g := NewWithT(t)
	in := render.FromConfigMap(&corev1.ConfigMap{Data: map[string]string{"a": "x", "e": ""}, BinaryData: map[string][]byte{"b": {0xff}}})
	stored, err := json.Marshal(in)
	g.Expect(err).NotTo(HaveOccurred())
	restored := &render.Input{}
	g.Expect(json.Unmarshal(stored, restored)).To(Succeed())
	g.Expect(restored.Hash()).To(Equal(in.Hash()))
	g.Expect(in.WithKeys("a", "absent").Hash()).To(And(
		Equal(render.FromConfigMap(&corev1.ConfigMap{Data: map[string]string{"a": "x"}}).Hash()), Not(Equal(in.Hash()))))
}

func TestSharedInputs(t *testing.T) {
	newRef := func(kind, name string) render.Ref { return render.Ref{Kind: kind, Name: name} }
	NewWithT(t).Expect(compileTemplate(t, `
variables:
- {name: C, expression: cluster.metadata.name}
- {name: L, value: literal}
- {name: X, secretKeyRef: {name: values, key: x}}
- {name: W, secretKeyRef: {name: values, key: w}}
- {name: Z, configMapKeyRef: {name: both, key: z}}
- {name: OWN, configMapKeyRef: {name: "${C}", key: z}}
resources:
- {kind: ConfigMap, name: "${C}-own"}
- {kind: ConfigMap, name: "${L}", when: "true"}
- {kind: ConfigMap, name: both, when: "true", copyTo: {}}`).SharedInputs()).To(Equal([]render.SharedInput{
		{Ref: newRef("ConfigMap", "both")},
		{Ref: newRef("ConfigMap", "literal")},
		{Ref: newRef("Secret", "values"), Keys: []string{"w", "x"}},
	}))
}

func TestValidateReturnsSameErrorsAsRender(t *testing.T) {
	g := NewWithT(t)
	template := compileTemplate(t, `
variables: [{name: V, configMapKeyRef: {name: uses, key: absent}}]
resources:
- {kind: ConfigMap, name: missing}
- {kind: ConfigMap, name: invalid}
- {kind: ConfigMap, name: uses}
- {kind: ConfigMap, name: optional, when: "false"}`)
	inputs := newReader(newConfigMapInput("invalid", "a: b"), newConfigMapInput("uses", newNamespaceYAML("${V}")))
	validationErrs, result := template.Validate(inputs), template.Render(newTarget("c"), inputs)
	g.Expect(validationErrs).To(HaveLen(3))
	for i, err := range validationErrs {
		g.Expect(result.Sources[i].Err).To(MatchError(err.Error()))
	}

	g.Expect(compileTemplate(t, "{defaultNamespace: ns, resources: [{kind: ConfigMap, name: a}, {kind: ConfigMap, name: b}]}").Validate(newReader(
		newConfigMapInput("a", "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}"),
		newConfigMapInput("b", "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: ns}, data: {a: b}}"),
	))).To(ConsistOf(MatchError(ContainSubstring("ConfigMap/ns/x differs from its copy in ConfigMap/a"))))
}

func TestCompileErrorsIncludeFieldPath(t *testing.T) {
	for spec, expected := range map[string]string{
		`resources: [{when: "kubernetesVersion.minor >="}]`:                              "spec.resources[0].when: line 1, column 27: Syntax error",
		`resources: [{when: "kubernetesVersion.minr > 1"}]`:                              "column 18: undefined field 'minr'",
		`resources: [{when: "1 + 1"}]`:                                                   "must be true or false, but is of type int",
		`variables: [{name: A, expression: "clustr.name"}]`:                              "spec.variables[0].expression: line 1, column 1: undeclared reference to 'clustr'",
		`resources: [{name: "${A}"}]`:                                                    "spec.resources[0].name: variable A is not declared",
		`resources: [{copyTo: {namespace: "${A}"}}]`:                                     "spec.resources[0].copyTo.namespace: variable A",
		`variables: [{name: A, secretKeyRef: {name: "${A}"}}]`:                           "spec.variables[0].secretKeyRef.name: variable A",
		`{variables: [{name: A, secretKeyRef: {name: s}}], resources: [{name: "${A}"}]}`: "comes from a Secret",
		`patches: [{target: {name: "a)(b"}, patch: "a: b"}]`:                             "spec.patches[0].target.name: error parsing regexp",
		`patches: [{target: {labelSelector: "a in"}, patch: "a: b"}]`:                    "spec.patches[0].target.labelSelector",
		`patches: [{patch: "a: b"}]`:                                                     "a patch without a target must name its object: kind is missing",
		`patches: [{patch: "a: ["}]`:                                                     "spec.patches[0].patch: line",
		`patches: [{patch: "# nothing"}]`:                                                "is empty",
		`patches: [{patch: "[{op: remove, path: /a}]"}]`:                                 "needs a target",
		`patches: [{target: {}, patch: "[{op: delete, path: /a}]"}]`:                     "operation 1: op must be",
		`patches: [{target: {}, patch: "[{op: add, path: /a}]"}]`:                        "value is missing",
		`patches: [{target: {}, patch: "a: b\n---\nc: d"}]`:                              "must be one document",
	} {
		_, err := render.Compile(parseContent(t, spec))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(expected)), spec)
	}
}
