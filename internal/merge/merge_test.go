package merge_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/merge"
)

const (
	ownsA     = `{f:a: {}}`
	ownsAB    = `{f:a: {}, f:b: {}}`
	ownsItems = `{f:l: {'k:{"name":"x"}': {.: {}, f:name: {}, f:v: {}}, 'k:{"name":"z"}': {.: {}, f:name: {}, f:v: {}}}}`
	ownsItemY = `{f:l: {'k:{"name":"y1"}': {.: {}, f:name: {}}}}`
)

func TestMerge(t *testing.T) {
	ignoresB := merge.Policy{Ignore: merge.IgnoreRule{Pointers: []merge.Pointer{{"spec", "b"}}}}
	for name, tc := range map[string]struct {
		testCase

		expected   string
		needsMerge bool
	}{
		"a changed value":                       {testCase{desired: `{a: 2}`, live: `{a: 1, b: 1}`, applied: ownsA, updated: ownsAB}, `{a: 2, b: 1}`, false},
		"a dropped field of the set alone":      {testCase{desired: `{a: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB, updated: ownsA}, `{a: 1}`, false},
		"a dropped field of an installer":       {testCase{desired: `{a: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB, updated: ownsAB}, `{a: 1}`, true},
		"two dropped fields of an installer":    {testCase{desired: `{c: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB, updated: ownsAB}, `{c: 1}`, true},
		"a dropped field that a client applies": {testCase{desired: `{a: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB, coApplied: ownsAB}, `{a: 1, b: 1}`, false},
		"a dropped field of a found object": {
			testCase{desired: `{a: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB, coApplied: ownsAB, policy: merge.Policy{Preexisting: true}}, `{a: 1}`, true,
		},
		"an emptied map":              {testCase{desired: `{m: {}}`, live: `{m: {a: 1}}`, applied: `{f:m: {f:a: {}}}`}, `{m: {}}`, true},
		"a dropped map with defaults": {testCase{desired: `{a: 1}`, live: `{a: 1, m: {a: 1, d: 1}}`, applied: `{f:a: {}, f:m: {f:a: {}}}`}, `{a: 1}`, false},
		"a dropped map with a foreign field": {
			testCase{desired: `{a: 1}`, live: `{a: 1, m: {a: 1, b: 1}}`, applied: `{f:a: {}, f:m: {f:a: {}}}`, updated: `{f:m: {f:b: {}}}`}, `{a: 1, m: {b: 1}}`, true,
		},
		"reordered items around a foreign one": {
			testCase{desired: `{l: [{name: z, v: 2}, {name: x, v: 1}]}`, live: `{l: [{name: x, v: 1}, {name: y1}, {name: z, v: 1}]}`, applied: ownsItems, updated: ownsItemY},
			`{l: [{name: y1}, {name: z, v: 2}, {name: x, v: 1}]}`, false,
		},
		"a duplicate that is dropped": {
			testCase{desired: `{l: [{name: x, v: 3}]}`, live: `{l: [{name: x, v: 1}, {name: x, v: 2}]}`, applied: `{f:l: {'k:{"name":"x"}': {}}}`}, `{l: [{name: x, v: 3}]}`, false,
		},
		"a port with the default protocol": {
			testCase{
				desired: `{l: [{port: 53, v: 2}]}`, live: `{l: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP, v: 1}]}`,
				applied: `{f:l: {'k:{"port":53,"protocol":"TCP"}': {.: {}, f:port: {}, f:v: {}}}}`,
			},
			`{l: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP, v: 2}]}`, false,
		},
		"unowned labels in empty metadata": {
			testCase{desired: `{metadata: {}}`, live: `{metadata: {labels: {uid: a}}}`, applied: `{f:metadata: {}}`}, `{metadata: {labels: {uid: a}}}`, false,
		},
		"unowned labels in a dropped map": {
			testCase{desired: `{a: 1}`, live: `{a: 1, labels: {a: a, b: b}}`, applied: `{f:a: {}, f:labels: {f:a: {}}}`}, `{a: 1, labels: {b: b}}`, false,
		},
		"an ignored field": {testCase{desired: `{a: 2, b: 2}`, live: `{a: 1, b: 1}`, applied: ownsAB, policy: ignoresB}, `{a: 2, b: 1}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, pair := NewWithT(t), tc.buildPair(t)
			g.Expect(pair.Merge()["spec"]).To(Equal(decodeYAML(t, tc.expected)))
			g.Expect(pair.Content()).To(Equal(tc.buildContent(t, tc.live)), "the live object must not be modified")
			object, ownership, policy := tc.buildInputs(t)
			g.Expect(policy.NeedsMerge(object, ownership)).To(Equal(tc.needsMerge))
		})
	}
}

