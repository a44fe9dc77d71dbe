package render_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

const bundleYAML = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node, namespace: kube-system, labels: {app: node}}
spec:
  template:
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - name: node
        image: example.com/node:v1
        env: [{name: A, value: "1"}, {name: B, value: "yes"}]
      - {name: sidecar, image: example.com/sidecar:v1}
---
apiVersion: a.io/v1
kind: Widget
metadata: {name: node-widget, annotations: {note: x}}
spec: {items: [{name: a}], ratio: 0.5, date: "2001-01-01", keep: {a: 1, b: 2}}
---
apiVersion: v1
kind: Namespace
metadata: {name: node}
`

const resourcesSpec = "resources: [{kind: ConfigMap, name: a}]\n"

func runKustomize(t *testing.T, text, patches string) []*manifest.Object {
	t.Helper()
	g := NewWithT(t)
	files := filesys.MakeFsInMemory()
	g.Expect(files.WriteFile("/bundle.yaml", []byte(text))).To(Succeed())
	g.Expect(files.WriteFile("/kustomization.yaml", []byte("resources: [bundle.yaml]\n"+patches))).To(Succeed())
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	g.Expect(err).NotTo(HaveOccurred())
	output, err := built.AsYaml()
	g.Expect(err).NotTo(HaveOccurred())
	loaded, err := newConfigMapInput("a", string(output)).ParseObjects()
	g.Expect(err).NotTo(HaveOccurred())
	return loaded
}

func TestPatchResultsMatchKustomize(t *testing.T) {
	const anyObject = "apiVersion: v1\nkind: Any\nmetadata: {name: any}\n"
	const node = "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: node, namespace: kube-system}\n"
	const widget = "apiVersion: a.io/v1\nkind: Widget\nmetadata: {name: node-widget}\n"
	for name, test := range map[string]struct{ target, patch string }{
		"lists merge by key":    {"{kind: DaemonSet}", anyObject + "spec: {template: {spec: {containers: [{name: node, env: [{name: B, value: x}, {name: C, value: '2'}]}]}}}"},
		"atomic lists":          {"null", node + "spec: {template: {spec: {tolerations: [{key: a}]}}}"},
		"delete an item":        {"null", node + "spec: {template: {spec: {containers: [{name: sidecar, $patch: delete}]}}}"},
		"delete an object":      {"{kind: Namespace}", anyObject + "$patch: delete"},
		"a custom resource":     {"null", widget + "spec: {items: [{name: b}], keep: {a: null}}"},
		"replace a map":         {"null", widget + "spec: {keep: {$patch: replace, c: 3}}"},
		"several documents":     {"null", widget + "spec: {a: true}\n---\n" + node + "spec: {minReadySeconds: 3}"},
		"whole names only":      {"{name: node}", "- {op: add, path: /metadata/annotations/a, value: b}"},
		"a pattern":             {"{name: 'node.*', group: 'a.io|apps'}", "- {op: add, path: /spec/x, value: 1}"},
		"by label":              {"{labelSelector: app=node}", "- {op: replace, path: /spec/template/spec/containers/1/image, value: x}"},
		"by annotation":         {"{annotationSelector: note}", "- {op: move, from: /spec/keep, path: /spec/kept}"},
		"the default namespace": {"{namespace: default}", "- {op: replace, path: /spec/absent, value: 1}"},
		"a new name":            {"{kind: Widget}", "- {op: replace, path: /metadata/name, value: other}"},
	} {
		t.Run(name, func(t *testing.T) {
			patches := fmt.Sprintf("patches: [{target: %s, patch: %q}]", test.target, test.patch)
			actual := describeObjects(requireObjects(t, compileTemplate(t, resourcesSpec+patches).Render(newTarget("c"), newReader(newConfigMapInput("a", bundleYAML)))))
			NewWithT(t).Expect(actual).To(And(ConsistOf(describeObjects(runKustomize(t, bundleYAML, patches))), Not(ConsistOf(describeObjects(runKustomize(t, bundleYAML, ""))))))
		})
	}
}

func TestPatchPreservesVariableTypes(t *testing.T) {
	o := requireObjects(t, compileTemplate(t, variablesSpec+`
