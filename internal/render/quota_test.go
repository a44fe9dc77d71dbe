package render_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func TestSetHasLimitsOfOneSource(t *testing.T) {
	aliases := "---\na: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a]\n"
	for name, tc := range map[string]struct{ text, expectedLimit string }{
		"bytes":   {strings.Repeat("#", 33<<20), "64 MiB"},
		"entries": {strings.Repeat("---\n'"+strings.Repeat(",", 700_000)+"'\n", 3), "4000000 map entries"},
		"aliases": {strings.Repeat(aliases, 9), "64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			reader := newReader(newConfigMapInput("a", tc.text), newConfigMapInput("b", tc.text), newConfigMapInput("c", newNamespaceYAML("c")))
			template := compileTemplate(t, "resources: [{kind: ConfigMap, name: a}, {kind: ConfigMap, name: b}, {kind: ConfigMap, name: c}]")
			beLimitError := MatchError(HavePrefix("ConfigMap/b: with this source, the set exceeds its limit of " + tc.expectedLimit))
			g.Expect(template.Validate(reader)).To(ConsistOf(beLimitError))
			result := template.Render(newTarget("a"), reader)
			g.Expect(result.Sources).To(And(HaveLen(3), HaveEach(HaveField("Err", beLimitError))))
			g.Expect(result.HasQuotaError()).To(BeFalse())
		})
	}
}

func TestSkippedSourceDoesNotCountTowardsSetLimit(t *testing.T) {
	text := strings.Repeat("#", 33<<20) + "\n" + newNamespaceYAML("a")
	template := compileTemplate(t, "resources: [{kind: ConfigMap, name: a}, {kind: ConfigMap, name: b, when: 'false'}]")
	result := template.Render(newTarget("a"), newReader(newConfigMapInput("a", text), newConfigMapInput("b", text)))
	NewWithT(t).Expect(requireObjects(t, result)).To(HaveLen(1))
}

// copyQuota admits every source, and copies unless isFull is true.
type copyQuota struct {
	isFull      bool
	parseCount  int
	copiedBytes atomic.Int64
}

func (q *copyQuota) Reserve([]render.Claim) error { return nil }

func (q *copyQuota) AcquireParser(manifest.Usage) func() { return func() { q.parseCount++ } }

func (q *copyQuota) ReserveCopy(usage manifest.Usage) (func(), error) {
	if q.isFull {
		return nil, &render.QuotaError{Message: "full"}
	}
	q.copiedBytes.Add(usage.Bytes)
	return func() { q.copiedBytes.Add(-usage.Bytes) }, nil
}

func TestQuotaCoversPatchedCopiesUntilTheyAreCollected(t *testing.T) {
	g, quota := NewWithT(t), &copyQuota{isFull: true}
	in := newConfigMapInput("s", newNamespaceYAML("patched")+newNamespaceYAML("shared"))
	in.Quota = quota
	const spec = "resources: [{kind: ConfigMap, name: s}]\n"
	g.Expect(requireObjects(t, compileTemplate(t, spec).Render(newTarget("a"), newReader(in)))).To(HaveLen(2))

	template := compileTemplate(t, spec+fmt.Sprintf("patches: [{target: {name: patched}, patch: %q}]", "[{op: add, path: /spec, value: {}}]"))
	g.Expect(template.Render(newTarget("a"), newReader(in)).HasQuotaError()).To(BeTrue())
	parseCount := quota.parseCount
	g.Expect(template.Render(newTarget("b"), newReader(in)).HasQuotaError()).To(BeTrue())
	g.Expect(quota.parseCount).To(Equal(parseCount), "a repeated refusal must not patch the objects again")

	quota.isFull = false
	objects := requireObjects(t, template.Render(newTarget("a"), newReader(in)))
	g.Expect(quota.copiedBytes.Load()).To(Equal(objects[0].Usage().Bytes))
	runtime.KeepAlive(template)
	g.Eventually(func() int64 {
		runtime.GC()
		return quota.copiedBytes.Load()
	}, "10s").Should(BeZero())
}