func TestBuildAppliedLeavesIgnoredFieldsToOthers(t *testing.T) {
	for name, tc := range map[string]struct {
		testCase

		pointer  merge.Pointer
		expected string
	}{
		"a value that the set owns":     {testCase{desired: `{a: 2}`, live: `{a: 1}`, applied: ownsA}, merge.Pointer{"spec", "a"}, `{a: 1}`},
		"a key of a foreign atomic map": {testCase{desired: `{b: 1}`, live: `{a: {x: 1, z: 1}}`, updated: ownsA}, merge.Pointer{"spec", "a", "x"}, `{b: 1}`},
		"the only key of a removed map": {testCase{desired: `{a: 1, m: {x: 1}}`, live: `{a: 1}`, applied: ownsA}, merge.Pointer{"spec", "m", "x"}, `{a: 1, m: {}}`},
		"an item before an appended one": {
			testCase{desired: `{a: [{k: a, v: 1}, {k: b}]}`, live: `{a: [{k: a, v: 2}]}`, updated: ownsA}, merge.Pointer{"spec", "a", "0", "v"}, `{a: [{k: a, v: 2}, {k: b}]}`,
		},
		"an item after an inserted one": {
			testCase{desired: `{a: [{k: a, v: 1}]}`, live: `{a: [{k: b, v: 2}, {k: a, v: 1}]}`, updated: ownsA}, merge.Pointer{"spec", "a", "0", "v"}, `{a: [{k: a, v: 1}]}`,
		},
	} {
		tc.policy.Ignore.Pointers = []merge.Pointer{tc.pointer}
		NewWithT(t).Expect(tc.buildPair(t).BuildApplied().RequestContent()["spec"]).To(Equal(decodeYAML(t, tc.expected)), name)
	}
}

func TestCededFieldIsRemovedWhenDropped(t *testing.T) {
	tc := testCase{isCustom: true, desired: `{a: 1, b: [{x: 1}]}`, live: `{a: 1, b: [{x: 1, z: 1}]}`, applied: ownsA, updated: `{f:b: {}}`}
	comparison := tc.buildPair(t).Compare()
	NewWithT(t).Expect(comparison.Differences).To(BeEmpty())
	tc.desired, tc.policy.CededPaths = `{a: 1}`, comparison.CededPaths
	NewWithT(t).Expect(tc.buildPair(t).Merge()["spec"]).To(Equal(decodeYAML(t, `{a: 1}`)))
}

