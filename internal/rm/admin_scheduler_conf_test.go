package rm

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/schedconf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const changeConf = "PUT scheduler-conf"

// withMutableRig starts from a queue file. restart gives the daemon after a restart, with the same settings.
func withMutableRig(t *testing.T, site map[string]string, file string, test func(r *rig, restart func() *rig)) {
	synctest.Test(t, func(t *testing.T) {
		values := map[string]string{schedconf.StoreKey: "leveldb"}
		maps.Copy(values, site)
		dir := t.TempDir()
		ok(t, os.WriteFile(filepath.Join(dir, CapacityFile), []byte(file), 0o600))
		r := startRig(t, dir, values)
		synctest.Wait()
		test(r, func() *rig {
			r.stop()
			r = startRig(t, dir, values)
			return r
		})
	})
}

// confBody takes parts such as "add root.a capacity=5", "update root.a state=STOPPED", "remove root.a" and "global KEY=VALUE".
func confBody(parts ...string) string {
	var fields []string
	lists := map[string][]string{}
	for _, part := range parts {
		words := strings.Fields(part)
		var params []string
		for _, word := range words {
			if key, value, isPair := strings.Cut(word, "="); isPair {
				params = append(params, fmt.Sprintf("%q:%q", key, value))
			}
		}
		object := "{" + strings.Join(params, ",") + "}"
		switch words[0] {
		case "global":
			lists["global-updates"] = append(lists["global-updates"], object)
		case "remove":
			lists["remove-queue"] = append(lists["remove-queue"], fmt.Sprintf("%q", words[1]))
		default:
			lists[words[0]+"-queue"] = append(lists[words[0]+"-queue"], fmt.Sprintf(`{"queue-name":%q,"params":%s}`, words[1], object))
		}
	}
	for name, items := range lists {
		fields = append(fields, fmt.Sprintf("%q:[%s]", name, strings.Join(items, ",")))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (r *rig) changeQueues(parts ...string) {
	r.t.Helper()
	r.want(r.ask(changeConf+"?user.name=ann", confBody(parts...)), http.StatusOK, `"Configuration change successfully applied."`)
}

func (r *rig) wantVersion(version int) {
	r.t.Helper()
	r.want(r.ask("GET scheduler-conf/version?user.name=ann", ""), http.StatusOK, fmt.Sprintf(`{"configversion":{"versionID":%d}}`, version))
}

func (r *rig) wantETLAdmits(admits bool) {
	r.t.Helper()
	const queue = "etl"
	submission := r.submission(queue)
	err := r.clients.Submit(as("ann"), submission)
	synctest.Wait()
	if got := err == nil && r.report(submission.ID).State != yarn.AppFailed; got != admits {
		r.t.Errorf("%s admits an application: %v, want %v", queue, got, admits)
	}
	if err == nil {
		_, _ = r.clients.Kill(as("ann"), submission.ID, "") // it may have failed already
		synctest.Wait()
	}
}

func TestAQueueIsAddedStoppedAndRemovedAcrossRestarts(t *testing.T) {
	for _, recovery := range []string{"true", "false"} {
		withMutableRig(t, map[string]string{prefix + "recovery.enabled": recovery}, capacityText(), func(r *rig, restart func() *rig) {
			r.changeQueues("add root.etl capacity=30", "update root.default capacity=70")
			line := r.logged.line("updateSchedulerConfiguration")
			if !strings.Contains(line, "user=ann") || !strings.Contains(line, "etl.capacity=30") {
				t.Errorf("the audit log has %q", line)
			}
			app := r.submit("etl")
			ok(t, os.WriteFile(filepath.Join(r.dir, CapacityFile), []byte("<garbled"), 0o600))
			r = restart()
			r.wantVersion(2)
			r.wantETLAdmits(true)

			removal := confBody("remove root.etl", "update root.default capacity=100")
			r.want(r.ask(changeConf, removal), http.StatusBadRequest, "while it is RUNNING")
			r.changeQueues("update root.etl state=STOPPED")
			r.wantETLAdmits(false)
			if recovery == "true" {
				r.want(r.ask(changeConf, removal), http.StatusBadRequest, "while it has applications (1)")
				_, err := r.clients.Kill(as("ann"), app.id, "")
				ok(t, err)
				synctest.Wait()
			}
			r.want(r.ask(changeConf, removal), http.StatusOK)
			r = restart()
			r.wantVersion(4)
			r.want(r.ask("GET scheduler-conf", ""), http.StatusOK, `root.queues","value":"default"`, "!etl")
			r.want(r.ask("GET scheduler-conf/history", ""), http.StatusOK, `"from":"default"`, `"to":"default,etl"`, `"user":"ann"`)
		})
	}
}

func TestAClusterThatHasRunFromTheFileFollowsItUntilAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		restart := func() {
			r.stop()
			r = startRig(t, r.dir, map[string]string{schedconf.StoreKey: "zk", "yarn.scheduler.configuration.store.max-logs": "9999999"})
		}
		edit := func(text string) { ok(t, os.WriteFile(filepath.Join(r.dir, CapacityFile), []byte(text), 0o600)) }
		restart()
		edit(withDefaultAndETL())
		r.want(r.ask("GET "+internalapi.PreviewRoute, ""), http.StatusOK, "root.etl")
		ok(t, r.admin.RefreshQueues(as("ann")))
		r.wantETLAdmits(true)
		edit(withDefaultAndETL("root.etl.state=STOPPED"))
		restart()
		r.wantETLAdmits(false)
		edit("<garbled")
		restart()
		r.wantVersion(3)

		edit(withDefaultAndETL("root.etl.state=STOPPED"))
		r.changeQueues("update root.etl state=RUNNING")
		wantError(t, r.admin.RefreshQueues(as("ann")), "configuration is mutable")
		restart()
		r.wantETLAdmits(true)
	})
}

