package render_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// bindVariable returns an expression that evaluates body with name bound to value, so that value is computed only once.
func bindVariable(name, value, body string) string {
	return fmt.Sprintf("[%s].map(%s, %s)[0]", value, name, body)
}

func newListLiteral(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

// newRepeatedString returns an expression for text repeated root*root times.
func newRepeatedString(text string, root int) string {
	return fmt.Sprintf("'%s'.replace('a', '%s')", strings.Repeat("a", root), strings.Repeat(text, root))
}

// bindNestedList returns an expression that evaluates body with c bound to a three-level list of length³ items.
// Building that list costs only as much as three lists of length items.
func bindNestedList(item string, length int, body string) string {
	return bindVariable("a", newListLiteral(item, length), bindVariable("b", newListLiteral("a", length), bindVariable("c", newListLiteral("b", length), body)))
}

func TestCostLimitBoundsExpensiveExpressions(t *testing.T) {
	text, items := newRepeatedString("a", 200), newRepeatedString("a", 60)+".split('')"
	for name, expression := range map[string]string{
		"loops":                    bindVariable("l", newListLiteral("1", 100), "l.map(a, l.map(b, l.map(c, 1)))"),
		"loops with no calls":      bindVariable("l", items, "l.map(a, l.filter(b, false))"),
		"loops that multiply":      "[[1]]" + strings.Repeat(".map(x, "+newListLiteral("x", 100)+")", 4) + ".size()",
		"==":                       bindNestedList("1", 100, "c == c"),
		"== on maps":               bindNestedList("1", 100, "{'k': c} != {'k': c}"),
		"== on optionals":          bindNestedList("1", 100, "optional.of(c) == optional.of(c)"),
		"in":                       bindNestedList("1", 100, "c in [c]"),
		"format":                   bindNestedList("1", 100, "'%s'.format([c]) == ''"),
		"format of numbers":        bindNestedList("1e308", 40, "'%s'.format([c]) == ''"),
		"json.encode":              bindNestedList("1", 100, "json.encode(c) == ''"),
		"join":                     bindVariable("s", text, newListLiteral("s", 1000)+".join() == ''"),
		"a long separator":         items + ".join(" + text + ") == ''",
		"replace":                  bindVariable("s", text, "s.replace('', s) == ''"),
		"+ of any type":            bindVariable("s", "dyn("+text+")", newListLiteral("1", 500)+".map(i, s + s).size()"),
		"base64":                   bindVariable("s", "bytes("+text+")", newListLiteral("1", 1000)+".map(i, base64.encode(s)).size()"),
		"indexOf":                  bindVariable("s", text, "(s + s).indexOf(s + 'b')"),
		"lastIndexOf":              bindVariable("s", text, "(s + s).lastIndexOf(s + 'b')"),
		"sets":                     bindVariable("l", items, "sets.intersects(l, l.map(x, 'b'))"),
		"a repeating pattern":      text + ".matches('(a?){1000}b')",
		"a long pattern":           "'a'.matches(" + newRepeatedString(`\\pL`, 100) + ")",
		"a long key":               bindVariable("s", text, items+".exists(i, {'a': true}[s])"),
		"a computed key":           bindVariable("s", "optional.of("+text+")", items+".exists(i, {'a': true}[s.orValue('')])"),
		"an optional key":          bindVariable("s", text, items+".exists(i, {'a': true}[?s].hasValue())"),
		"an error discarded by ||": bindNestedList("1", 100, "c == c || true"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := renderExpression(t, expression).Sources[0].Err
			runtime.ReadMemStats(&after)
			g.Expect(err).To(MatchError(HavePrefix("variable V: cost limit exceeded")))
			g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 32<<20))
		})
	}
}

func TestCostLimitAllowsTypicalExpressions(t *testing.T) {
	longList := newRepeatedString("a", 50) + ".split('')"
	for expression, expected := range map[string]string{
		longList + ".map(x, x + 'b').filter(x, x == 'ab').size()":                                 "2500",
		longList + ".exists_one(x, x in cluster.metadata.labels)":                                 "false",
		newListLiteral("'eu-west-1'", 200) + ".all(x, x.matches('^[a-z]{2}-[a-z]+-[0-9]{1,3}$'))": "true",
		bindVariable("l", newListLiteral("'zone'", 100), "sets.equivalent(l, l)"):                 "true",
		newRepeatedString("a", 500) + ".replace('a', 'bbbbbbbbbb', 1).size() > 0":                 "true",
		"'%s:%d'.format([cluster.metadata.name, kubernetesVersion.?minor.orValue(0)])":            `"c:33"`,
		"(has(cluster.spec.topology) ? {'a': 1} : {'a': 2}).a + [3, 4][size('a')]":                "6",
		"cluster.metadata.labels[?['tier'][0]].or(optional.of('x')).value()":                      `"gold"`,
		"[?optional.none(), 'a'.indexOf('a'), {?'k': optional.of(1)}.k]":                          "[0,1]",
		"cluster.missing == 1 || ['a', 'b'].join() == 'ab'":                                       "true",
	} {
		NewWithT(t).Expect(encodeBody(requireObjects(t, renderExpression(t, expression))[0])).To(HaveSuffix(`"spec":` + expected + "}"))
	}
}

func TestResultSizeIncludesNestedValues(t *testing.T) {
	large := newTarget("c")
	large.Cluster.Annotations = map[string]string{"a": strings.Repeat("a", 200_000)}
	result := compileTemplate(t, `{resources: [{kind: ConfigMap, name: a}], variables: [{name: V, expression: "`+newListLiteral("cluster", 10)+`"}]}`).
		Render(large, newReader(newConfigMapInput("a", newNamespaceYAML("${V}"))))
	NewWithT(t).Expect(result.Sources[0].Err).To(MatchError("variable V: the value is too large"))
}
