package render_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func TestSkippedSourceMayDependOnStatus(t *testing.T) {
	for expression, expected := range map[string]bool{
		"has(cluster.status.phase)":                         true,
		"cluster.?status.phase.hasValue()":                  true,
		"'phase' in cluster['status']":                      true,
		"cluster[?'status'].phase.hasValue()":               true,
		"'phase' in cluster['sta' + 'tus']":                 true,
		"'phase' in (cluster).status":                       true,
		"'phase' in .cluster.status":                        true,
		"'phase' in dyn(cluster).status":                    true,
		"[cluster].exists(c, has(c.status.phase))":          true,
		"cluster.exists(key, 'x' == key)":                   true,
		"!('status' in cluster) && false":                   true,
		"has(cluster.metadata.uid)":                         true,
		"cluster.?metadata.?creationTimestamp.hasValue()":   true,
		"'uid' in cluster.metadata":                         true,
		"cluster.metadata.name == 'cluster.status'":         false,
		"cluster['metadata']['name'] == 'status'":           false,
		"cluster.?metadata.labels.status.hasValue()":        false,
		"cluster[?'spec'].topology.hasValue()":              false,
		"cluster.metadata.labels.exists(key, key == 'uid')": false,
		"kubernetesVersion.minor < 33":                      false,
	} {
		t.Run(expression, func(t *testing.T) {
			g := NewWithT(t)
			target := newTarget("a")
			target.Cluster.Status.ObservedGeneration = 1
			result := compileTemplate(t, fmt.Sprintf("resources: [{kind: ConfigMap, name: s, when: %q}]", expression)).Render(target, newReader())
			g.Expect(result.Skipped).To(HaveLen(1))
			g.Expect(result.MayDependOnStatus("ConfigMap/s", manifest.Key{})).To(Equal(expected))
			g.Expect(result.MayDependOnStatus("ConfigMap/other", manifest.Key{})).To(BeFalse())
		})
	}
}

func TestIdentityMayDependOnStatus(t *testing.T) {
	const variables = `
defaultNamespace: apps
variables:
- {name: PHASE, expression: "cluster.?status.phase.orValue('none')"}
- {name: NAME, expression: cluster.metadata.name}
- {name: INDIRECT, configMapKeyRef: {name: "values-${PHASE}", key: k}}
`
	const plainSource = "resources: [{kind: ConfigMap, name: s}]"
	type entry struct {
		source string
		key    manifest.Key
	}
	newEntry := func(source, namespace, name string) entry {
		return entry{source, manifest.Key{Kind: "ConfigMap", Namespace: namespace, Name: name}}
	}
	newManifest := func(metadata string) string {
		return "{apiVersion: v1, kind: ConfigMap, data: {phase: '${PHASE}'}, metadata: {" + metadata + "}}"
	}
	for name, tc := range map[string]struct {
		spec, manifest  string
		retained, stale []entry
	}{
		"a name": {
			plainSource, newManifest("name: '${NAME}-${PHASE}-x-${PHASE}-z'"),
			[]entry{newEntry("ConfigMap/s", "apps", "a-up-x-up-z"), newEntry("ConfigMap/renamed", "apps", "a--x--z")},
			[]entry{
				newEntry("ConfigMap/s", "apps", "b-up-x-up-z"), newEntry("ConfigMap/s", "apps", "a-up-z"), newEntry("ConfigMap/s", "apps", "a-up-x-z"),
				newEntry("ConfigMap/s", "default", "a-up-x-up-z"), {"ConfigMap/s", manifest.Key{Kind: "Secret", Namespace: "apps", Name: "a-up-x-up-z"}},
			},
		},
		"a namespace": {
			plainSource, newManifest("name: x, namespace: 'ns-${PHASE}'"),
			[]entry{newEntry("ConfigMap/s", "ns-up", "x")}, []entry{newEntry("ConfigMap/s", "apps", "x"), newEntry("ConfigMap/s", "ns-up", "y")},
		},
		"a cluster-scoped object": {
			plainSource, newNamespaceYAML("ns-${PHASE}"), []entry{{"ConfigMap/s", manifest.Key{Kind: "Namespace", Name: "ns-up"}}}, nil,
		},
		"a kind and a group": {
			plainSource, "{apiVersion: '${PHASE}.example.com/v1', kind: 'A${PHASE}', metadata: {name: x}}",
			[]entry{{"ConfigMap/s", manifest.Key{Group: "up.example.com", Kind: "AUp", Name: "x"}}},
			[]entry{{"ConfigMap/s", manifest.Key{Group: "example.org", Kind: "AUp", Name: "x"}}},
		},
		"a whole apiVersion": {
			plainSource, "{apiVersion: '${PHASE}', kind: A, metadata: {name: x}}", []entry{{"ConfigMap/s", manifest.Key{Group: "example.com", Kind: "A", Name: "x"}}}, nil,
		},
		"a value from a ConfigMap whose name reads status": {
			plainSource, newManifest("name: 'x-${INDIRECT}'"), []entry{newEntry("ConfigMap/s", "apps", "x-up")}, []entry{newEntry("ConfigMap/s", "apps", "y")},
		},
		"a name that does not read status": {plainSource, newManifest("name: 'x-${NAME}'"), nil, []entry{newEntry("ConfigMap/s", "apps", "x-b")}},
		"a patch": {
			plainSource + "\npatches: [{target: {name: x}, patch: \"[{op: replace, path: /metadata/name, value: 'y-${PHASE}'}]\"}]", newManifest("name: x"),
			[]entry{newEntry("ConfigMap/s", "apps", "y-up")}, []entry{newEntry("ConfigMap/s", "apps", "x")},
		},
		"copyTo": {
			"resources: [{kind: ConfigMap, name: s, copyTo: {namespace: 'ns-${PHASE}', name: 'x-${PHASE}'}}]", "text",
			[]entry{newEntry("ConfigMap/s", "ns-up", "x-up")}, []entry{newEntry("ConfigMap/s", "ns-up", "s")},
		},
		"a source name": {
			"resources: [{kind: ConfigMap, name: 's-${PHASE}'}]", newManifest("name: x"),
			[]entry{newEntry("ConfigMap/s-up", "apps", "y")},
			[]entry{newEntry("ConfigMap/s-none", "apps", "y"), newEntry("Secret/s-up", "apps", "y"), newEntry("ConfigMap/other", "apps", "y")},
		},
		"the name of a source that a status condition skips": {
			"resources: [{kind: ConfigMap, name: 's-${PHASE}', when: 'cluster.?status.phase.hasValue()'}]", "",
			[]entry{newEntry("ConfigMap/s-up", "apps", "y"), newEntry("ConfigMap/s-none", "apps", "y")}, nil,
		},
		"the name of a source that another condition skips": {
			"resources: [{kind: ConfigMap, name: 's-${PHASE}', when: 'false'}]", "", nil, []entry{newEntry("ConfigMap/s-up", "apps", "y")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			reader := newReader(newConfigMapInput("s", tc.manifest), newConfigMapInput("s-none", tc.manifest), newConfigMapInput("values-none", "v"))
			result := compileTemplate(t, variables+tc.spec).Render(newTarget("a"), reader)
			requireObjects(t, result)
			for _, e := range tc.retained {
				g.Expect(result.MayDependOnStatus(e.source, e.key)).To(BeTrue(), "%v", e)
			}
			for _, e := range tc.stale {
				g.Expect(result.MayDependOnStatus(e.source, e.key)).To(BeFalse(), "%v", e)
			}
		})
	}
}
