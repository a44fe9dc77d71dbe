package apply

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// The strings and patterns in this file match the API server's own messages.
const (
	undeclaredFieldSuffix = ": field not declared in schema"
	conversionErrorText   = "unable to convert unstructured object"
)

var (
	// The server reports schema errors as HTTP 500, although they are permanent.
	schemaErrorPattern = regexp.MustCompile(`(?s)^failed to create typed patch object \(.*?\): (?:errors:\s+)?(.*)$`)
	strictErrorPattern = regexp.MustCompile(`strict decoding error: `)
	// listKeyErrorPattern matches a repeated or missing key, which only an apply rejects.
	listKeyErrorPattern = regexp.MustCompile(`duplicate entries for key|associative list with keys`)
	unknownFieldPattern = regexp.MustCompile(`unknown field ("(?:[^"\\]|\\.)*")`)
	// An apply converts the object to the API version of each managedFields entry.
	versionErrorPattern   = regexp.MustCompile(`failed to (?:convert|prune fields|update ManagedFields)|request to convert CR|no corresponding type for|is not suitable for converting`)
	immutableFieldPattern = regexp.MustCompile(`immutable|updates to .* forbidden|may not (be )?change|cannot (be )?change|self ?== ?oldSelf|oldSelf ?== ?self`)
	quotedValuePattern    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

func newApplyError(class changeset.ErrorClass, format string, args ...any) *changeset.ApplyError {
	return &changeset.ApplyError{Class: class, Message: fmt.Sprintf(format, args...)}
}

// classifyError converts err to an ApplyError. It passes the server's message through redact.
func classifyError(err error, redact func(string) string) *changeset.ApplyError {
	if applyErr := (&changeset.ApplyError{}); errors.As(err, &applyErr) {
		return applyErr
	}
	statusErr := &apierrors.StatusError{}
	if !errors.As(err, &statusErr) {
		return &changeset.ApplyError{Class: changeset.Transient, Message: err.Error()}
	}
	status := statusErr.ErrStatus
	applyErr := &changeset.ApplyError{Class: classifyStatus(status), Message: redact(formatStatusMessage(status))}
	applyErr.NotFound = applyErr.Class == changeset.Transient && status.Code == http.StatusNotFound
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		applyErr.RetryAfter = time.Duration(seconds) * time.Second
	}
	return applyErr
}

// classifyWriteError is classifyError for write. An invalid custom resource is a SchemaMismatch, because its
// validation rules are in its CRD, and a change of the CRD can make it valid.
func classifyWriteError(write changeset.Write, err error) *changeset.ApplyError {
	applyErr := classifyError(err, write.Object.Redact)
	if applyErr.Class == changeset.Invalid && !manifest.IsBuiltIn(write.Key.GroupKind()) {
		applyErr.Class = changeset.SchemaMismatch
	}
	return applyErr
}

func classifyStatus(status metav1.Status) changeset.ErrorClass {
	contains := func(text string) bool { return strings.Contains(status.Message, text) }
	switch {
	case contains("denied the request"), contains("denied request"):
		return changeset.Denied
	case contains("failed calling webhook"), contains("conversion webhook for"), contains("because it is being terminated"),
		contains("custom resource definition is terminating"):
		return changeset.Waiting
	case contains(undeclaredFieldSuffix), strictErrorPattern.MatchString(status.Message):
		return changeset.SchemaMismatch
	case schemaErrorPattern.MatchString(status.Message), contains(conversionErrorText),
		contains("request is too large"), contains("larger than max"):
		return changeset.Invalid
	case status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		return changeset.NamespaceMissing
	case status.Code == http.StatusForbidden:
		return changeset.Denied
	case status.Code == http.StatusConflict, status.Code == http.StatusTooManyRequests, status.Code >= http.StatusInternalServerError,
		status.Code == http.StatusNotFound: // The resource has just been removed, or is about to be served.
		return changeset.Transient
	}
	return changeset.Invalid
}

// formatStatusMessage returns the server's message without the object's name, and with its causes in a stable order.
func formatStatusMessage(status metav1.Status) string {
	causes := parseSchemaCauses(status.Message)
	if status.Reason == metav1.StatusReasonInvalid && status.Details != nil {
		for _, cause := range status.Details.Causes {
			causes = append(causes, strings.TrimPrefix(cause.Field+": "+shortenCause(cause.Message), ": "))
		}
	}
	if len(causes) == 0 {
		return strings.TrimPrefix(status.Message, "Internal error occurred: ")
	}
	return joinCauses(causes)
}

func joinCauses(causes []string) string {
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), "; ")
}

// parseSchemaCauses returns the schema violations that message lists, if it is a schema error.
func parseSchemaCauses(message string) (causes []string) {
	if match := schemaErrorPattern.FindStringSubmatch(message); match != nil {
		for line := range strings.Lines(match[1]) {
			causes = append(causes, strings.TrimSpace(line))
		}
	} else if strictErrorPattern.MatchString(message) {
		for _, match := range unknownFieldPattern.FindAllStringSubmatch(message, -1) {
			path, _ := strconv.Unquote(match[1])
			causes = append(causes, "."+path+undeclaredFieldSuffix)
		}
	}
	return causes
}

// parseUnknownFields returns the field paths that err reports as not declared in the schema.
func parseUnknownFields(err error) []string {
	var paths []string
	for _, cause := range parseSchemaCauses(err.Error()) {
		if path, ok := strings.CutSuffix(cause, undeclaredFieldSuffix); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// isImmutableError reports whether err rejects a change of an immutable field. It ignores the object's name and all
// quoted values, so that user-supplied text cannot cause an object to be deleted.
func isImmutableError(err error) bool {
	return slices.ContainsFunc(listCauses(err), func(cause metav1.StatusCause) bool {
		return immutableFieldPattern.MatchString(quotedValuePattern.ReplaceAllString(cause.Message, ""))
	})
}

// listCauses returns the causes of a validation error, and nil for any other error. They are not copied.
func listCauses(err error) []metav1.StatusCause {
	statusErr := &apierrors.StatusError{}
	if !apierrors.IsInvalid(err) || !errors.As(err, &statusErr) || statusErr.ErrStatus.Details == nil {
		return nil
	}
	return statusErr.ErrStatus.Details.Causes
}

// isRejection reports whether the server has judged a request's content, so that repeating it would not help.
func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

// isVersionError reports whether an apply failed because of an API version in the object's managedFields. That is so if
// the version no longer exists, or lacks a field of the manifest.
func isVersionError(err error) bool {
	statusErr := &apierrors.StatusError{}
	if !errors.As(err, &statusErr) || statusErr.ErrStatus.Code != http.StatusInternalServerError {
		return false
	}
	status := statusErr.ErrStatus
	return classifyStatus(status) != changeset.Waiting && !schemaErrorPattern.MatchString(status.Message) &&
		(versionErrorPattern.MatchString(status.Message) || strings.Contains(status.Message, undeclaredFieldSuffix))
}

// selectRedactor returns the function that redacts the server's messages about an object whose manifest is
// not available.
func selectRedactor(sensitive bool) func(string) string {
	if sensitive {
		return redactDetails
	}
	return redactNothing
}

func redactNothing(message string) string { return message }

// redactDetails keeps only the text before the first colon, which names the webhook or the verb and has no value.
func redactDetails(message string) string {
	prefix, _, _ := strings.Cut(message, ":")
	return prefix + " (the rest is redacted, because the object is sensitive)"
}