func TestCompare(t *testing.T) {
	for name, tc := range map[string]struct {
		testCase

		expected string
	}{
		"a foreign field":                    {testCase{desired: `{a: 1}`, live: `{a: 1.0, b: 1}`, applied: ownsA, updated: `{f:b: {}}`}, ""},
		"an edited value":                    {testCase{desired: `{a: 1, b: 1}`, live: `{a: 1, b: 2}`, applied: ownsA, updated: `{f:b: {}}`}, "/spec/b helm true"},
		"a removed field":                    {testCase{desired: `{a: 1, b/c: 1}`, live: `{a: 1}`, applied: ownsA}, "/spec/b~1c  true"},
		"a value of the set's manager":       {testCase{desired: `{a: 1}`, live: `{a: 2}`, applied: ownsA}, "/spec/a  false"},
		"a field of an older manifest":       {testCase{desired: `{a: 1}`, live: `{a: 1, b: 1}`, applied: ownsAB}, "/spec/b  false"},
		"an omitted zero":                    {testCase{desired: `{a: 1, b: false}`, live: `{a: 1}`, applied: ownsAB}, ""},
		"a zero in an atomic value":          {testCase{desired: `{a: [x, '']}`, live: `{a: [x]}`, applied: ownsA}, "/spec/a/1  false"},
		"an addition to a custom atomic map": {testCase{isCustom: true, desired: `{a: {x: 1}}`, live: `{a: {x: 1, z: 1}}`, updated: ownsA}, "/spec/a/z helm false"},
		"a removed zero":                     {testCase{desired: `{a: 1, b: false}`, live: `{a: 1}`, applied: ownsA}, "/spec/b  false"},
		"a reformatted quantity":             {testCase{desired: `{limits: {a: 0.5}}`, live: `{limits: {a: 500m}}`, applied: `{f:limits: {f:a: {}}}`}, ""},
		"a string that is no quantity":       {testCase{desired: `{a: '0.5'}`, live: `{a: 500m}`, applied: ownsA}, "/spec/a  false"},
		"an addition in a built-in":          {testCase{desired: `{a: [{x: 1}]}`, live: `{a: [{x: 1, z: 1}]}`, updated: ownsA}, "/spec/a/0/z helm false"},
		"an addition by an operator":         {testCase{isCustom: true, desired: `{a: [{x: 1}]}`, live: `{a: [{x: 1, z: 1}]}`, updated: ownsA}, ""},
		"an item added to an atomic list":    {testCase{isCustom: true, desired: `{a: [1]}`, live: `{a: [1, 2]}`, updated: ownsA}, "/spec/a helm true"},
		"reordered items": {
			testCase{desired: `{l: [{name: x, v: 1}, {name: z, v: 1}]}`, live: `{l: [{name: z, v: 1}, {name: x, v: 1}]}`, applied: ownsItems}, "/spec/l  false",
		},
	} {
		var actual []string
		for _, difference := range tc.buildPair(t).Compare().Differences {
			actual = append(actual, fmt.Sprint(difference.Pointer, " ", difference.Manager, " ", difference.IsCertain))
		}
		NewWithT(t).Expect(strings.Join(actual, "; ")).To(Equal(tc.expected), name)
	}
}

// generateItems returns a random keyed list, with at least one item, and the fields that applying it owns.
func generateItems(random *rand.Rand) (spec, fields string) {
	var items, owned []string
	for _, key := range random.Perm(6)[:1+random.IntN(6)] {
		field := []string{"v", "w"}[random.IntN(2)]
		items = append(items, fmt.Sprintf("{name: k%d, %s: %d}", key, field, random.IntN(2)))
		owned = append(owned, fmt.Sprintf(`'k:{"name":"k%d"}': {.: {}, f:name: {}, f:%s: {}}`, key, field))
	}
	return "{l: [" + strings.Join(items, ", ") + "]}", "{f:l: {" + strings.Join(owned, ", ") + "}}"
}

func TestMergeOfAdoptedContentEqualsTheManifest(t *testing.T) {
	for seed := range uint64(300) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		before, fields := generateItems(random)
		after, _ := generateItems(random)
		pair := testCase{desired: after, live: before, applied: fields, updated: fields}.buildPair(t)
		g.Expect(pair.Merge()["spec"]).To(Equal(decodeYAML(t, after)), "seed %d", seed)
		hasDifferences := len(pair.Compare().Differences) > 0
		g.Expect(hasDifferences).To(Equal(before != after), "seed %d", seed)
	}
}

func FuzzParsePointerRoundTrips(f *testing.F) {
	for _, text := range []string{"/a/0", "/a~1b/~01", "", "a", "/a/", "/~2", "/metadata/name"} {
		f.Add(text)
	}
	escaper := strings.NewReplacer("~", "~0", "/", "~1")
	f.Fuzz(func(t *testing.T, text string) {
		pointer, err := merge.ParsePointer(text)
		if err != nil {
			return
		}
		var formatted strings.Builder
		for _, token := range pointer {
			formatted.WriteString("/" + escaper.Replace(token))
		}
		NewWithT(t).Expect(formatted.String()).To(Equal(text))
	})
}
