package render_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

const variablesSpec = `
resources: [{kind: ConfigMap, name: a}]
variables:
- {name: C, expression: cluster.metadata.name}
- {name: COUNT, expression: "1 + 2"}
- {name: DIGITS, value: "3"}
- {name: ENABLED, expression: "true"}
- {name: CIDRS, expression: cluster.spec.clusterNetwork.pods.cidrBlocks}
- {name: PORTS, expression: "[80, 443]"}
- {name: PAIRS, expression: "{'a': 1, 'b': '${C}'}"}
- {name: OTHER, value: other}
- {name: PASSWORD, secretKeyRef: {name: "${C}-values", key: k}}
`

func renderWithVariables(t *testing.T, text, password string) render.Result {
	t.Helper()
	return compileTemplate(t, variablesSpec).Render(newTarget("c1"), newReader(newConfigMapInput("a", text), newSecretInput("c1-values", password)))
}

func TestSubstitution(t *testing.T) {
	g := NewWithT(t)
	result := renderWithVariables(t, `
apiVersion: a.io/v1
kind: A
metadata:
  name: ${C}-a
  namespace: ${C}
  labels:
    ${C}/count: ${COUNT}
spec:
  number: ${COUNT}
  quoted: "${COUNT}"
  literal: ${DIGITS}
  flag: ${ENABLED}
  list: ${CIDRS}
  inText: a ${CIDRS} ${COUNT}${COUNT}
  undeclared: ${HOME} ${C:-x} $C {{ .C }}
  args:
  - ${COUNT}
  env:
  - name: A
    value: ${ENABLED}
`, "unused")
	o := requireObjects(t, result)[0]
	g.Expect(o.Key.String()).To(Equal("A/c1/c1-a"))
	g.Expect(o.Sensitive).To(BeFalse())
	g.Expect(encodeBody(o)).To(MatchJSON(`{"apiVersion":"a.io/v1","kind":"A","metadata":{"name":"c1-a","labels":{"c1/count":"3"}},"spec":{
		"number":3,"quoted":"3","literal":"3","flag":true,"list":["10.1.0.0/16","fd00::/56"],"inText":"a [\"10.1.0.0/16\",\"fd00::/56\"] 33",
		"undeclared":"${HOME} ${C:-x} $C {{ .C }}","args":["3"],"env":[{"name":"A","value":"true"}]}}`))
}

func TestSubstitutionCoercesCollectionsByFieldType(t *testing.T) {
	const (
		widget = "apiVersion: a.io/v1\nkind: A\nmetadata:\n  name: a\n"
		core   = "apiVersion: v1\nmetadata: {name: a}\nkind: "
	)
	for _, test := range []struct{ input, expected string }{
		{widget + "args: ${PORTS}", widget + "args: ['80', '443']"},
		{widget + "command: ${CIDRS}", widget + "command: [10.1.0.0/16, 'fd00::/56']"},
		{widget + "matchExpressions:\n- values: ${PORTS}", widget + "matchExpressions: [{values: ['80', '443']}]"},
		{widget + "image: ${PAIRS}", widget + "image: {a: 1, b: '${C}'}"},
		{widget + "image: ${COUNT}", widget + "image: '3'"},
		{widget + "args:\n  ports: ${PORTS}\n  count: ${COUNT}", widget + "args: {ports: [80, 443], count: 3}"},
		{widget + "nodeSelector:\n  terms: ${CIDRS}", widget + "nodeSelector: {terms: [10.1.0.0/16, 'fd00::/56']}"},
		{widget + "  labels: ${PAIRS}", widget + "  labels: {a: '1', b: '${C}'}"},
		{widget + "  annotations: ${PAIRS}", widget + "  annotations: {a: '1', b: '${C}'}"},
		{core + "ConfigMap\ndata: ${PAIRS}", core + "ConfigMap\ndata: {a: '1', b: '${C}'}"},
		{core + "Secret\ndata: ${PAIRS}", core + "Secret\nstringData: {a: '1', b: '${C}'}"},
		{core + "Secret\nstringData: ${PAIRS}\ndata: {c: eA==}", core + "Secret\nstringData: {a: '1', b: '${C}', c: x}"},

		{widget + "args: '${PORTS}'", widget + "args: '[80,443]'"},
		{widget + "args:\n- ${PORTS}", widget + "args: ['[80,443]']"},
		{widget + "env:\n- value: ${PORTS}", widget + "env: [{value: '[80,443]'}]"},
		{widget + "  annotations:\n    a: ${PORTS}", widget + "  annotations: {a: '[80,443]'}"},
		{core + "ConfigMap\ndata:\n  a: ${PORTS}", core + "ConfigMap\ndata: {a: '[80,443]'}"},
		{core + "Secret\ndata:\n  a: ${PORTS}", core + "Secret\nstringData: {a: '[80,443]'}"},
	} {
		t.Run(test.input, func(t *testing.T) {
			expected, err := newConfigMapInput("a", test.expected).ParseObjects()
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			NewWithT(t).Expect(describeObjects(requireObjects(t, renderWithVariables(t, test.input, "")))).To(Equal(describeObjects(expected)))
		})
	}
}

