package rm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

const tryCandidate = "POST " + internalapi.PreviewRoute + "?file=new.xml"

// capacityText takes settings as capacitySite does, and puts each on a line of its own, from the second on.
func capacityText(settings ...string) string {
	text := "<configuration>\n"
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		text += fmt.Sprintf("<property><name>yarn.scheduler.capacity.%s</name><value>%s</value></property>\n", key, value)
	}
	return text + "</configuration>"
}

func withDefaultAndETL(more ...string) string {
	return capacityText(append([]string{"root.queues=default,etl", "root.default.capacity=25", "root.etl.capacity=75"}, more...)...)
}

func (r *rig) install(text string) {
	ok(r.t, os.WriteFile(filepath.Join(r.dir, CapacityFile), []byte(text), 0o600))
	ok(r.t, r.admin.RefreshQueues(as("ann")))
}

func (r *rig) wantMoves(candidate string, want ...string) {
	r.t.Helper()
	answer := r.ask(tryCandidate, candidate)
	r.want(answer, http.StatusOK)
	var preview internalapi.Preview
	ok(r.t, json.Unmarshal(answer.Body.Bytes(), &preview))
	var got []string
	for _, c := range preview.Placement {
		got = append(got, fmt.Sprintf("%s%s%s [%s] %s>%s %d", c.User, c.Group, c.AppName, c.Asked, c.From, c.To, len(c.Applications)))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got the moves %q, want %q", got, want)
	}
}

func TestADryRunSaysWhoseApplicationsWouldMove(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.install(withDefaultAndETL())
		r.submit("default")
		r.submit("root.default")
		r.wantMoves(withDefaultAndETL())
		r.wantMoves(withDefaultAndETL("queue-mappings=u:ann:etl,g:dev:etl"), "ann [] root.default>root.etl 1", "dev [] root.default>root.etl 0")
		r.wantMoves(withDefaultAndETL("queue-mappings=u:%user:etl"), "ann [] root.default>root.etl 1", " [] root.default>root.etl 0")
		overriding := "\uFEFF" + withDefaultAndETL("queue-mappings=u:ann:etl", "queue-mappings-override.enable=true")
		r.wantMoves(overriding, "ann [] root.default>root.etl 1", "ann [*] *>root.etl 0", "ann [root.default] root.default>root.etl 1")

		if got := r.report(r.submit("root.default").id).Queue; got != "root.default" {
			t.Errorf("after dry runs, an application went to %s", got)
		}
		r.install(overriding)
		if got := r.report(r.submit("root.default").id).Queue; got != "root.etl" {
			t.Errorf("after the refresh, an application went to %s", got)
		}
	})
}

func TestADryRunTakesAnAllocationFile(t *testing.T) {
	withRig(t, fairSite(t, `<queue name="etl"/>`), func(r *rig) {
		r.submit("default")
		r.wantMoves(`<allocations><queue name="etl"/><queuePlacementPolicy>
			<rule name="specified"/><rule name="default" queue="etl"/>
		</queuePlacementPolicy></allocations>`, "ann [] root.ann>root.etl 1", " [] root.USER>root.etl 0")
		r.want(r.ask(tryCandidate, withDefaultAndETL()), http.StatusBadRequest, "new.xml:1", "reads <allocations>")
	})
}

func TestACandidateIsCheckedAndReadsNothingOfTheDaemons(t *testing.T) {
	withRig(t, map[string]string{"some.password": "sesame"}, func(r *rig) {
		r.install(withDefaultAndETL())
		const include = `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="yarn-site.xml"/></configuration>`
		const entity = `<!DOCTYPE configuration [<!ENTITY site SYSTEM "yarn-site.xml">]><configuration>&site;</configuration>`
		for candidate, want := range map[string]string{
			withDefaultAndETL("root.etl.capacity=lots"):               "new.xml:5",
			withDefaultAndETL("root.etl.capacity=${some.password}"):   "cannot add a variable",
			withDefaultAndETL("mapping-rule-json-file=yarn-site.xml"): "cannot change this setting",
			include:          "cannot include another",
			entity:           "cannot include another",
			"<allocations/>": "reads <configuration>",
			"":               "no XML element",
		} {
			r.want(r.ask(tryCandidate, candidate), http.StatusBadRequest, want, "!sesame")
		}
		r.want(r.ask(tryCandidate, strings.Repeat(" ", internalapi.MaxCandidateBytes+1)), http.StatusRequestEntityTooLarge)
	})
}

func TestACandidateCannotSteerTheVariablesOfTheInstalledFile(t *testing.T) {
	withRig(t, map[string]string{"some.password": "sesame"}, func(r *rig) {
		const file = "mapping-rule-json-file=${yarn.scheduler.capacity.rules}"
		const limit = "root.etl.user-limit-factor=${yarn.scheduler.capacity.a}${yarn.scheduler.capacity.b}"
		text := func(variables ...string) string { return withDefaultAndETL(append(variables, file, limit)...) }
		r.install(text("rules=rules.json", "a=1", "b=0"))
		r.want(r.ask(tryCandidate, text("rules=rules.json", "a=2", "b=0")), http.StatusOK)
		r.want(r.ask(tryCandidate, text("rules=yarn-site.xml", "a=1", "b=0")), http.StatusBadRequest, "or a variable in it")
		r.want(r.ask(tryCandidate, text("rules=rules.json", "a=$", "b={some.password}")), http.StatusBadRequest, "!sesame")
	})
}

func TestARejectedApplicationReportsTheQueueThatItWasMappedTo(t *testing.T) {
	for want, site := range map[string]map[string]string{
		"root.etl": capacitySite(
			"root.queues=default,etl", "root.default.capacity=25", "root.etl.capacity=75",
			"root.etl.maximum-applications=0", "queue-mappings=u:ann:etl",
		),
		"root.ann": fairSite(t, `<queue name="ann" type="parent"/>`),
	} {
		withRig(t, site, func(r *rig) {
			s := r.submission("default")
			ok(r.t, r.clients.Submit(as("ann"), s))
			synctest.Wait()
			if got := r.report(s.ID); got.State != yarn.AppFailed || got.Queue != want {
				r.t.Errorf("it is %v in %q, want it failed in %q", got.State, got.Queue, want)
			}
		})
	}
}
