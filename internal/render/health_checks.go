package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// HealthChecks is a compiled spec.healthChecks.
type HealthChecks map[schema.GroupKind]*live.HealthCheck

// CompileHealthChecks validates specs. The error lists every validation failure.
func CompileHealthChecks(specs []addonsv1.HealthCheck) (HealthChecks, error) {
	if len(specs) == 0 {
		return nil, nil // The field is optional.
	}
	checks, paths := HealthChecks{}, map[schema.GroupKind]string{}
	var errs manifest.Errors
	for i, spec := range specs {
		path := fmt.Sprintf("spec.healthChecks[%d]", i)
		kind, err := parseHealthCheckKind(path, spec)
		switch {
		case err != nil:
			errs = append(errs, err)
		case paths[kind] != "":
			errs = append(errs, errors.Errorf("%s: duplicate check for %s, which %s covers at every version", path, kind, paths[kind]))
		default:
			paths[kind] = path
		}
		check, compileErrs := compileHealthCheck(path, kind, spec)
		checks[kind], errs = &live.HealthCheck{Evaluate: check.evaluateHealth}, append(errs, compileErrs...)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return checks, nil
}

func parseHealthCheckKind(path string, spec addonsv1.HealthCheck) (schema.GroupKind, error) {
	// A group without a version would parse as a version of the core group, and match nothing.
	parsed, err := schema.ParseGroupVersion(spec.APIVersion)
	if err != nil || len(validation.IsDNS1035Label(parsed.Version)) > 0 || (parsed.Group == "" && parsed.Version != "v1") {
		return schema.GroupKind{}, errors.Errorf("%s.apiVersion: %q is neither v1 nor GROUP/VERSION", path, spec.APIVersion)
	}
	if spec.Kind == "" {
		return schema.GroupKind{}, errors.Errorf("%s.kind: the field is required", path)
	}
	return schema.GroupKind{Group: parsed.Group, Kind: spec.Kind}, nil
}

// healthCheck is one entry of spec.healthChecks. Its rules are in the order of evaluation, so current is the last.
type healthCheck struct {
	rules    []healthRule
	isSecret bool
}

// healthRule gives an object the health status if condition, which is compiled from text, is true.
type healthRule struct {
	condition *expression
	text      string
	status    live.HealthStatus
}

func compileHealthCheck(path string, kind schema.GroupKind, spec addonsv1.HealthCheck) (check healthCheck, errs []error) {
	check.isSecret = manifest.Key{Group: kind.Group, Kind: kind.Kind}.IsSecret()
	addRule := func(field, text string, status live.HealthStatus) {
		if text == "" {
			return
		}
		condition, err := compileHealthExpression(path+"."+field, text)
		if err != nil {
			errs = append(errs, err)
		}
		check.rules = append(check.rules, healthRule{condition: condition, text: text, status: status})
	}
	addRule("inProgress", spec.InProgress, live.Progressing)
	addRule("failed", spec.Failed, live.Failed)
	addRule("current", spec.Current, live.Healthy)
	if spec.Current == "" {
		errs = append(errs, errors.Errorf("%s.current: the field is required", path))
	}
	return check, errs
}

func (c healthCheck) evaluateHealth(object manifest.Tree) live.Health {
	bindings := bindObject(object)
	for _, rule := range c.rules {
		switch isTrue, err := rule.condition.evaluateCondition(bindings); {
		case err != nil:
			return live.Health{Status: live.Progressing, Message: c.describeError(rule, err)}
		case isTrue && rule.status == live.Healthy:
			return live.Health{}
		case isTrue:
			return live.Health{Status: rule.status, Message: rule.condition.path + " is true"}
		}
	}
	return live.Health{Status: live.Progressing, Message: c.rules[len(c.rules)-1].condition.path + " is false"}
}

// describeError omits a cause that could quote a Secret. Redaction is not enough, because an expression can transform
// a value, and a controller can add one that no manifest has.
func (c healthCheck) describeError(rule healthRule, err error) string {
	cause := strings.TrimPrefix(err.Error(), rule.condition.path+": ")
	if c.isSecret && !isValueFree(cause, rule.text) {
		cause = "the cause is hidden, because it may contain a value of the Secret"
	}
	return rule.condition.path + " cannot be evaluated: " + cause
}

// isValueFree reports whether cause, an evaluation error, is known to quote nothing but the expression's own text.
func isValueFree(cause, text string) bool {
	if key, isMissingKey := strings.CutPrefix(cause, "no such key: "); isMissingKey {
		return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`'"`, r) }), key) ||
			slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n.?!()[]=<>&|,", r) }), key)
	}
	return slices.ContainsFunc([]string{"no such attribute", "no such overload", "cost limit", "the expression must be"},
		func(prefix string) bool { return strings.HasPrefix(cause, prefix) })
}
