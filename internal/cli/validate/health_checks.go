package validate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// validateHealthChecks compiles spec.healthChecks if o is a set. The API server accepts any text as an expression.
func validateHealthChecks(o *manifest.Object, encode encoder) (findings []Finding) {
	if o.Key.Group != addonsv1.GroupVersion.Group || (o.Key.Kind != "ResourceSet" && o.Key.Kind != "GlobalResourceSet") {
		return nil
	}
	var set struct {
		Spec struct {
			HealthChecks []addonsv1.HealthCheck `json:"healthChecks"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(encode(o), &set); err != nil {
		return []Finding{newWrongTypeFinding(o, err)}
	}
	if slices.ContainsFunc(set.Spec.HealthChecks, hasPlaceholder) {
		return nil
	}
	_, err := render.CompileHealthChecks(set.Spec.HealthChecks)
	var errs manifest.Errors
	errors.As(err, &errs)
	for _, err := range errs {
		field, message, _ := strings.Cut(err.Error(), ": ")
		findings = append(findings, newFinding(InvalidSpec, o, "."+field, message))
	}
	return findings
}

func hasPlaceholder(check addonsv1.HealthCheck) bool {
	return slices.Contains([]string{check.APIVersion, check.Kind, check.Current, check.InProgress, check.Failed}, placeholderString)
}
