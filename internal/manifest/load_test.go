package manifest_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func listKeysAndHashes(objects []*manifest.Object) (entries []string) {
	for _, o := range objects {
		entries = append(entries, o.Key.String()+" "+o.Hash)
	}
	return entries
}

func TestLoadReturnsSameObjectsForEveryFormat(t *testing.T) {
	yamlA, yamlB, jsonA, jsonB := newConfigMapYAML("a"), newConfigMapYAML("b"), newConfigMapJSON("a"), newConfigMapJSON("b")
	plain := yamlA + "---\n" + yamlB
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	expected := []string{"ConfigMap/a " + loadSingleObject(t, yamlA).Hash, "ConfigMap/b " + loadSingleObject(t, yamlB).Hash}
	for name, text := range map[string]string{
		"documents":                          plain,
		"empty documents":                    "---\n---\n# only a comment\n---\nnull\n---\n" + yamlA + "--- # next\n\n---\n" + yamlB + "---\n",
		"directive and end marker":           "%YAML 1.1\n---\n" + yamlA + "...\n---\n" + yamlB + "...\n",
		"no final newline":                   strings.TrimSuffix(plain, "\n"),
		"CRLF":                               strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR after a comment":                 strings.ReplaceAll("# first\n"+plain, "\n", "\r"),
		"byte order marks":                   "\ufeff" + yamlA + "\ufeff---\n" + yamlB,
		"BOM after a separator":              yamlA + "---\n\ufeff" + yamlB,
		"JSON files with BOMs":               "\ufeff" + jsonA + "\r\n\ufeff" + jsonB,
		"JSON with BOM and no final newline": "\ufeff" + strings.TrimSuffix(jsonA, "}") + "\n}\ufeff" + jsonB,
		"JSON with BOM after a separator":    yamlA + "---\n\ufeff" + jsonB + jsonB,
		"BOM before a comment":               yamlA + "\ufeff# second file\n---\n" + yamlB,
		"BOM after a comment":                yamlA + "---\n# end\n\ufeff" + yamlB,
		"empty files with BOMs":              "\ufeff\ufeff\ufeff" + plain,
		"UTF-16":                             utf16,
		"JSON stream":                        jsonA + jsonB,
		"JSON documents":                     jsonA + "\n--- " + jsonB,
		"JSON array":                         "[\n\t" + jsonA + ",\n\t" + jsonB + "\n]",
		"flow style":                         "[" + jsonA + ", " + jsonB + ",] # not JSON",
		"List":                               `{"apiVersion": "v1", "kind": "List", "items": [` + jsonA + "," + jsonB + "]}",
		"nested and empty Lists":             "kind: List\nitems:\n- " + jsonA + "\n- {kind: List, items: [" + jsonB + "]}\n---\nkind: List\nitems:\n",
		"typed list with anchors": "apiVersion: v1\nkind: ConfigMapList\nitems:\n" +
			"- {metadata: {name: a}, data: &d {k: \"v\\n\"}}\n- {metadata: {name: b}, data: {<<: *d}}\n",
		"identical duplicates": plain + "---\n" + jsonA,
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			objects, err := manifest.Load(newSource(text))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(listKeysAndHashes(objects)).To(Equal(expected))
		})
	}
	t.Run("gzip and empty keys", func(t *testing.T) {
		g := NewWithT(t)
		objects, err := manifest.Load(manifest.Source{Files: []manifest.File{
			{Name: "a.yaml.gz", Data: compressText(yamlA)}, {Name: "b", Data: []byte(yamlB)}, {Name: "c"}, {Name: "d.gz"},
		}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(listKeysAndHashes(objects)).To(Equal(expected))
	})
}

func TestLoadPreservesTextAndRejectsInvalidUTF8(t *testing.T) {
	g := NewWithT(t)
	o := loadSingleObject(t, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  k: \"\ufeff\ufffdé\"\n")
	g.Expect(o.Content()["data"]).To(Equal(manifest.Tree{"k": "\ufeff\ufffdé"}))
	for _, text := range []string{"\ufeffa:\n  b: \xff", "{\n\"a\": \"\xff\"}"} {
		_, err := manifest.File{Name: "a.gz", Data: compressText(text)}.DecodeText()
		g.Expect(err).To(MatchError(HavePrefix("line 2: this is not UTF-8 text")))
	}
}

func TestLoadAcceptsJSONThatIsInvalidYAML(t *testing.T) {
	longKey := strings.Repeat("k", 2000)
	o := loadSingleObject(t, `{"apiVersion":"a.io/v1","kind":"AllowList","metadata":{"name":"a"},"spec":{"`+longKey+`":"\ud83d\ude00\/"}}`)
	NewWithT(t).Expect(o.Content()["spec"]).To(Equal(manifest.Tree{longKey: "😀/"}))
}

func TestLoadErrorsIncludeOrigin(t *testing.T) {
	const header = "apiVersion: v1\nkind: ConfigMap\n"
	for _, test := range []struct{ text, expected string }{
		{"[server]\nport = 80\n", "(line 10): this is not valid YAML or JSON"},
		{"port = 80\n", "(line 9): this is not a manifest"},
		{"\n# comment\napiVersion: v1\nmetadata: {name: x}\n", "(line 11): kind is missing"},
		{"kind: ConfigMap\nmetadata: {name: x}\n", "apiVersion is missing"},
		{header, "metadata.name is missing"},
		{header + "metadata: {generateName: x-}\n", "generateName alone"},
		{header + "metadata: {name: 12}\n", "metadata.name must be a string, but is parsed as a number"},
		{header + "metadata: {name: x, namespace: no}\n", "metadata.namespace must be a string, but is parsed as a boolean"},
		{header + "metadata: {name: ../secrets/x}\n", `metadata.name "../secrets/x" is not valid`},
		{header + "metadata: {name: 'x?dryRun=All'}\n", "is not valid"},
		{header + "metadata: {name: x, namespace: ..}\n", `metadata.namespace ".." is not valid`},
		{header + "metadata: {name: \"x\\e[2J\"}\n", `"x\x1b[2J" is not valid`},
		{"apiVersion: a/b/c\nkind: X\nmetadata: {name: x}\n", `apiVersion "a/b/c" is not valid`},
		{"apiVersion: v1\nkind: a/b\nmetadata: {name: x}\n", `kind "a/b" is not valid`},
		{header + "metadata: {name: x, labels: {version: 1.0}}\n", `ConfigMap/x: metadata.labels["version"] must be a string`},
		{header + "metadata: {name: x, annotations: [a]}\n", "metadata.annotations must be a map"},
		{header + "metadata:\n\tname: x\n", "(line 12): this is not valid YAML"},
		{header + "metadata:\n  name: x\n\tnamespace: y\n", "indent with spaces, not tabs"},
		{"apiVersion:\u00a0v1\nkind: ConfigMap\n", "no-break space"},
		{"```yaml\n" + newConfigMapYAML("x") + "```\n", "Markdown code fence"},
		{"// made by a tool\n{\n\"kind\": \"A\"\n}", "a comment starts with #"},
		{header + "metadata: {name: x}\ndata: {a: !!binary /w==}\n", "is not UTF-8 text"},
		{header + "metadata: {name: *unknown}\n", `(line 11): an alias has no anchor in its document: "unknown"`},
		{header + "a: &unknown2 '*unknown' # *unknown\nb: *unknown2\nc: |\n  *unknown\nd: *unknown\ne: *other\nf: *unknown", "(line 15): an alias has no anchor"},
		{"*unknown", "(line 9): an alias has no anchor"},
		{"# caf\xe9\n" + newConfigMapYAML("x"), "(line 9): this is not UTF-8 text"},
		{newConfigMapYAML("x") + strings.Repeat("    long\n", 2000) + "    caf\xe9\n", "(line 2016): this is not UTF-8 text"},
		{newConfigMapYAML("x") + "    \xc3", "(line 16): this is not UTF-8 text"},
		{header + "metadata:\n  name: {{ .Release.Name }}\n", "(line 12): a map key must be"},
		{newConfigMapYAML("x") + newConfigMapYAML("y"), "(line 18): metadata appears twice: is a --- missing"},
		{header + "metadata: {name: x}\ndata: {1: a, '1': b}\n", "two keys of different types"},
		{header + "metadata: {name: x}\ndata: {a: .inf}\n", "JSON cannot represent infinity or NaN"},
		{header + "metadata: {name: x}\ndata: {<<: 1}\n", "<< needs a map"},
		{"[\n" + newConfigMapJSON("x") + ",\n{}\n]", "(line 11): kind is missing"},
		{header + "metadata: {name: first}\n", `ConfigMap/first differs from its copy in ConfigMap/addon key "a.yaml", document 1 (line 1)`},
	} {
		t.Run(test.expected, func(t *testing.T) {
			g := NewWithT(t)
			objects, err := manifest.Load(newSource(newConfigMapYAML("first") + "---\n" + test.text))
			g.Expect(objects).To(BeEmpty())
			g.Expect(err).To(MatchError(And(HavePrefix(`ConfigMap/addon key "a.yaml", document 2 (line `), ContainSubstring(test.expected))))
		})
	}
}

func TestLoadPartialListsAllErrorsInOrder(t *testing.T) {
	g := NewWithT(t)
	objects, errs := manifest.LoadPartial(manifest.Source{Files: []manifest.File{
		{Name: "a.gz", Data: []byte("this is plain text")},
		{Name: "b.gz", Data: compressText(newConfigMapYAML("truncated"))[:40]},
		{Name: "c.yaml", Data: []byte(strings.Repeat("a: b\n---\n", 40) + newConfigMapYAML("valid"))},
	}})
	g.Expect(objects).To(HaveLen(1))
	g.Expect(errs).To(HaveLen(42))
	g.Expect(errs[0]).To(MatchError(HavePrefix("a.gz: the name ends in .gz, but the content is not gzip")))
	g.Expect(errs[1]).To(MatchError(HavePrefix("b.gz: failed to decompress the file")))
	for i, err := range errs[2:] {
		g.Expect(err).To(MatchError(fmt.Sprintf("c.yaml:%d: kind is missing", 2*i+1)))
	}
	g.Expect(errs.Error()).To(HaveSuffix("c.yaml:5: kind is missing; and 37 more"))
}

func TestLoadErrorsOmitSensitiveContent(t *testing.T) {
	const header = "apiVersion: v1\nkind: ConfigMap\n"
	for _, text := range []string{
		"MARKER", "a: *MARKER", "a: !!int MARKER", "a: !!binary MARKER!", "a: \"MARKER\\q\"", "MARKER: [", "{MARKER}: 1",
		"%MARKER\n", "a: !MARKER!x b", "kind: MARKER!", header + "metadata: {name: MARKER/x}", "--- MARKER: a: b",
	} {
		secret := newSource(text)
		secret.Sensitive = true
		_, err := manifest.Load(secret)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("(line "), Not(ContainSubstring("MARKER")))), text)
	}
}

func newAliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestLoadEnforcesLimitsInBoundedMemory(t *testing.T) {
	megabyte := compressText(strings.Repeat("#", 1<<20))
	var manyObjects strings.Builder
	for i := range manifest.MaxObjects + 1 {
		manyObjects.WriteString(newConfigMapJSON(fmt.Sprint("c", i)) + "\n")
	}
	for name, test := range map[string]struct {
		data     []byte
		expected string
	}{
		"a gzip bomb":                     {bytes.Repeat(megabyte, 4000), "larger than 64 MiB"},
		"many documents":                  {compressText(strings.Repeat("a: b\n---\n", 500_000)), "more than 3000 objects"},
		"many objects in one document":    {compressText(manyObjects.String()), "more than 3000 objects"},
		"a wide document":                 {compressText("[" + strings.Repeat("a,", 5_000_000) + "]"), "more than 1000000 map entries"},
		"many wide documents":             {compressText(strings.Repeat("["+strings.Repeat("a,", 900_000)+"]\n---\n", 5)), "more than 4000000 map entries"},
		"deep YAML":                       {compressText("a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300)), "nested more than 200 deep"},
		"deep JSON":                       {compressText(strings.Repeat("[", 300) + strings.Repeat("]", 300)), "nested more than 200 deep"},
		"nesting beyond the parser limit": {compressText(strings.Repeat("[", 500_000)), "exceeded max depth"},
		"a recursive alias":               {compressText("a: &a [*a]"), "nested more than 200 deep"},
		"an alias bomb":                   {compressText(newAliasBomb()), "aliases expand to more than 4 MiB"},
		"many alias bombs":                {compressText(strings.Repeat(newAliasBomb()+"---\n", 2000)), "larger than 64 MiB"},
		"a long alias":                    {compressText("a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a]"), "aliases expand"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := manifest.Load(manifest.Source{Name: "ConfigMap/big", Files: []manifest.File{{Name: "a.gz", Data: test.data}}})
			runtime.ReadMemStats(&after)
			g.Expect(err).To(MatchError(And(HavePrefix("ConfigMap/big"), ContainSubstring(test.expected))))
			g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 6*manifest.MaxBytes))
		})
	}
	t.Run("exactly the limit", func(t *testing.T) {
		_, rest, _ := strings.Cut(manyObjects.String(), "\n")
		NewWithT(t).Expect(manifest.Load(newSource(rest))).To(HaveLen(manifest.MaxObjects))
	})
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		newConfigMapYAML("a") + "---\n" + newConfigMapJSON("b"), "[" + newConfigMapJSON("a") + "]", exportedDeploymentYAML, podYAML,
		"kind: List\nitems:\n- &a " + newConfigMapJSON("a") + "\n- {<<: *a, x: [1, 0x2, 3.5, yes, ~, !!binary aGk=]}\n",
		"apiVersion: v1\nkind: Secret\nmetadata:\n  name: ${A}\nstringData: {a: b}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := manifest.LoadPartial(newSource(text))
		for _, o := range objects {
			reloaded := loadSingleObject(t, string(o.Encode(manifest.EncodeOptions{})))
			NewWithT(t).Expect(string(reloaded.Encode(manifest.EncodeOptions{}))).To(Equal(string(o.Encode(manifest.EncodeOptions{}))))
			NewWithT(t).Expect(reloaded.Hash).To(Equal(o.Hash))
			o.WithoutField(text)
			o.Redact(text)
		}
	})
}
