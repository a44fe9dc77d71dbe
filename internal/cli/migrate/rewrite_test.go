package migrate_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/cli/migrate"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func FuzzRewriteFile(f *testing.F) {
	const head = "apiVersion: addons.cluster.x-k8s.io/v1beta2\nkind: ClusterResourceSet\n"
	f.Add(head + "spec:\n  strategy: ${S:=ApplyOnce}\n---\na: b\n")
	f.Add("# a\rb: c\r" + head + "spec: {a: b}")
	f.Add("--- {apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: 'ClusterResourceSet', spec: {}}")
	f.Add(head + "x: &a {<<: *a}\nspec: *a\n")
	f.Add("kind: List\nitems: [&a {apiVersion: '${V}', kind: ClusterResourceSet}, *a]\n")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		file := manifest.File{Name: "a.yaml", Data: []byte(text)}
		rewritten, setCount, err := migrate.RewriteFile(file)
		switch {
		case err != nil:
			g.Expect(err).To(MatchError(HavePrefix("a.yaml: ")))
		case setCount == 0:
			g.Expect(file.DecodeText()).To(BeEquivalentTo(rewritten))
		default:
			g.Expect(rewritten).To(ContainSubstring("addons.cluster.x-k8s.io/v1alpha1"))
		}
	})
}
