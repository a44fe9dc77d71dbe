package manifest_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func TestRedactKeepsFieldPathAndCause(t *testing.T) {
	secret := newSource(`apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {token: "hunter2 & co"}}
spec:
  containers:
  - name: sidecar
    args: ["the value must be valid, and a field is required", "x:y", "!?"]
    ports: [{containerPort: 70000}]
`)
	secret.Sensitive = true
	objects, err := manifest.Load(secret)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for message, expected := range map[string]string{
		`Pod "web" is invalid: metadata.labels: Invalid value: "hunter2 & co": a valid label must be an empty string`: `Pod "web" is invalid: metadata.labels: Invalid value: "[hidden]": a valid label must be an empty string`,

		`spec.containers[0].ports[0].containerPort: Invalid value: 70000: must be between 1 and 65535`: `spec.containers[0].ports[0].containerPort: Invalid value: [hidden]: must be between 1 and 65535`,

		`(shop/web; /v1, Kind=Pod): .spec.containers[name="sidecar"].args: field not declared in schema`: `(shop/web; /v1, Kind=Pod): .spec.containers[name="[hidden]"].args: field not declared in schema`,

		`admission webhook "policy.example.com" denied the request: HUNTER2 is weak`: `admission webhook "policy.example.com" denied the request: [hidden] is weak`,
		`Unsupported value: "!?": supported values: "Always", "Never"`:               `Unsupported value: "[hidden]": supported values: "Always", "Never"`,
		`got x:y here`: `got [hidden] here`,
	} {
		NewWithT(t).Expect(objects[0].Redact(message)).To(Equal(expected))
	}
}

func TestRedactIgnoresNonSensitiveObjects(t *testing.T) {
	NewWithT(t).Expect(loadSingleObject(t, podYAML).Redact(`Invalid value: "runner"`)).To(Equal(`Invalid value: "runner"`))
}