func TestLabelsMustResolveToMap(t *testing.T) {
	g := NewWithT(t)
	expectedError := MatchError(And(HavePrefix(`ConfigMap/a key "k", document 1`), ContainSubstring("metadata.labels must be a map")))
	for _, text := range []string{
		newNamespaceYAML("a") + "  labels: ${HOME}", newNamespaceYAML("${C}") + "  labels: ${HOME}",
		newNamespaceYAML("a") + "  labels: ${PORTS}", newNamespaceYAML("a") + "  labels: ${C}", newNamespaceYAML("a") + "  labels: '${PAIRS}'",
	} {
		g.Expect(renderWithVariables(t, text, "").Sources[0].Err).To(expectedError, text)
	}
	loaded, err := newConfigMapInput("a", newNamespaceYAML("a")+"  labels: ${HOME}").ParseObjects()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(render.NewResult(render.Ref{}, loaded).Sources[0].Err).To(expectedError)
}

func FuzzSubstitutionPreservesValue(f *testing.F) {
	for _, seed := range []string{"", `"'\`, "a\n---\nkind: Namespace\n", "${OTHER}", "$1", "null", "0644", "{a: b}", "\u0085\x7f\x00", "\ufdd0${COUNT}", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		g := NewWithT(t)
		encodeBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		inSecret := requireObjects(t, renderWithVariables(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"+
			"stringData:\n  a: ${PASSWORD}\ndata:\n  b: user:${PASSWORD}\n  c: "+encodeBase64("${PASSWORD}"), value))[0]
		g.Expect(encodeBody(inSecret)).To(ContainSubstring(`"data":{"a":%q,"b":%q,"c":%q}`, encodeBase64(value), encodeBase64("user:"+value), encodeBase64("${PASSWORD}")))

		result := renderWithVariables(t, "apiVersion: a.io/v1\nkind: A\nmetadata: {name: a}\nspec:\n  a: ${PASSWORD}\n  b: <${PASSWORD}>\n", value)
		if !utf8.ValidString(value) {
			g.Expect(result.Sources[0].Err).To(MatchError(ContainSubstring("variable PASSWORD is not UTF-8 text")))
			return
		}
		var received manifest.Tree
		g.Expect(requireObjects(t, result)).To(ConsistOf(HaveField("Sensitive", true)))
		g.Expect(yaml.Unmarshal([]byte(encodeBody(requireObjects(t, result)[0])), &received)).To(Succeed())
		g.Expect(received["spec"]).To(Equal(manifest.Tree{"a": value, "b": "<" + value + ">"}))
	})
}

func TestSubstitutionRejectsInvalidValues(t *testing.T) {
	for rest, expected := range map[string]string{
		"metadata: {name: 'a-${PASSWORD}'}":                               "variable PASSWORD comes from a Secret",
		"metadata: {name: a, namespace: '${PASSWORD}'}":                   "variable PASSWORD comes from a Secret",
		"metadata: {name: a}\ndata: {'${PASSWORD}': x}":                   "variable PASSWORD comes from a Secret",
		"metadata: {name: a}\ndata: {'${C}': x, c1: z}":                   `has the key "c1" twice`,
		"metadata: {name: '${CIDRS}'}":                                    "is not valid",
		"metadata: {name: a}\nx: " + strings.Repeat("${PASSWORD}", 10000): "variables add more than 16 MiB",
	} {
		err := renderWithVariables(t, "apiVersion: v1\nkind: ConfigMap\n"+rest, strings.Repeat("marker", 1000)).Sources[0].Err
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix(`ConfigMap/a key "k"`), ContainSubstring(expected), Not(ContainSubstring("marker")))))
	}
}

func renderExpression(t *testing.T, expression string) render.Result {
	t.Helper()
	return compileTemplate(t, fmt.Sprintf("{resources: [{kind: ConfigMap, name: a}], variables: [{name: V, expression: %q}]}", expression)).
		Render(newTarget("c"), newReader(newConfigMapInput("a", "apiVersion: a.io/v1\nkind: A\nmetadata: {name: a}\nspec: ${V}\n")))
}

func TestExpressions(t *testing.T) {
	for expression, expected := range map[string]string{
		"cluster.spec.clusterNetwork.pods.cidrBlocks.join(',')": `"10.1.0.0/16,fd00::/56"`,
		"'a.b.c'.replace('.', '-') + 'aaa'.replace('a', '', 2)": `"a-b-ca"`,
		"cluster.metadata.labels":                               `{"tier":"gold"}`,
		"base64.decode('aGk=')":                                 `"hi"`,
		"[1u, 0.5, duration('90s'), null]":                      `[1,0.5,"90s",null]`,
	} {
		NewWithT(t).Expect(encodeBody(requireObjects(t, renderExpression(t, expression))[0])).To(HaveSuffix(`"spec":` + expected + "}"))
	}
}

func TestExpressionEvaluationErrors(t *testing.T) {
	for _, test := range []struct{ expression, expected string }{
		{"cluster.spec.clusterNetwork.services.cidrBlocks[0]", "no such key: services"},
		{"cluster.spec.?topology", "set a default with orValue"},
		{"null", "the value is null"},
		{"1.0 / 0.0", "failed to encode the value as JSON"},
		{`[b'\xff']`, "not UTF-8 text"},
		{"{1: 2}", "must be strings"},
	} {
		NewWithT(t).Expect(renderExpression(t, test.expression).Sources[0].Err).To(MatchError(And(HavePrefix("variable V: "), ContainSubstring(test.expected))))
	}
}

func TestCompileRejectsComplexExpressions(t *testing.T) {
	for expression, expected := range map[string]string{
		"optional.of([1])" + strings.Repeat(".optMap(x, x + x)", 30): "undeclared reference",
		"[[1]]" + strings.Repeat(".map(x, x + x)", 30):               "nesting limit",
		strings.Repeat("[", 200) + strings.Repeat("]", 200):          "recursion limit",
		"google.protobuf.ListValue{values: [1]}":                     "cannot contain a value of type",
	} {
		_, err := render.Compile(parseContent(t, fmt.Sprintf("variables: [{name: V, expression: %q}]", expression)))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(expected)))
	}
}

func TestUnusedVariableIsNotRead(t *testing.T) {
	var reads []render.Ref
	in := newConfigMapInput("a", newNamespaceYAML("${C}"))
	requireObjects(t, compileTemplate(t, variablesSpec).Render(newTarget("c"), newRecordingReader(&reads, in)))
	NewWithT(t).Expect(reads).To(ConsistOf(in.Ref))
}
