package manifest

import (
	"slices"
	"strings"
	"unicode"
)

const helmHookAnnotation = "helm.sh/hook"

// skippedHookEvents are the events of Helm that neither an install nor an upgrade causes.
var skippedHookEvents = []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"}

// IsSkippedHook reports whether annotations mark a Helm hook that runs only on delete, rollback or test. Applying one
// as an ordinary object would, for example, run the add-on's uninstaller.
func IsSkippedHook(annotations map[string]string) bool {
	events := strings.FieldsFunc(strings.ToLower(annotations[helmHookAnnotation]), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return len(events) > 0 && !slices.ContainsFunc(events, func(event string) bool { return !slices.Contains(skippedHookEvents, event) })
}

// Warning is a property of a valid manifest that its author may not expect.
type Warning struct {
	// Field is the path of the field that the warning is about.
	Field string
	// Message is not redacted.
	Message string
	// IsSkipped is true if the object is not applied.
	IsSkipped bool
}

// Format returns the field and the message of w, which is a warning about o, without sensitive values.
func (w Warning) Format(o *Object) string {
	if w.IsSkipped {
		// It has only constant text, which redaction could make unreadable.
		return w.Field + ": " + w.Message
	}
	return o.Redact(w.Field + ": " + w.Message)
}

// ListWarnings returns the warnings about o.
func (o *Object) ListWarnings() (warnings []Warning) {
	if IsSkippedHook(o.Annotations) {
		return []Warning{{
			Field: ".metadata.annotations." + helmHookAnnotation, IsSkipped: true,
			Message: "the object is not applied, because it is a Helm hook only for delete, rollback or test events",
		}}
	}
	for _, duplicate := range o.DuplicateItems {
		warnings = append(warnings, Warning{Field: duplicate.Path, Message: "duplicate entries for key " + duplicate.Key + "; all are applied, as by kubectl"})
	}
	return warnings
}
