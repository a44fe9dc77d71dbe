package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Taking over an installation as documented", func() {
	It("previews on a paused set only what differs, and then applies it", func() {
		link := addCluster("one")
		installWithKubectl(configMapYAML("same", "1") + configMapYAML("other", "old"))
		runKubectl := func(args ...string) { must(management.RunKubectl(ctx, append(args, "-n", namespace)...)) }
		Expect(runWithStdin(configMapYAML("same", "1")+configMapYAML("other", "new"), "create", namespace, "-f", "-", "--selector", "cni=resourceset")).To(exitWith(0))
		runKubectl("annotate", "rsset", namespace, "cluster.x-k8s.io/paused=")
		runKubectl("label", "cluster", "one", "cni=resourceset")

		preview := runCLI("diff", namespace)
		Expect(preview).To(exitWith(1, "/other would be configured"))
		Expect(preview.Out).NotTo(ContainSubstring("/same"))
		Expect(link.Writes()).To(BeEmpty())

		runKubectl("annotate", "rsset", namespace, "cluster.x-k8s.io/paused-")
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(0))
		Expect(getWorkloadValue("other")).To(Equal("new"))
	})
})