patches:
- target: {name: "${C}-a"}
  patch: |
    spec:
      merged: ${COUNT}
      quoted: "${COUNT}"
- target: {kind: A}
  patch: |
    - op: add
      path: /spec/added
      value: ${ENABLED}
`).Render(newTarget("c"), newReader(newConfigMapInput("a", "apiVersion: a.io/v1\nkind: A\nmetadata:\n  name: ${C}-a\nspec:\n  own: ${COUNT}\n  other: ${HOME}\n"))))[0]
	NewWithT(t).Expect(encodeBody(o)).To(HaveSuffix(`"spec":{"added":true,"merged":3,"other":"${HOME}","own":3,"quoted":"3"}}`))
}

func renderWithPatch(t *testing.T, in *render.Input, patch string) render.Result {
	t.Helper()
	spec := parseContent(t, variablesSpec+"patches: [{target: {}}]")
	spec.Resources[0].Kind, spec.Patches[0].Patch = in.Ref.Kind, patch
	template, err := render.Compile(spec)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return template.Render(newTarget("c"), newReader(in))
}

func TestPatchMatchesQuotedAndUnquotedReferences(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - image: old\n    name: "
	for _, original := range []string{"${C}", "'${C}'"} {
		for _, name := range []string{"${C}", "'${C}'"} {
			for _, patch := range []string{
				"spec:\n  containers:\n  - image: new\n    name: " + name,
				"- op: test\n  path: /spec/containers/0/name\n  value: " + name + "\n- {op: add, path: /spec/containers/0/image, value: new}",
			} {
				NewWithT(t).Expect(encodeBody(requireObjects(t, renderWithPatch(t, newConfigMapInput("a", pod+original), patch))[0])).
					To(HaveSuffix(`"containers":[{"image":"new","name":"c"}]}}`), patch)
			}
		}
	}
}

func TestPatchWithMapVariables(t *testing.T) {
	g := NewWithT(t)
	in := newConfigMapInput("a", newNamespaceYAML("a")+"  labels: {old: x}\n  annotations: ${PAIRS}")
	pairs := map[string]string{"a": "1", "b": "${C}"}
	g.Expect(requireObjects(t, renderWithPatch(t, in, "- op: replace\n  path: /metadata/labels\n  value: ${PAIRS}"))).
		To(ConsistOf(And(HaveField("Labels", pairs), HaveField("Annotations", pairs))))
	for _, patch := range []string{"metadata:\n  labels: ${PAIRS}", "metadata: {annotations: {c: d}}"} {
		g.Expect(renderWithPatch(t, in, patch).Sources[0].Err).To(MatchError(ContainSubstring("use a JSON 6902 patch")))
	}
}

func TestPatchCannotCopySecretContentToIdentity(t *testing.T) {
	const text = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b}, data: {name: marker, namespace: marker}}`
	g := NewWithT(t)
	paths := []string{"/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace", "/data", "/data/name", "/unused"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var patch string
		for range 1 + random.IntN(3) {
			patch += fmt.Sprintf("- {op: %s, from: %s, path: %s}\n",
				[]string{"copy", "move"}[random.IntN(2)], paths[random.IntN(len(paths))], paths[random.IntN(len(paths))])
		}
		source := renderWithPatch(t, newSecretInput("a", text), patch).Sources[0]
		g.Expect(fmt.Sprint(source.Err)).NotTo(ContainSubstring("marker"), patch)
		for _, o := range source.Objects {
			g.Expect(o.Key.String()+o.Version).NotTo(ContainSubstring("marker"), patch)
		}
	}
	const fromData = "[{op: copy, from: /data/name, path: /metadata/name}]"
	g.Expect(renderWithPatch(t, newSecretInput("a", text), fromData).Sources[0].Err).
		To(MatchError(HavePrefix("spec.patches[0] cannot be applied to ConfigMap/b/a: operation 1 would put secret content in /metadata/name")))
	g.Expect(requireObjects(t, renderWithPatch(t, newConfigMapInput("a", text), fromData))[0].Key.Name).To(Equal("marker"))
	g.Expect(requireObjects(t, renderWithPatch(t, newSecretInput("a", text), "[{op: copy, from: /metadata/namespace, path: /metadata/name}]"))[0].Key.Name).To(Equal("b"))
}