func TestRedactRemovesEveryEncodingOfValue(t *testing.T) {
	g := NewWithT(t)
	encodeBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		generateNoise := func() (text string) {
			for range random.IntN(4) {
				text += []string{`"`, `\`, "\n", " ", "é", "<", "'", "a.b", "]", "\x00", "%", "=", "value"}[random.IntN(13)]
			}
			return text
		}
		marker := fmt.Sprintf("Zq%010x", random.Uint64N(1<<40))
		value := generateNoise() + marker + generateNoise()
		kind, field := "Secret", "stringData"
		if seed%2 == 0 {
			kind, field = "ConfigMap", "data"
		}
		o, err := manifest.NewObject(manifest.Tree{"apiVersion": "v1", "kind": kind, "metadata": manifest.Tree{"name": "s"}, field: manifest.Tree{"key": value}}, manifest.Origin{}, true)
		g.Expect(err).NotTo(HaveOccurred())
		asJSON, _ := json.Marshal(value)
		for _, encodedValue := range []string{
			value, string(asJSON), fmt.Sprintf("%q", value), fmt.Sprintf("%+q", fmt.Sprintf("%q", value)), fmt.Sprintf("%x", value),
			fmt.Sprintf("%#v", []byte(value)), fmt.Sprintf("%d", []byte(value)), url.QueryEscape(value), strings.ToUpper(value),
			encodeBase64(value), encodeBase64("user:" + value), marker[:7] + "...", "x" + marker[3:] + "y", "data." + marker,
		} {
			redacted := o.Redact("data[key]: Invalid value: " + encodedValue + ": too long")
			g.Expect(redacted).To(And(HavePrefix("data[key]: Invalid value:"), HaveSuffix(" too long"), ContainSubstring("[hidden]")))
			for _, fragment := range []string{marker[3:7], marker[6:], encodeBase64(value)[4:12], fmt.Sprintf("%x", marker), "0x5a, 0x71", "90 113"} {
				g.Expect(strings.ToLower(redacted)).NotTo(ContainSubstring(strings.ToLower(fragment)), encodedValue)
			}
		}
	}
}

func TestRedactCachesIndexUntilGarbageCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	o := loadSingleObject(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "+strings.Repeat("hunter2", 2000)+"}}")
	measureAllocation := func() uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		NewWithT(t).Expect(o.Redact("got hunter2")).To(Equal("got [hidden]"))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	first := measureAllocation()
	NewWithT(t).Expect(measureAllocation()).To(BeNumerically("<", first/10))
	// The second collection empties the sync.Pool of package regexp, as it was for the first measurement.
	runtime.GC()
	runtime.GC()
	NewWithT(t).Expect(measureAllocation()).To(BeNumerically(">", first/2), "the index must be garbage collected and rebuilt")
}

func loadSensitiveObject(t *testing.T, text string) *manifest.Object {
	t.Helper()
	source := newSource(text)
	source.Sensitive = true
	objects, err := manifest.Load(source)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return objects[0]
}

func TestRedactHidesKeysThatMayBeSecretText(t *testing.T) {
	secret := loadSensitiveObject(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {tls.crt: abc,hunter2!,open-secret, x9/Qz: b}}")
	custom := loadSensitiveObject(t, "{apiVersion: example.com/v1, kind: A, metadata: {name: s}, spec: {issuerRef: {dnsNames: abc,swordfish: b}}}")
	for _, tc := range []struct {
		object            *manifest.Object
		message, expected string
	}{
		{secret, `data[hunter2!]: Invalid value: "hunter2!": a valid config key`, `data[[hidden]]: Invalid value: "[hidden]": a valid config key`},
		{secret, `data[tls.crt]: Required value`, `data[tls.crt]: Required value`},
		{secret, `.data.open-secret: too long`, `.data.[hidden]: too long`},
		{secret, `/data/x9~1Qz`, `/data/[hidden]`},
		{secret, `/data/tls.crt`, `/data/tls.crt`},
		{secret, `/data/only in live object`, `/data/[hidden]`},
		{secret, `/spec/containers/0/env`, `/spec/containers/0/env`},
		{custom, `.spec.issuerRef.swordfish: field not declared in schema`, `.spec.issuerRef.[hidden]: field not declared in schema`},
		{custom, `spec.issuerRef.dnsNames: Invalid value: "abc"`, `spec.issuerRef.dnsNames: Invalid value: "[hidden]"`},
	} {
		NewWithT(t).Expect(tc.object.Redact(tc.message)).To(Equal(tc.expected))
	}
}

func TestRedactKeepsKeysOfPublicManifest(t *testing.T) {
	o := loadSingleObject(t, "{apiVersion: example.com/v1, kind: A, metadata: {name: s}, spec: {swordfish: hunter2}}").WithSensitiveValues()
	NewWithT(t).Expect(o.Redact(`spec.swordfish: Invalid value: "hunter2"`)).To(Equal(`spec.swordfish: Invalid value: "[hidden]"`))
}

func TestRandomKeysMayBeSecret(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		key := make([]byte, 8)
		for i := range key {
			key[i] = alphabet[random.IntN(len(alphabet))]
		}
		if !manifest.MayBeSecretKey(string(key), "value") {
			t.Errorf("the key %q is not redacted", key)
		}
	}
}

func TestLoadErrorsOmitSecretText(t *testing.T) {
	const header = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n"
	for name, text := range map[string]string{
		"a key with a number":    header + "stringData: {pw: abc,7654321: 1}",
		"a label key":            header + "  labels: {pw: abc,7654321: [a]}",
		"keys of two types":      header + "stringData: {7654321: a, '7654321': b}",
		"an alias":               header + "stringData: {pw: *7654321}",
		"a tag":                  header + "stringData: {pw: !!bool 7654321}",
		"a continued name":       header + "    7654321\n",
		"a continued namespace":  header + "  namespace: a\n    7654321\n",
		"a Secret in a List":     `{"kind": "List", "items": [{"kind": "Secret", "stringData": {"pw": *7654321}}]}`,
		"an invalid API version": "kind: Secret\napiVersion: v1\n  7654321\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Load(newSource(text))
			NewWithT(t).Expect(err).To(MatchError(Not(ContainSubstring("7654321"))))
		})
	}
}