func TestUnderAnUnknownPolicyNobodyChangesTheQueues(t *testing.T) {
	withMutableRig(t, map[string]string{schedconf.PolicyKey: "com.example.Policy"}, withDefaultAndETL(), func(r *rig, _ func() *rig) {
		r.want(r.ask(changeConf, confBody("update root.etl state=STOPPED")), http.StatusForbidden, schedconf.PolicyKey)
		r.want(r.ask("GET scheduler-conf/format", ""), http.StatusForbidden)
		r.wantVersion(1)
	})
}

func TestAChangeIsBoundedInItsQueuesAndItsAuditLine(t *testing.T) {
	withMutableRig(t, nil, withDefaultAndETL(), func(r *rig, _ func() *rig) {
		var names, mistakes strings.Builder
		for i := range 20_000 {
			fmt.Fprintf(&names, "q%d,", i)
		}
		for i := range 500 {
			fmt.Fprintf(&mistakes, " wrong%d=1", i)
		}
		r.want(r.ask(changeConf, confBody("global"+mistakes.String())), http.StatusBadRequest, "wrong0:", "wrong99:")
		if line := r.logged.line("updateSchedulerConfiguration"); len(line) > 10_000 || !strings.Contains(line, "wrong0:") {
			t.Errorf("the audit line has %d bytes", len(line))
		}
		r.want(r.ask(changeConf, confBody("update root.etl state=STOPPED queues="+names.String())), http.StatusBadRequest, "may make 20000")
	})
}

func TestAnInvalidChangeGetsEveryErrorAndChangesNothing(t *testing.T) {
	withMutableRig(t, nil, withDefaultAndETL(), func(r *rig, _ func() *rig) {
		body := confBody("remove root.none", "add root.etl", "update etl capacity=1", "update root.etl capacity=lots state=ASLEEP",
			"global yarn.admin.acl=eve")
		for _, route := range []string{changeConf, "POST scheduler-conf/validate"} {
			r.want(r.ask(route, body), http.StatusBadRequest,
				"Queue root.none not found", "existing queue root.etl", `"etl" is not the path`, "lots", "ASLEEP", "yarn.admin.acl: it is not a")
		}
		r.want(r.ask("POST scheduler-conf/validate", confBody("update root.etl priority=3")), http.StatusOK, "root.etl.priority")
		r.want(r.ask(changeConf, "{"), http.StatusBadRequest, "cannot read the body")
		r.want(r.ask(changeConf, confBody("update root.etl priority=3"), "Origin: http://elsewhere"), http.StatusForbidden)
		r.want(r.ask("GET scheduler-conf/format", "", "Sec-Fetch-Site: cross-site"), http.StatusForbidden)
		r.want(r.ask("HEAD scheduler-conf/format", ""), http.StatusForbidden)
		r.want(r.ask("DELETE scheduler-conf", ""), http.StatusMethodNotAllowed)
		wantError(t, r.admin.RefreshQueues(as("ann")), "configuration is mutable", "heddle schedulerconf")
		r.wantVersion(1)

		answer := r.ask(changeConf, confBody("update root.etl capacityy=5"))
		if warning := answer.Header().Get(rest.WarningHeader); !strings.Contains(warning, "did you mean") {
			t.Errorf("a misspelt key got the warning %q", warning)
		}
	})
}