func TestLargeMapMergeMatchesKustomize(t *testing.T) {
	const header = "apiVersion: a.io/v1\nkind: A\nmetadata: {name: a}\nspec:\n  values:\n"
	random := rand.New(rand.NewPCG(1, 2))
	// Each key has the same type in the object and in the patch. values has scalars, maps and lists, one third each.
	generateEntries := func(count int, values ...string) (text string) {
		for _, key := range random.Perm(120)[:count] {
			text += fmt.Sprintf("    k%d: %s\n", key, values[key%3*len(values)/3+random.IntN(len(values)/3)])
		}
		return text
	}
	for i := range 20 {
		text := header + generateEntries(100, "1", "0.5", "text", "null", "{}", "{k1: 1, b: null}", "{c: {}}", "null", "[]", "[{name: a}]", "[1, null]", "[a, a]")
		patch := header + generateEntries(1+i, "2", "null", "{k1: null, d: 1}", "{$patch: delete}", "[3]", "null")
		if i%5 == 4 {
			patch = header + "    $patch: replace\n" + generateEntries(3, "2", "{d: 1}", "[3]")
		}
		NewWithT(t).Expect(describeObjects(requireObjects(t, renderWithPatch(t, newConfigMapInput("a", text), patch)))).
			To(Equal(describeObjects(runKustomize(t, text, fmt.Sprintf("patches: [{patch: %q}]", patch)))), patch)
	}
}

func TestMergeIntoVeryLargeMap(t *testing.T) {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n")
	for i := range 30_000 {
		fmt.Fprintf(&text, "  k%d: v\n", i)
	}
	o := requireObjects(t, renderWithPatch(t, newConfigMapInput("a", text.String()), "data: {k1: changed, k2: null, new: v}"))[0]
	NewWithT(t).Expect(o.Content()["data"]).To(And(HaveLen(30_000), HaveKeyWithValue("k1", "changed"), HaveKey("new")))
}

func TestMergePreservesOrRejectsOversizedList(t *testing.T) {
	g := NewWithT(t)
	var variables []string
	for i := range 20_000 {
		variables = append(variables, fmt.Sprintf("{name: V%d}", i))
	}
	pod := "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, env: [" + strings.Join(variables, ", ") + "]}]}}"
	o := requireObjects(t, renderWithPatch(t, newConfigMapInput("a", pod), "spec: {containers: [{name: a, image: new}]}"))[0]
	g.Expect(o.Content()["spec"]).To(HaveKeyWithValue("containers", ConsistOf(And(HaveKeyWithValue("image", "new"), HaveKeyWithValue("env", HaveLen(20_000))))))

	const addition = "spec: {containers: [{name: a, env: [{name: NEW}]}]}"
	g.Expect(renderWithPatch(t, newConfigMapInput("a", pod), addition).Sources[0].Err).To(MatchError(ContainSubstring(`more than 500 items, "env", cannot be merged`)))
	custom := strings.Replace(pod, "v1", "a.io/v1", 1)
	g.Expect(encodeBody(requireObjects(t, renderWithPatch(t, newConfigMapInput("a", custom), addition))[0])).To(ContainSubstring(`"env":[{"name":"NEW"}]`))
}

