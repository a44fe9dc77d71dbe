package manifest_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

var sampleScalars = strings.Fields(`y Y yes Yes YES yEs n N no NO on On OFF off true True TRUE tRue false ~ null Null nUll
	0 -0 +1 0644 0o644 089 0x1F -0x1f 0b101 -0b11 1_000 1__0 _1 1e3 1E-2 1.0 -0.0 .5 5. 1.10 1e400 1:30 12e03
	9223372036854775807 9223372036854775808 18446744073709551616 -9223372036854775809 9007199254740993
	2001-12-14 2001-12-14T21:59:43.10Z 2001-1-2t3:4:5Z = << - 1.2.3 100m 1Gi é a\nb`)

type yamlGenerator struct {
	random      *rand.Rand
	anchorCount int
}

func (g *yamlGenerator) generateScalar() string {
	text := sampleScalars[g.random.IntN(len(sampleScalars))]
	switch g.random.IntN(14) {
	case 0:
		return `"` + text + `"`
	case 1:
		return "'" + text + "'"
	case 2:
		return []string{"!!str ", "!!int ", "!!float ", "!!bool ", "!custom "}[g.random.IntN(5)] + text
	case 3, 4, 5:
		const alphabet = "0011789+-._eExob"
		characters := make([]byte, 1+g.random.IntN(5))
		for i := range characters {
			characters[i] = alphabet[g.random.IntN(len(alphabet))]
		}
		return string(characters)
	default:
		return text
	}
}

func (g *yamlGenerator) generateValue(depth int) string {
	switch kind := g.random.IntN(8); {
	case kind == 0 && g.anchorCount > 0:
		return fmt.Sprintf("*m%d", g.random.IntN(g.anchorCount))
	case kind == 1 && depth > 0:
		return "[" + g.generateValue(depth-1) + ", " + g.generateValue(depth-1) + "]"
	case kind <= 4 && depth > 0:
		return g.generateMapping(depth - 1)
	default:
		return g.generateScalar()
	}
}

func (g *yamlGenerator) generateMapping(depth int) string {
	entries := make([]string, g.random.IntN(4))
	for i := range entries {
		key := []string{"a", "b", "c", "0644", "on", "1.50", "2001-12-14", "'<<'", "<<"}[g.random.IntN(9)]
		switch {
		case key != "<<":
			entries[i] = key + ": " + g.generateValue(depth)
		case g.anchorCount > 0 && g.random.IntN(2) == 0:
			entries[i] = fmt.Sprintf("<<: [*m%d, *m%d]", g.random.IntN(g.anchorCount), g.random.IntN(g.anchorCount))
		default:
			entries[i] = "<<: " + g.generateMapping(0)
		}
	}
	g.anchorCount++
	return fmt.Sprintf("&m%d {%s}", g.anchorCount-1, strings.Join(entries, ", "))
}

// convertLikeKubectl returns the JSON that kubectl sends for the YAML document text.
func convertLikeKubectl(text []byte) (string, error) {
	converted, err := yaml.YAMLToJSON(text)
	if err != nil {
		return "", err
	}
	var content map[string]any
	if err := utiljson.Unmarshal(converted, &content); err != nil {
		return "", err
	}
	body, err := json.Marshal(content)
	return string(body), err
}

func TestLoadResolvesValuesLikeKubectl(t *testing.T) {
	g := NewWithT(t)
	acceptedCount := 0
	for seed := range uint64(5000) {
		generator := yamlGenerator{random: rand.New(rand.NewPCG(seed, 1))}
		// Load preserves nulls below a field called values.
		text := "apiVersion: a.io/v1\nkind: A\nmetadata: {name: a}\nvalues:\n  a: " + generator.generateMapping(3) + "\n  b: " + generator.generateScalar() + "\n"
		expected, kubectlErr := convertLikeKubectl([]byte(text))
		objects, err := manifest.Load(newSource(text))
		if kubectlErr != nil {
			continue
		}
		g.Expect(err).NotTo(HaveOccurred(), text)
		g.Expect(convertLikeKubectl(objects[0].Encode(manifest.EncodeOptions{}))).To(Equal(expected), text)
		acceptedCount++
	}
	g.Expect(acceptedCount).To(BeNumerically(">", 3500))
}

func TestEncodeRoundTripsThroughYAMLParser(t *testing.T) {
	g := NewWithT(t)
	var text strings.Builder
	for r := range rune(0x3000) {
		text.WriteRune(r)
	}
	text.WriteString("\ufeff\ufffe\uffff😀")
	o, err := manifest.NewObject(manifest.Tree{"apiVersion": "v1", "kind": "A", "metadata": manifest.Tree{"name": "a"}, "text": text.String()}, manifest.Origin{}, false)
	g.Expect(err).NotTo(HaveOccurred())
	var decoded struct{ Text string }
	g.Expect(yaml.Unmarshal(o.Encode(manifest.EncodeOptions{}), &decoded)).To(Succeed())
	g.Expect(decoded.Text).To(Equal(text.String()))
}
