// Command evaluate-alerts runs Prometheus' rule engine over recorded scrapes, on a simulated clock. It builds much faster
// than promtool, which links every service discovery client.
//
//	evaluate-alerts RULE_FILE < scrapes.json
//
// The input is a JSON list of scrapes. The output is a JSON list of the alerts that fire at any time.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"net/url"
	"os"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
)

// scrape is a response of /metrics that is repeated once a minute.
type scrape struct {
	Metrics string
	Minutes int
}

// firingAlert is an alert that fired from FirstMinute to LastMinute. The first scrape is at minute 0.
type firingAlert struct {
	Labels, Annotations     labels.Labels
	FirstMinute, LastMinute int
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: evaluate-alerts RULE_FILE < scrapes.json")
	}
	var scrapes []scrape
	if err := json.NewDecoder(os.Stdin).Decode(&scrapes); err != nil {
		log.Fatalf("failed to decode the scrapes: %v", err)
	}
	alerts, err := evaluateRules(context.Background(), os.Args[1], scrapes)
	if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(alerts); err != nil {
		log.Fatal(err)
	}
}

func evaluateRules(ctx context.Context, ruleFile string, scrapes []scrape) (alerts []*firingAlert, err error) {
	alertingRules, err := loadAlertingRules(ruleFile)
	if err != nil {
		return nil, err
	}
	store, minuteCount, err := loadScrapes(scrapes)
	if err != nil {
		return nil, err
	}
	query := rules.EngineQueryFunc(promql.NewEngine(promql.EngineOpts{MaxSamples: math.MaxInt32, Timeout: time.Minute}), store.newQueryable())
	alertsByLabels := map[string]*firingAlert{}
	for minute := range minuteCount {
		for _, rule := range alertingRules {
			if _, err := rule.Eval(ctx, 0, convertMinuteToTime(minute), query, &url.URL{}, 0); err != nil {
				return nil, fmt.Errorf("failed to evaluate %s: %w", rule.Name(), err)
			}
			for _, alert := range rule.ActiveAlerts() {
				if alert.State != rules.StateFiring {
					continue
				}
				key := alert.Labels.String()
				if alertsByLabels[key] == nil {
					alertsByLabels[key] = &firingAlert{Labels: alert.Labels, Annotations: alert.Annotations, FirstMinute: minute}
					alerts = append(alerts, alertsByLabels[key])
				}
				alertsByLabels[key].LastMinute = minute
			}
		}
	}
	return alerts, nil
}

func loadAlertingRules(ruleFile string) (alertingRules []*rules.AlertingRule, err error) {
	manager := rules.NewManager(&rules.ManagerOptions{Parser: parser.NewParser(parser.Options{})})
	groups, errs := manager.LoadGroups(time.Minute, labels.EmptyLabels(), "", nil, false, ruleFile)
	for _, group := range groups {
		alertingRules = append(alertingRules, group.AlertingRules()...)
	}
	return alertingRules, errors.Join(errs...)
}

func convertMinuteToTime(minute int) time.Time { return time.Unix(int64(minute)*60, 0) }
