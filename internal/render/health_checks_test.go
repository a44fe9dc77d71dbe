package render_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/render"
)

func newGatewayCheck(current string) addonsv1.HealthCheck {
	return addonsv1.HealthCheck{APIVersion: "example.com/v1", Kind: "Gateway", Current: current}
}

// evaluateHealthCheck returns the health of an object with fields, a YAML flow mapping without the braces.
func evaluateHealthCheck(t *testing.T, spec addonsv1.HealthCheck, fields string) (health live.Health) {
	g := NewWithT(t)
	checks, err := render.CompileHealthChecks([]addonsv1.HealthCheck{spec})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(checks).To(HaveLen(1))
	object, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	g.Expect(err).NotTo(HaveOccurred())
	for kind, check := range checks {
		state, err := live.DecodeState(live.Resource{Group: kind.Group, Version: "v1", Kind: kind.Kind, HealthCheck: check}, object)
		g.Expect(err).NotTo(HaveOccurred())
		health = state.Health
	}
	return health
}

func TestHealthCheckOrder(t *testing.T) {
	spec := newGatewayCheck("status.up")
	spec.InProgress, spec.Failed = "status.busy", "status.broken"
	for status, expected := range map[string]live.Health{
		"busy: true, broken: true, up: true":    {Status: live.Progressing, Message: "spec.healthChecks[0].inProgress is true"},
		"busy: false, broken: true, up: true":   {Status: live.Failed, Message: "spec.healthChecks[0].failed is true"},
		"busy: false, broken: false, up: true":  {},
		"busy: false, broken: false, up: false": {Status: live.Progressing, Message: "spec.healthChecks[0].current is false"},
		"busy: false, up: true":                 {Status: live.Progressing, Message: "spec.healthChecks[0].failed cannot be evaluated: no such key: broken"},
	} {
		NewWithT(t).Expect(evaluateHealthCheck(t, spec, "status: {"+status+"}")).To(Equal(expected), status)
	}
}

func TestHealthCheckEvaluation(t *testing.T) {
	longList := "spec: [" + strings.Repeat("1, ", 400) + "]"
	for _, tc := range []struct{ current, fields, message string }{
		{"apiVersion == 'example.com/v1' && kind == 'Gateway' && metadata.name == 'a'", "metadata: {name: a}", ""},
		{"spec.size + 1 == self.report.size && data.?a.orValue('b').upperAscii() == 'B'", "spec: {size: 1}, report: {size: 2}, data: {}", ""},
		{"status.conditions.filter(c, c.type == 'Up').all(c, c.status == 'True')", "status: {conditions: [{type: Up, status: 'True'}]}", ""},
		{"!has(status.error)", "", "no such attribute(s): status"},
		{"status.up", "status: {up: text}", "must be true or false"},
		{"spec.all(a, spec.all(b, a == b))", longList, "cost limit exceeded"},
	} {
		g, health := NewWithT(t), evaluateHealthCheck(t, newGatewayCheck(tc.current), tc.fields)
		if tc.message == "" {
			g.Expect(health).To(BeZero(), tc.current)
			continue
		}
		g.Expect(health.Status).To(Equal(live.Progressing), tc.current)
		g.Expect(health.Message).To(ContainSubstring(tc.message))
	}
}

func TestHealthCheckErrorHidesSecretValues(t *testing.T) {
	for current, expected := range map[string]string{
		"data[data.token] == ''":                        "the cause is hidden",
		"data[string(base64.decode(data.token))] == ''": "the cause is hidden",
		"timestamp(data.token) > timestamp(0)":          "the cause is hidden",
		"'a'.matches('(' + data.token)":                 "the cause is hidden",
		"data.missing == ''":                            "no such key: missing",
		"data['tls.crt'] == ''":                         "no such key: tls.crt",
		"status.up":                                     "no such attribute",
	} {
		g := NewWithT(t)
		health := evaluateHealthCheck(t, addonsv1.HealthCheck{APIVersion: "v1", Kind: "Secret", Current: current}, "data: {token: TUFSS0VS}")
		g.Expect(health.Message).To(ContainSubstring(expected), current)
		g.Expect(health.Message).NotTo(MatchRegexp("TUFSS0VS|MARKER"))
	}
}

func TestCompileHealthChecksListsErrors(t *testing.T) {
	for expected, spec := range map[string]addonsv1.HealthCheck{
		"[1].current: line 2, column 3: undeclared reference to 'cluster'": {APIVersion: "v1", Kind: "Pod", Current: "true &&\n  cluster.up"},
		"[1].failed: line 1, column 2: Syntax error":                       {APIVersion: "v1", Kind: "Pod", Current: "true", Failed: "1)"},
		"[1].inProgress: the expression must be true or false":             {APIVersion: "v1", Kind: "Pod", Current: "true", InProgress: "1"},
		"[1].current: the field is required":                               {APIVersion: "v1", Kind: "Pod"},
		"[1].kind: the field is required":                                  {APIVersion: "v1", Current: "true"},
		`[1].apiVersion: "apps" is neither`:                                {APIVersion: "apps", Kind: "Deployment", Current: "true"},
		"[1]: duplicate check for Gateway.example.com":                     {APIVersion: "example.com/v2", Kind: "Gateway", Current: "true"},
	} {
		_, err := render.CompileHealthChecks([]addonsv1.HealthCheck{newGatewayCheck("true"), spec})
		NewWithT(t).Expect(err).To(MatchError(HavePrefix("spec.healthChecks" + expected)))
	}
}
