package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("migrate -f", func() {
	const template = `# The CNI
apiVersion: "addons.cluster.x-k8s.io/v1beta1"  # old
kind: ClusterResourceSet
metadata: {name: ${NAME}}
spec: # what and where
    # Only these
    clusterSelector: {matchLabels: {cni: ${CNI:="calico"}}}
---
kind: ConfigMap
data:
  note: |
    kind: ClusterResourceSet
---
{"kind": "List", "items": [{"né": 1, "kind": "ClusterResourceSet", "apiVersion": "addons.cluster.x-k8s.io/v1beta2", "spec": {"strategy": "Reconcile"}}]}
`
	const expected = `# The CNI
apiVersion: "addons.cluster.x-k8s.io/v1alpha1"  # old
kind: ResourceSet
metadata: {name: ${NAME}}
spec: # what and where
    drift: Report
    unknownFields: Drop
    # Only these
    clusterSelector: {matchLabels: {cni: ${CNI:="calico"}}}
---
kind: ConfigMap
data:
  note: |
    kind: ClusterResourceSet
---
{"kind": "List", "items": [{"né": 1, "kind": "ResourceSet", "apiVersion": "addons.cluster.x-k8s.io/v1alpha1", "spec": {"drift": "Report", "unknownFields": "Drop", "strategy": "Reconcile"}}]}
`
	It("changes only the ClusterResourceSets", func() {
		Expect(runOffline(template, "migrate", "-f", "-")).To(And(exitWith(0, "2 ClusterResourceSets"), HaveField("Out", expected)))
		Expect(runOffline(expected, "migrate", "-f", "-").Out).To(Equal(expected))

		toCRLF := strings.NewReplacer("\n", "\r\n")
		path := writeTempFile("template.yaml", toCRLF.Replace(template))
		Expect(runOffline("", "migrate", "-f", path, "--in-place")).To(exitWith(0))
		Expect(os.ReadFile(path)).To(BeEquivalentTo(toCRLF.Replace(expected)))
		Expect(runOffline("a: b\n---\nkind: ClusterResourceSet\n  x: [", "migrate", "-f", "-")).To(exitWith(2, "stdin: in the document that starts at line 3"))
	})

	It("replaces an apiVersion that has a variable", func() {
		for _, apiVersion := range []string{"addons.cluster.x-k8s.io/${V:=v1beta1}", "${V}"} {
			Expect(runOffline("apiVersion: "+apiVersion+" # ${C}\nkind: ClusterResourceSet\n", "migrate", "-f", "-").Out).
				To(Equal("apiVersion: addons.cluster.x-k8s.io/v1alpha1 # ${C}\nkind: ResourceSet\n"))
		}
	})

	DescribeTable("rejects a set that it cannot convert completely", func(manifests, cause string) {
		Expect(runOffline("apiVersion: addons.cluster.x-k8s.io/v1beta2\n"+manifests, "migrate", "-f", "-")).To(And(exitWith(2, `stdin: line \d: .*`+cause), HaveField("Out", "")))
	},
		Entry("with an alias", "kind: ClusterResourceSet\nx: &s {strategy: Reconcile}\nspec: *s\n", "alias"),
		Entry("with a merge key", "<<: {kind: ClusterResourceSet}\n", "merge key"),
		Entry("with a variable for a spec", "kind: ClusterResourceSet\nspec: ${SPEC}\n", "not a mapping"),
		Entry("with a folded kind", "kind: >-\n  ClusterResourceSet\n", "on one line"),
		Entry("with a repeated key", "kind: ClusterResourceSet\nspec: {}\nspec: {}\n", "repeated key"))

	It("does not truncate a file if the write fails, and preserves its mode and symbolic links", func() {
		path := writeTempFile("template.yaml", template)
		link := filepath.Join(GinkgoT().TempDir(), "link.yaml")
		Expect(os.Chmod(path, 0o640)).To(Succeed())
		Expect(os.Symlink(path, link)).To(Succeed())
		zeroFileSizeLimit := exec.Command("sh", "-c", `ulimit -f 0 && exec "$@"`, "sh", binaryPath, "migrate", "-f", link, "--in-place")
		Expect(runCommand(zeroFileSizeLimit)).To(exitWith(2, "no file was changed: failed to write "+link))
		Expect(os.ReadFile(path)).To(BeEquivalentTo(template))

		Expect(runOffline("", "migrate", "-f", link, "--in-place")).To(exitWith(0))
		Expect(os.ReadFile(path)).To(BeEquivalentTo(expected))
		Expect(must(os.Stat(path)).Mode()).To(BeEquivalentTo(0o640))
		Expect(os.ReadDir(filepath.Dir(path))).To(HaveLen(1))
	})
})
