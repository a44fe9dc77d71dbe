package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Secret text that a typo has made a map key", func() {
	const secretText = "zq7marker"
	buildSplitSecret := func(rest string) string { return strings.Replace(secretYAML("s", "abc"), `"abc"`, `"abc",`+rest, 1) }

	It("is not in the output of check", func() {
		for _, manifests := range []string{
			buildSplitSecret(secretText + ": 1"), buildSplitSecret("*" + secretText), secretYAML("s", "abc") + secretText + ": b\n",
		} {
			result := runOffline(manifests, "check", "-f", "-")
			Expect(result).To(exitWith(1))
			Expect(result.Out + result.Err).NotTo(ContainSubstring(secretText))
		}
	})

	It("is not in the output of diff, for the live object or the manifest", func() {
		addCluster("one")
		createSetAndWait(buildSplitSecret(secretText + "1"))
		result := runWithStdin(buildSplitSecret(secretText+"2"), "diff", namespace, "-f", "-")
		Expect(result.Out + result.Err).NotTo(ContainSubstring(secretText))
		Expect(result).To(exitWith(1, `-  '\*\*\* \(key 1\)'`, `\+  '\*\*\* \(key 2\)'`, `key: '\*\*\*'`))
	})
})