func TestOfChangesMadeAtOnceNoneIsLost(t *testing.T) {
	// Goroutines that wait for a mutex would stop a fake clock.
	r := newRig(t, map[string]string{schedconf.StoreKey: "memory"})
	const count = 8
	var changes sync.WaitGroup
	for i := range count {
		changes.Go(func() {
			update := &schedconf.Update{Add: []schedconf.QueueUpdate{{Path: fmt.Sprint("root.q", i), Params: map[string]string{"capacity": "0"}}}}
			request := rest.ConfRequest{Action: schedconf.ActionUpdate, ReadUpdate: func() (*schedconf.Update, error) { return update, nil }}
			if _, err := r.schedulerConf.Change(as("ann"), request); err != nil {
				t.Error(err)
			}
		})
	}
	changes.Wait()
	current, err := r.schedulerConf.Current(as("ann"))
	ok(t, err)
	if queues := current.Values[capacityRoot+"queues"]; current.Version != 1+count || strings.Count(queues, ",") != count {
		t.Errorf("version %d has the queues %s", current.Version, queues)
	}
}

func TestARollbackAndAFormatGiveWhatAStartWould(t *testing.T) {
	withMutableRig(t, nil, withDefaultAndETL(), func(r *rig, restart func() *rig) {
		r.changeQueues("add root.new capacity=0")
		r.changeQueues("update root.etl state=STOPPED")
		app := r.submit("default")
		r.want(r.ask("POST "+internalapi.ConfPreviewRoute+"?action=update", confBody("update root.default maximum-capacity=50")),
			http.StatusOK, app.id.String())
		r.want(r.ask("POST "+internalapi.ConfPreviewRoute+"?action=rollback&version=1", ""), http.StatusOK, `"root.new","Added":false`)
		r.wantVersion(3)

		r.want(r.ask("POST scheduler-conf/rollback?version=9", ""), http.StatusBadRequest, "no version 9")
		r.want(r.ask("POST scheduler-conf/rollback", ""), http.StatusBadRequest, "name the version")
		r.want(r.ask("POST scheduler-conf/rollback?version=1", ""), http.StatusOK)
		r.wantETLAdmits(true)
		r.want(r.ask("GET scheduler-conf", ""), http.StatusOK, "!new", "!state")

		r = restart()
		r.want(r.ask("POST scheduler-conf/rollback?version=3", ""), http.StatusOK)
		r.wantETLAdmits(false)
		r.want(r.ask("GET scheduler-conf/format", ""), http.StatusOK, "successfully formatted")
		r.wantETLAdmits(true)
		r.wantVersion(6)

		r.changeQueues("add root.busy capacity=10", "update root.default capacity=40", "update root.etl capacity=50")
		r.submit("busy")
		r.want(r.ask("POST scheduler-conf/rollback?version=6", ""), http.StatusBadRequest, "while it has applications (1)")
		r.wantVersion(7)
	})
}

func TestAChangeThatCannotBeStoredIsNotApplied(t *testing.T) {
	withMutableRig(t, nil, withDefaultAndETL(), func(r *rig, _ func() *rig) {
		ok(t, os.Truncate(r.settings.store.SchedulerConfPath(), 0))
		r.want(r.ask(changeConf, confBody("update root.etl state=STOPPED")), http.StatusServiceUnavailable, "not in effect")
		r.wantETLAdmits(true)
		r.wantVersion(1)
	})
}

// A nested variable lets one value choose which variable another reads.
func TestNeitherAChangeNorACandidateReadsASecret(t *testing.T) {
	site := map[string]string{"pick.limit": "2", "pick.password": "sesame"}
	text := func(choice string) string {
		return withDefaultAndETL("choice="+choice, "root.etl.user-limit-factor=${pick.${yarn.scheduler.capacity.choice}}")
	}
	withRig(t, site, func(r *rig) {
		r.install(text("limit"))
		r.want(r.ask(tryCandidate, text("limit")), http.StatusOK)
		r.want(r.ask(tryCandidate, text("password")), http.StatusBadRequest, "cannot choose which variables", "!sesame")
	})
	file := strings.Replace(text("limit"), "\n", "<property><name>own.password</name><value>sesame</value></property>", 1)
	withMutableRig(t, site, file, func(r *rig, _ func() *rig) {
		for part, want := range map[string]string{
			"global yarn.scheduler.capacity.choice=password":                      "cannot choose which variables",
			"update root.etl capacity=${pick.password}":                           "cannot add a variable",
			"global yarn.scheduler.capacity.mapping-rule-json-file=yarn-site.xml": "cannot change this setting",
			"global " + ClassKey + "=FairScheduler":                               "not a setting of the scheduler's queues",
		} {
			r.want(r.ask(changeConf, confBody(part)), http.StatusBadRequest, want, "!sesame")
		}
		r.want(r.ask("GET scheduler-conf", ""), http.StatusOK, "${pick.", "!sesame")
		r.changeQueues("global own.password=")
		r.want(r.ask("GET scheduler-conf/history", ""), http.StatusOK, "own.password", "!sesame")
	})
}

