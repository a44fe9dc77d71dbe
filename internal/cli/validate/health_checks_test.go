package validate_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/capi-resourceset/resourceset/internal/cli/validate"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func TestCheckFilesCompilesHealthChecks(t *testing.T) {
	const setTemplate = `apiVersion: %s/v1alpha1
kind: %s
metadata: {name: gateways}
spec:
  healthChecks:
  - apiVersion: example.com/v1
    kind: Gateway
    current: %s
`
	const group = "addons.cluster.x-k8s.io"
	syntaxError := ConsistOf(ContainSubstring("8: "), ContainSubstring(".spec.healthChecks[0].current: line 1, column 9: Syntax error"))
	for _, tc := range []struct {
		name, group, kind, current string
		expected                   OmegaMatcher
	}{
		{"a valid expression", group, "ResourceSet", "status.up", BeEmpty()},
		{"a syntax error", group, "ResourceSet", "status.a)", syntaxError},
		{"a syntax error in a global set", group, "GlobalResourceSet", "status.a)", syntaxError},
		{"a variable", group, "ResourceSet", "${CHECK} == 1", BeEmpty()},
		{"a wrong type", group, "ResourceSet", "[a]", ContainElement(ContainSubstring("current"))},
		{"another API group", "example.com", "ResourceSet", "status.a)", BeEmpty()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			file := manifest.File{Name: "set.yaml", Data: fmt.Appendf(nil, setTemplate, tc.group, tc.kind, tc.current)}
			_, findings := validate.CheckFiles([]manifest.File{file}, version.MustParse(validate.KnownRelease))
			var parts []string
			for _, finding := range findings {
				parts = append(parts, fmt.Sprintf("%d: ", finding.Origin.Line), finding.FormatMessage())
			}
			NewWithT(t).Expect(parts).To(tc.expected)
		})
	}
}
