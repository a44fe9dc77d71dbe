package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("apply with --adoption Own", func() {
	It("lets delete remove an object that existed before, unless it opts out of pruning", func() {
		protected := strings.Replace(configMapYAML("protected", "1"), "metadata: {", `metadata: {annotations: {addons.cluster.x-k8s.io/prune: "false"}, `, 1)
		manifests := configMapYAML("found", "1") + protected
		installWithKubectl(manifests)
		Expect(runOnWorkload(manifests, "apply", namespace, "-f", "-", "--adoption", "Own")).To(exitWith(0))
		Expect(runOnWorkload("", "delete", namespace)).To(exitWith(0, "/found deleted", "/protected released"))
		Expect(getWorkloadValue("found")).To(ContainSubstring("not found"))
		Expect(getWorkloadValue("protected")).To(Equal("1"))
	})
})
