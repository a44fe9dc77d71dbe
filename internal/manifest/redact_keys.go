package manifest

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

// commonKeyWords are frequent in the keys of Secrets and custom resources, and absent from the built-in API.
const commonKeyWords = "acme addr admin age algorithm apikey archive auto aws azure bgp bin branch cert cfg cni conf crt db dns01 dockercfg" +
	" dockerconfigjson email encryption gcp git gpu helm http01 http2 idle ini io ipam ipv4 ipv6 istio jwks jwt k8s kms ldap listen" +
	" mirror model mtls mtu nat net oauth oauth2 oidc password pem prometheus pvc pw repo s3 scrape severity sha256 smtp sni" +
	" solver sql ssh ssl tag tier toml tracing tunnel txt udp v4 v6 vault yml"

// minDocumentedWordLength excludes the abbreviations in the API's descriptions, which random text could consist of.
const minDocumentedWordLength = 4

var (
	keySyntaxPattern = regexp.MustCompile(`^\.?[A-Za-z][A-Za-z0-9]*(?:[-._/][A-Za-z0-9]+)*$`)
	// keyWordPattern matches one word of a key such as podCIDRs, tls.crt or DB_HOST.
	keyWordPattern = regexp.MustCompile(`[A-Z]?[a-z][a-z0-9]*|[A-Z0-9]+(?:s\b)?`)
	acronymPattern = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)
)

// keyVocabulary has the field names of the built-in kinds, and in lower case the words of their names and descriptions.
type keyVocabulary struct{ fieldNames, words sets.Set[string] }

var getKeyVocabulary = sync.OnceValue(func() keyVocabulary {
	vocabulary := keyVocabulary{fieldNames: sets.New[string](), words: sets.New(strings.Fields(commonKeyWords)...)}
	visited := sets.New[reflect.Type]()
	for _, goType := range scheme.Scheme.AllKnownTypes() {
		vocabulary.addType(goType, visited)
	}
	return vocabulary
})

func (v keyVocabulary) addType(goType reflect.Type, visited sets.Set[reflect.Type]) {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, goType.Kind()) {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct || visited.Has(goType) {
		return
	}
	visited.Insert(goType)
	if documented, ok := reflect.New(goType).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
		for _, description := range documented.SwaggerDoc() {
			v.addDescription(description)
		}
	}
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		v.fieldNames.Insert(name)
		v.words.Insert(splitKeyWords(name)...)
		v.addType(field.Type, visited)
	}
}

func (v keyVocabulary) addDescription(description string) {
	for word := range strings.FieldsSeq(description) {
		word = strings.ToLower(strings.Trim(word, ".,:;()"))
		if len(word) >= minDocumentedWordLength && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
			v.words.Insert(word)
		}
	}
}

func splitKeyWords(key string) []string {
	words := keyWordPattern.FindAllString(acronymPattern.ReplaceAllString(key, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// MayBeSecretKey reports whether key, which has value in a sensitive object, may be part of a secret value that a typo
// has split, as in {password: abc,def}. The schema of a custom resource or of a Secret's data is unknown, so a key is
// taken for a name only if it is a built-in field name, or has a value and consists of words of the Kubernetes API.
func MayBeSecretKey(key string, value any) bool {
	return !getKeyVocabulary().fieldNames.Has(key) && (value == nil || value == "" || !consistsOfKnownWords(key))
}

func consistsOfKnownWords(key string) bool {
	words := getKeyVocabulary().words
	return keySyntaxPattern.MatchString(key) && !slices.ContainsFunc(splitKeyWords(key), func(word string) bool {
		return len(word) == 1 || !words.HasAny(word, strings.TrimSuffix(word, "s"))
	})
}

// mayHaveSecretKeys reports whether the keys of o were parsed from secret text.
func (o *Object) mayHaveSecretKeys() bool { return o.Sensitive && !o.hasPublicKeys }

// WithSensitiveValues returns o as a Sensitive object, for secret values that were substituted into it.
func (o *Object) WithSensitiveValues() *Object {
	if o.Sensitive {
		return o
	}
	sensitive := *o
	sensitive.Sensitive, sensitive.hasPublicKeys = true, true
	sensitive.redactionCache = &redactionIndexCache{object: &sensitive}
	return &sensitive
}
