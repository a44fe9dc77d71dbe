package apply

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const schemaErrorPrefix = "failed to create typed patch object (ns/a; /v1, Kind=ConfigMap): "

func newStatusError(code int32, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message}}
}

// newInvalidError returns the error for an invalid object whose name is "immutable".
func newInvalidError(causes ...*field.Error) *apierrors.StatusError {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "immutable", causes)
}

// newWrite returns a write of an object with key, whose data has the value "hunter2".
func newWrite(t *testing.T, key manifest.Key) changeset.Write {
	target := newTarget(key)
	object, err := manifest.NewObject(manifest.Tree{
		"apiVersion": target.Resource.APIVersion(), "kind": key.Kind,
		"metadata": manifest.Tree{"name": key.Name}, "data": manifest.Tree{"password": "hunter2"},
	}, manifest.Origin{}, true)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return changeset.Write{Target: target, Object: object}
}

func TestClassifyErrorSelectsTheClass(t *testing.T) {
	for _, tc := range []struct {
		code     int32
		message  string
		expected changeset.ErrorClass
	}{
		{409, "the object has been modified", changeset.Transient},
		{429, "too many requests", changeset.Transient},
		{500, "etcdserver: leader changed", changeset.Transient},
		{504, "request did not complete", changeset.Transient},
		{500, `failed calling webhook "a": connection refused`, changeset.Waiting},
		{500, "conversion webhook for example.com/v1, Kind=Widget failed", changeset.Waiting},
		{403, "unable to create new content in namespace ns because it is being terminated", changeset.Waiting},
		{405, "create not allowed while custom resource definition is terminating", changeset.Waiting},
		{400, `admission webhook "a" denied the request: failed calling webhook`, changeset.Denied},
		{404, `admission webhook "a" denied the request: no issuer`, changeset.Denied},
		{422, "ValidatingAdmissionPolicy 'a' with binding 'a' denied request: no", changeset.Denied},
		{403, "exceeded quota", changeset.Denied},
		{500, schemaErrorPrefix + ".a: field not declared in schema", changeset.SchemaMismatch},
		{500, schemaErrorPrefix + ".data.a: expected string, got 1", changeset.Invalid},
		{500, "unable to convert unstructured object to apps/v1, Kind=Deployment", changeset.Invalid},
		{500, "etcdserver: request is too large", changeset.Invalid},
		{500, "trying to send message larger than max (3 vs. 2)", changeset.Invalid},
		{400, "bad request", changeset.Invalid},
	} {
		NewWithT(t).Expect(classifyError(newStatusError(tc.code, tc.message), redactNothing)).
			To(And(HaveField("Class", tc.expected), HaveField("NotFound", false)), tc.message)
	}
}

func TestClassifyErrorSetsTheMessageAndDetails(t *testing.T) {
	required := field.Required(field.NewPath("b"), "")
	for _, tc := range []struct {
		name     string
		err      error
		expected changeset.ApplyError
	}{
		{"transport error", io.EOF, changeset.ApplyError{Class: changeset.Transient, Message: "EOF"}},
		{"already classified", errors.WithStack(newApplyError(changeset.Blocked, "blocked")), changeset.ApplyError{Class: changeset.Blocked, Message: "blocked"}},
		{"Retry-After", apierrors.NewTooManyRequests("overloaded", 7), changeset.ApplyError{Class: changeset.Transient, Message: "overloaded", RetryAfter: 7 * time.Second}},
		{"resource not served", newStatusError(404, "not found"), changeset.ApplyError{Class: changeset.Transient, Message: "not found", NotFound: true}},
		{"missing Namespace", apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "ns"),
			changeset.ApplyError{Class: changeset.NamespaceMissing, Message: `namespaces "ns" not found`}},
		{"internal error", apierrors.NewInternalError(io.EOF), changeset.ApplyError{Class: changeset.Transient, Message: "EOF"}},
		{"validation causes", newInvalidError(required, field.Required(field.NewPath("a"), ""), required),
			changeset.ApplyError{Class: changeset.Invalid, Message: "a: Required value; b: Required value"}},
		{"schema causes", newStatusError(500, schemaErrorPrefix+"errors:\n  .b: field not declared in schema\n  .a: expected string"),
			changeset.ApplyError{Class: changeset.SchemaMismatch, Message: ".a: expected string; .b: field not declared in schema"}},
	} {
		NewWithT(t).Expect(*classifyError(tc.err, redactNothing)).To(Equal(tc.expected), tc.name)
	}
}

