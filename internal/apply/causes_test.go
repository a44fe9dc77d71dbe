package apply

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestShortenCauseRemovesOnlyLongStructuredValues(t *testing.T) {
	padding := strings.Repeat("x", maxValueLength)
	for message, expected := range map[string]string{
		`Invalid value: {"a":"}: ` + padding + `","b":[{}]}: field is immutable`:                   "field is immutable",
		`Invalid value: core.PodTemplateSpec{Name:"` + padding + `", L:[]a{}}: field is immutable`: "field is immutable",
		`Invalid value: map[string]string{"a":"` + padding + `"}: one: two`:                        "one: two",
		`Invalid value: ["None"]: may not change once set`:                                         `Invalid value: ["None"]: may not change once set`,
		`Invalid value: "` + padding + `": too long`:                                               `Invalid value: "` + padding + `": too long`,
		"Forbidden: spec is immutable\n@@ -1 +1 @@\n-a\n+b":                                        "Forbidden: spec is immutable",
	} {
		NewWithT(t).Expect(shortenCause(message)).To(Equal(expected))
	}
}

func FuzzShortenCauseReturnsAPartOfTheMessage(f *testing.F) {
	f.Add(`Invalid value: {"a":"\"}"}: field is immutable`)
	f.Add(`Invalid value: [[": `)
	f.Fuzz(func(t *testing.T, message string) {
		NewWithT(t).Expect(message).To(ContainSubstring("%s", shortenCause(message)))
	})
}
