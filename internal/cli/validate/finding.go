package validate

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Rule identifies the check that produced a Finding.
type Rule string

// The values of Rule. They appear in the CLI's output.
const (
	Unreadable   Rule = "Unreadable"
	Duplicate    Rule = "Duplicate"
	NotServed    Rule = "NotServed"
	UnknownField Rule = "UnknownField"
	WrongType    Rule = "WrongType"
	SkippedHook  Rule = "SkippedHook"
	InvalidSpec  Rule = "InvalidSpec"
)

// Finding is one validation error or warning.
type Finding struct {
	Rule   Rule
	Origin manifest.Origin
	// Object is nil if the finding is not about a single parsed object.
	Object *manifest.Object
	// Field is the path of the invalid field, if there is one.
	Field   string
	Message string
	// IsWarning is true if the finding does not make a set fail.
	IsWarning bool
}

// FormatMessage returns the object, field and message of the finding, without its origin. Sensitive values are redacted.
func (f Finding) FormatMessage() string {
	switch {
	case f.Object == nil:
		return f.Message
	case f.Rule == SkippedHook:
		return fmt.Sprintf("%s: %s: %s", f.Object.Key, f.Field, f.Message)
	case f.Field == "":
		return fmt.Sprintf("%s: %s", f.Object.Key, f.Object.Redact(f.Message))
	default:
		return fmt.Sprintf("%s: %s", f.Object.Key, f.Object.Redact(f.Field+": "+f.Message))
	}
}

func newFinding(rule Rule, o *manifest.Object, field, message string) Finding {
	return Finding{Rule: rule, Origin: o.Origin, Object: o, Field: field, Message: message}
}

func listWarnings(o *manifest.Object) (findings []Finding) {
	for _, warning := range o.ListWarnings() {
		finding := newFinding(Duplicate, o, warning.Field, warning.Message)
		finding.IsWarning = true
		if warning.IsSkipped {
			finding.Rule = SkippedHook
		}
		findings = append(findings, finding)
	}
	return findings
}

// FindingsFromErrors converts the load or render errors in err to findings. err may be nil.
func FindingsFromErrors(err error) (findings []Finding) {
	errs := manifest.Errors{err}
	if errors.As(err, &errs) || err != nil {
		for _, err := range errs {
			findings = append(findings, findingFromError(err))
		}
	}
	return findings
}

func findingFromError(err error) Finding {
	var duplicate manifest.DuplicateError
	var manifestErr *manifest.Error
	switch {
	case errors.As(err, &duplicate):
		return Finding{Rule: Duplicate, Origin: duplicate.Second.Origin, Message: fmt.Sprintf("%s: the object differs from its copy in %s", duplicate.Key, duplicate.First.Origin)}
	case errors.As(err, &manifestErr):
		return Finding{Rule: Unreadable, Origin: manifestErr.Origin, Message: manifestErr.Err.Error()}
	default:
		return Finding{Rule: Unreadable, Message: err.Error()}
	}
}