func TestWhoMayChangeTheQueues(t *testing.T) {
	site := map[string]string{"yarn.acl.enable": "true", "yarn.admin.acl": "ann"}
	file := withDefaultAndETL("root.acl_administer_queue= ", "root.etl.acl_administer_queue=bob", "root.etl.queues=day",
		"root.etl.day.capacity=100", "queue-mappings=u:%user:root.etl.%user")
	const byBob = changeConf + "?user.name=bob"
	withMutableRig(t, site, file, func(r *rig, _ func() *rig) {
		r.want(r.ask(byBob, confBody("update root.etl.day state=STOPPED")), http.StatusForbidden, "Only admins")
	})
	const inHadoop = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.conf."
	site[schedconf.PolicyKey] = inHadoop + "QueueAdminConfigurationMutationACLPolicy"
	withMutableRig(t, site, file, func(r *rig, _ func() *rig) {
		for part, want := range map[string]string{
			"update root.etl maximum-capacity=90":                   "only an administrator of root",
			"update root.default state=STOPPED":                     "does not administer",
			"update root.etl.day disable_preemption=true":           "only those in yarn.admin.acl",
			"add root.etl.default capacity=0":                       "called default already",
			"add root.etl.eve capacity=0":                           "others' applications",
			"global yarn.scheduler.capacity.queue-mappings=u:a:day": "whole scheduler",
		} {
			r.want(r.ask(byBob, confBody(part)), http.StatusForbidden, want)
		}
		for _, route := range []string{"GET scheduler-conf", "GET scheduler-conf/history", "GET scheduler-conf/format"} {
			r.want(r.ask(route+"?user.name=bob", ""), http.StatusForbidden)
		}
		r.want(r.ask("POST scheduler-conf/rollback?version=1&user.name=bob", ""), http.StatusForbidden)
		r.wantVersion(1)

		r.changeQueues("global yarn.scheduler.capacity.queue-mappings=")
		r.want(r.ask(byBob, confBody("add root.etl.night capacity=40", "update root.etl.day capacity=60")), http.StatusOK)
		r.changeQueues("update root acl_administer_queue=*")
		r.want(r.ask(changeConf+"?user.name=eve", confBody("update root.etl state=STOPPED")), http.StatusForbidden)
	})
}

func TestWithoutAMutableStoreTheRoutesSayWhatToUse(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.want(r.ask(changeConf, "{}"), http.StatusBadRequest, "mutable configuration store", "refreshQueues")
	})
	fair := fairSite(t, "")
	fair[schedconf.StoreKey] = "zk"
	withRig(t, fair, func(r *rig) {
		r.want(r.ask("GET scheduler-conf", ""), http.StatusBadRequest, "MutableConfScheduler")
		ok(t, r.admin.RefreshQueues(as("ann")))
	})
}

func TestRemediesAndConfFollowTheStore(t *testing.T) {
	const limit = capacityRoot + "default.user-limit-factor"
	withMutableRig(t, map[string]string{limit: "7"}, capacityText(), func(r *rig, _ func() *rig) {
		r.changeQueues("global " + limit + "=0.25")
		r.want(r.ask("GET /conf?format=json&name="+limit, ""), http.StatusOK, `"value":"0.25"`, `"resource":"scheduler-conf"`)
		r.node(1)
		app := r.submit("default").register()
		app.allocate(asking(4))
		remedy := r.wantAdvice(app.id, sched.UserLimit, sched.ChangeSettings)
		if !strings.HasPrefix(remedy.Message, "Run heddle schedulerconf -global '"+limit+"=") {
			t.Errorf("the remedy is %q", remedy.Message)
		}
	})
}