func TestClassifyWriteErrorReportsAnInvalidCustomResourceAsSchemaMismatch(t *testing.T) {
	g := NewWithT(t)
	g.Expect(classifyWriteError(newWrite(t, configMapKey), newInvalidError()).Class).To(Equal(changeset.Invalid))
	g.Expect(classifyWriteError(newWrite(t, widgetKey), newInvalidError()).Class).To(Equal(changeset.SchemaMismatch))
	g.Expect(classifyWriteError(newWrite(t, widgetKey), newStatusError(403, "no")).Class).To(Equal(changeset.Denied))
}

func TestParseUnknownFields(t *testing.T) {
	for message, expected := range map[string][]string{
		schemaErrorPrefix + ".a.b: field not declared in schema":                                                                     {".a.b"},
		schemaErrorPrefix + "errors:\n  .a: field not declared in schema\n  .b: expected string\n  .c: field not declared in schema": {".a", ".c"},
		"a webhook reports .a: field not declared in schema":                                                                         nil,
	} {
		NewWithT(t).Expect(parseUnknownFields(newStatusError(500, message))).To(Equal(expected), message)
	}
}

func TestIsImmutableError(t *testing.T) {
	path := field.NewPath("spec")
	forbidden := newInvalidError(field.Invalid(path, "a", "field is immutable"))
	forbidden.ErrStatus.Code, forbidden.ErrStatus.Reason = 403, metav1.StatusReasonForbidden
	for _, tc := range []struct {
		name     string
		err      error
		expected bool
	}{
		{"immutable field", newInvalidError(field.Invalid(path, "a", "field is immutable")), true},
		{"second cause", newInvalidError(field.Required(path, ""), field.Invalid(path, "a", "field is immutable")), true},
		{"StatefulSet", newInvalidError(field.Forbidden(path, "updates to statefulset spec for fields other than 'replicas' are forbidden")), true},
		{"Service", newInvalidError(field.Invalid(path, "a", "may not change once set")), true},
		{"RoleBinding", newInvalidError(field.Invalid(path, "a", "cannot change roleRef")), true},
		{"CEL rule", newInvalidError(field.Invalid(path, "a", "failed rule: self == oldSelf")), true},
		{"reversed CEL rule", newInvalidError(field.Invalid(path, "a", "failed rule: oldSelf==self")), true},
		{"word in the object's name", newInvalidError(field.Required(path, "")), false},
		{"word in the field path", newInvalidError(field.Required(field.NewPath("immutable"), "")), false},
		{"word in a quoted value", newInvalidError(field.Invalid(path, "field is immutable", "must be a number")), false},
		{"word after an escaped quote", newInvalidError(field.Invalid(path, `a" immutable "b`, "must be a number")), false},
		{"word in a list of values", newInvalidError(field.NotSupported(path, "a", []string{"mutable", "immutable"})), false},
		{"no causes", newStatusError(422, "field is immutable"), false},
		{"not Invalid", forbidden, false},
		{"not a status", errors.New("field is immutable"), false},
	} {
		NewWithT(t).Expect(isImmutableError(tc.err)).To(Equal(tc.expected), tc.name)
	}
}

func TestErrorsOfSensitiveObjectsAreRedacted(t *testing.T) {
	g, err := NewWithT(t), newStatusError(400, `admission webhook "a" denied the request: password: hunter2 is weak`)
	g.Expect(classifyError(err, selectRedactor(false)).Message).To(Equal(err.Error()))
	g.Expect(*classifyError(err, selectRedactor(true))).To(Equal(changeset.ApplyError{
		Class: changeset.Denied, Message: `admission webhook "a" denied the request (the rest is redacted, because the object is sensitive)`,
	}))
	g.Expect(classifyWriteError(newWrite(t, configMapKey), err).Message).To(And(ContainSubstring("denied"), Not(ContainSubstring("hunter2"))))
}
