//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"heddle/e2e/harness"
)

const (
	rulesFile     = "../deploy/prometheus-rules.yml"
	rulesTestFile = "../deploy/prometheus-rules-test.yml"
	dashboardFile = "../deploy/grafana-dashboard.json"
)

var (
	selectorPattern = regexp.MustCompile(`\b((?:heddle|process|go)_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

func promtool(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	program, err := harness.Promtool()
	check(t, err)
	return exec.CommandContext(t.Context(), program, args...)
}

type alertRule struct{ Alert, Expr string }

func alertRules(t *testing.T) (rules []alertRule) {
	var file struct{ Groups []struct{ Rules []alertRule } }
	check(t, yaml.Unmarshal([]byte(textOf(t, rulesFile)), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries gives the queries of the panels, and the selectors of the variables.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Query string } }
	}
	check(t, json.Unmarshal([]byte(textOf(t, dashboardFile)), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	for _, variable := range dashboard.Templating.List {
		queries = append(queries, selectorPattern.FindAllString(variable.Query, -1)...)
	}
	return queries
}

func TestMonitoringRulesFireWhenTheyShould(t *testing.T) {
	run(t, promtool(t, "check", "rules", rulesFile), 0)
	run(t, promtool(t, "test", "rules", rulesTestFile), 0)
	tests := textOf(t, rulesTestFile)
	for _, rule := range alertRules(t) {
		if !strings.Contains(tests, "- name: "+rule.Alert+"\n") {
			t.Errorf("%s has no test in %s", rule.Alert, rulesTestFile)
		}
	}
}

func TestMonitoringDashboardIsValidPromQL(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	queries := dashboardQueries(t)
	for i, query := range queries {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	check(t, os.WriteFile(path, []byte(rules), 0o600))
	wantMatch(t, run(t, promtool(t, "check", "rules", path), 0), `SUCCESS: [1-9]\d+ rules`)
}

func TestMonitoringNamesOnlyWhatTheDaemonsExpose(t *testing.T) {
	c := startCluster(t, harness.Heddle, harness.Heddle)
	c.heddle(0, "run", "--", "true")
	c.startSleeper() // which waits, since its AM never registers
	nodes, err := c.client.Nodes(t.Context(), nil)
	check(t, err)
	scrape := func(site string) string {
		text, err := fetchPage(site + "/metrics")
		check(t, err)
		return text
	}
	rm := c.Settings[harness.WebAddress]
	await(t, "a wait to be counted", func() bool { return strings.Contains(scrape(rm), "heddle_queue_waited_seconds_total{") })

	var samples []string
	for _, site := range []string{rm, nodes[0].HTTPAddress} {
		text := scrape(site)
		lint := promtool(t, "check", "metrics")
		lint.Stdin = strings.NewReader(text)
		run(t, lint, 0)
		samples = slices.AppendSeq(samples, strings.Lines(text))
	}

	queries := dashboardQueries(t)
	for _, rule := range alertRules(t) {
		queries = append(queries, rule.Expr)
	}
	for _, query := range queries {
		wantExposed(t, query, samples)
	}

	manual := textOf(t, "../docs/monitoring.md")
	for _, line := range samples {
		if words := strings.Fields(line); strings.HasPrefix(line, "# TYPE heddle_") && !strings.Contains(manual, "`"+words[2]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", words[2])
		}
	}
}

// wantExposed checks that the samples have each metric that a query names, with the labels and values that it names.
func wantExposed(t *testing.T, query string, samples []string) {
	t.Helper()
	for _, selector := range selectorPattern.FindAllStringSubmatch(query, -1) {
		name := selector[1]
		series := strings.Join(slices.DeleteFunc(slices.Clone(samples), func(line string) bool {
			return !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ")
		}), "")
		if series == "" {
			t.Errorf("no daemon exposes %s, in %s", name, query)
			continue
		}
		for _, want := range labelsNamedBy(t, query, selector[2]) {
			if !strings.Contains(series, "{"+want) && !strings.Contains(series, ","+want) {
				t.Errorf("no series of %s has %s, in %s", name, want, query)
			}
		}
	}
}

// labelsNamedBy lists the labels that a query groups by, and those of one of its selectors, as they are written in a scrape.
func labelsNamedBy(t *testing.T, query, matchers string) (labels []string) {
	t.Helper()
	for _, grouping := range groupingPattern.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(grouping[1], ", ") {
			labels = append(labels, label+"=")
		}
	}
	for _, matcher := range matcherPattern.FindAllStringSubmatch(matchers, -1) {
		label := matcher[1]
		labels = append(labels, label+"=")
		for value := range strings.SplitSeq(matcher[3], "|") {
			switch {
			case strings.HasPrefix(value, "$"): // a variable of the dashboard
			case label == "reason": // which has a series only once something has waited for it
				if !strings.Contains(textOf(t, "../docs/scheduling.md"), "`"+value+"`") {
					t.Errorf("%s is no reason to wait, in %s", value, query)
				}
			default:
				labels = append(labels, fmt.Sprintf("%s=%q", label, value))
			}
		}
	}
	addedByPrometheus := func(label string) bool {
		return strings.HasPrefix(label, "job=") || strings.HasPrefix(label, "instance=")
	}
	return slices.DeleteFunc(labels, addedByPrometheus)
}