func TestUnmatchedPatchIsReported(t *testing.T) {
	inputs := newReader(newConfigMapInput("a", bundleYAML), newConfigMapInput("b", newNamespaceYAML("elsewhere")))
	buildTemplate := func(second, name string) *render.Template {
		return compileTemplate(t, `
resources: [{kind: ConfigMap, name: a}, {kind: ConfigMap, `+second+`}]
patches: [{target: {kind: Namespace, name: `+name+`}, patch: "metadata: {labels: {a: b}}"}]`)
	}
	for _, second := range []string{"name: b", "name: b, when: 'false'"} {
		g := NewWithT(t)
		expectedError := MatchError("spec.patches[0] matches no object: its target is {kind: Namespace, name: typo}")
		result := buildTemplate(second, "typo").Render(newTarget("c"), inputs)
		g.Expect(result.Errs).To(ConsistOf(expectedError))
		g.Expect(result.Sources).To(HaveEach(And(HaveField("Err", expectedError), HaveField("Objects", BeEmpty()))))
		g.Expect(buildTemplate(second, "typo").Validate(inputs)).To(ConsistOf(expectedError))
	}
	for _, second := range []string{"name: b, when: 'false'", "name: missing", "name: missing, when: 'false'", "name: b, when: cluster.x"} {
		g := NewWithT(t)
		result := buildTemplate(second, "elsewhere").Render(newTarget("c"), inputs)
		g.Expect(result.Errs).To(BeEmpty(), second)
		g.Expect(result.Sources[0].Objects).To(HaveLen(3))
		g.Expect(buildTemplate(second, "elsewhere").Validate(inputs)).NotTo(ContainElement(MatchError(ContainSubstring("matches no"))))
	}
}

func TestPatchErrorsAreReportedAndRedacted(t *testing.T) {
	doublingOperations := strings.Repeat("{op: copy, from: /spec, path: /spec/a}, {op: copy, from: /spec, path: /spec/b},", 30)
	for patch, expected := range map[string]string{
		"[{op: add, path: /a, value: 1}, {op: remove, path: /spec/x/y}]": "spec.patches[0] cannot be applied to DaemonSet/kube-system/node: operation 2",
		"[{op: remove, path: /metadata/name}]":                           "metadata.name is missing",
		"spec: {template: {spec: {containers: {a: b}}}}":                 "cannot be applied",
		"[" + doublingOperations + "]":                                   "exceeds 3 MiB",
	} {
		result := compileTemplate(t, fmt.Sprintf("{resources: [{kind: Secret, name: a}], patches: [{target: {kind: DaemonSet}, patch: %q}]}", patch)).
			Render(newTarget("c"), newReader(newSecretInput("a", bundleYAML)))
		NewWithT(t).Expect(result.Sources[0].Err).To(MatchError(And(ContainSubstring(expected), Not(ContainSubstring("sidecar")))))
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("spec: {template: {spec: {containers: [{name: node, $patch: delete}, {name: '${C}'}]}}}")
	f.Add("- op: add\n  path: /metadata/annotations/a\n  value: ${COUNT}\n- {op: copy, from: /kind, path: /x}")
	f.Fuzz(func(t *testing.T, patch string) {
		g := NewWithT(t)
		spec := parseContent(t, variablesSpec+"patches: [{target: {}}]")
		spec.Patches[0].Patch = patch
		template, err := render.Compile(spec)
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("spec.patches[0].patch")))
			return
		}
		first := template.Render(newTarget("c"), newReader(newConfigMapInput("a", bundleYAML))).Sources[0]
		second := template.Render(newTarget("c"), newReader(newConfigMapInput("a", bundleYAML))).Sources[0]
		g.Expect(second.Hash).To(Equal(first.Hash))
		g.Expect(first).To(Or(HaveField("Hash", Not(BeEmpty())), HaveField("Err", HaveOccurred())))
	})
}
