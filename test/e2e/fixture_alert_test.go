package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// metricsScrape is a response of the manager's /metrics that Prometheus receives once a minute, for Minutes.
type metricsScrape struct {
	Metrics string
	Minutes int
}

// firingAlert is an alert that fired from FirstMinute to LastMinute. The first scrape is at minute 0.
type firingAlert struct {
	Labels, Annotations     map[string]string
	FirstMinute, LastMinute int
}

func scrapeManager(minutes int) metricsScrape {
	GinkgoHelper()
	return metricsScrape{Metrics: must(manager.ScrapeMetrics(ctx)), Minutes: minutes}
}

// evaluateAlerts runs the shipped rules over scrapes in Prometheus' rule engine. It omits the alerts about the sets of
// other specs.
func (f *fixture) evaluateAlerts(scrapes ...metricsScrape) (alerts []firingAlert) {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, must(tools.AlertEvaluator.Path(ctx)), must(tools.CheckoutPath("config", "prometheus", "alerts.yaml")))
	cmd.Stdin = bytes.NewReader(must(json.Marshal(scrapes)))
	var allAlerts []firingAlert
	Expect(json.Unmarshal([]byte(must(tools.RunCommand(cmd))), &allAlerts)).To(Succeed())
	for _, alert := range allAlerts {
		if name := alert.Labels["set_name"]; name == "" || strings.HasSuffix(name, f.namespace) {
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// matchAlert matches the alert called name if it first fires at firstMinute, and its labels and summary name the set.
func (s *testSet) matchAlert(name string, firstMinute int) OmegaMatcher {
	return And(
		HaveField("Labels", And(HaveKeyWithValue("alertname", name), HaveKeyWithValue("set_kind", "ResourceSet"),
			HaveKeyWithValue("set_namespace", s.object.Namespace), HaveKeyWithValue("set_name", s.object.Name))),
		HaveField("Annotations", HaveKeyWithValue("summary", HavePrefix("ResourceSet %s/%s ", s.object.Namespace, s.object.Name))),
		HaveField("FirstMinute", firstMinute))
}

// listSeries returns the lines of /metrics about the set, without the labels that identify it.
func (s *testSet) listSeries() (series []string) {
	GinkgoHelper()
	setLabels := fmt.Sprintf(`set_kind="ResourceSet",set_name=%q,set_namespace=%q`, s.object.Name, s.object.Namespace)
	removeSetLabels := strings.NewReplacer(setLabels+",", "", ","+setLabels, "", setLabels, "", "\n", "")
	for line := range strings.Lines(must(manager.ScrapeMetrics(ctx))) {
		if strings.Contains(line, s.object.Name) {
			series = append(series, removeSetLabels.Replace(line))
		}
	}
	return series
}
