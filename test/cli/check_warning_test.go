package cli_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("check with warnings", func() {
	const hookYAML = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {helm.sh/hook: %q}}}\n"
	listWarnings := func(result commandResult) []string {
		return slices.DeleteFunc(strings.Split(result.Out+result.Err, "\n"), func(line string) bool { return !strings.Contains(line, "warning") })
	}

	It("reports duplicate list keys, and exits with 0 unless there is also an error", func() {
		manifests := deploymentYAML(", env: [{name: A, value: a}, {name: A, value: b}], ports: [{containerPort: 80}, {containerPort: 80}]")
		result := runOffline(manifests, "check", "-f", "-")
		Expect(result).To(exitWith(0))
		Expect(listWarnings(result)).To(ContainElements(
			And(ContainSubstring("duplicate"), ContainSubstring("env")), And(ContainSubstring("duplicate"), ContainSubstring("ports"))))

		result = runOffline(manifests+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {port: 80}}\n", "check", "-f", "-")
		Expect(result).To(exitWith(1, "ConfigMap/c"))
		Expect(listWarnings(result)).To(ContainElement(ContainSubstring("duplicate")))
	})

	It("reports the Helm hooks that are skipped, and exits with 0", func() {
		manifests := fmt.Sprintf(hookYAML, "cleanup", "pre-delete") + fmt.Sprintf(hookYAML, "smoke", "test") + fmt.Sprintf(hookYAML, "setup", "pre-install")
		result := runOffline(manifests, "check", "-f", "-")
		Expect(result).To(exitWith(0))
		Expect(listWarnings(result)).To(ContainElements(
			And(ContainSubstring("helm.sh/hook"), ContainSubstring("cleanup")), And(ContainSubstring("helm.sh/hook"), ContainSubstring("smoke"))))
		Expect(listWarnings(result)).NotTo(ContainElement(ContainSubstring("setup")))
	})
})
