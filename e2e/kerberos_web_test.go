//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// The staging directory is not shared, so the AM, the client and --then each read their input from a node's web port.
func TestOurClientsAuthenticateOnTheWebPorts(t *testing.T) {
	c := newSecureCluster(t, harness.Options{Settings: map[string]string{
		confStoreClass: "leveldb", "yarn.scheduler.configuration.mutation.acl-policy.class": "QueueAdminConfigurationMutationACLPolicy",
	}})
	c.start(harness.Heddle, harness.Heddle)
	counted := c.heddleAs(harness.Ann, 0, "run", "--queue", harness.Ann, "-n", "2", "--then", "uniq -c", "--", "echo", "warp")
	wantMatch(t, counted, `^\s+2 warp$`)

	apps := c.apps(yarn.AppFilter{})
	id := apps[0].ID
	wantMatch(t, c.heddleAs(harness.Ann, 0, "logs", "-applicationId", id.String()), `^warp$`)
	wantNoMatch(t, c.heddleAs(harness.Bob, 1, "logs", "-applicationId", id.String()), "warp\n")
	wantMatch(t, c.heddleAs(harness.Ann, 0, "why", id.String()), "FINISHED")
	wantMatch(t, c.heddleAs(harness.Bob, 1, "why", id.String()), "bob may not view")
	wantMatch(t, c.heddleAs("nobody", 1, "why", id.String()), "kinit")
	wantMatch(t, c.heddleAs(harness.Ann, 0, "usage", "--csv"), `^ann,[1-9]`)
	wantNoMatch(t, c.heddleAs(harness.Bob, 0, "usage", "--csv"), `ann,`)
	token, err := c.clientOf(harness.Ann).GetDelegationToken(t.Context(), harness.YarnUser)
	check(t, err)
	token.Service = c.Settings[harness.ClientAddress]
	wantMatch(t, run(t, c.holding(token, "why", id.String()), 0), "FINISHED")

	task := yarn.NewContainerID(yarn.AttemptID{App: id, Number: 1}, 0, 2)
	page := fmt.Sprintf("http://%s/cluster/container/%v?file=stdout&user.name=ann", c.Settings[harness.WebAddress], task)
	wantMatch(t, c.wantStatus(http.StatusOK, harness.Ann, page), `data-start="0">warp$`)
	c.wantStatus(http.StatusForbidden, harness.Bob, page)
	c.wantStatus(http.StatusUnauthorized, "nobody", page)
	c.wantOnlyAdministratorsChangeQueues()
}

func (c *secureCluster) wantOnlyAdministratorsChangeQueues() {
	t := c.t
	stop := []string{"schedulerconf", "-update", "root.bob:state=STOPPED"}
	wantMatch(t, c.heddleAs("nobody", 255, stop...), "kinit")
	wantMatch(t, c.heddleAs(harness.Bob, 255, stop...), "bob does not administer")
	c.heddleAs(harness.YarnUser, 0, "schedulerconf", "-update", "root.bob:acl_administer_queue=bob")
	wantMatch(t, c.heddleAs(harness.Bob, 255, append(stop, "--dry-run")...), "Only admins")
	wantMatch(t, c.heddleAs(harness.YarnUser, 0, append(stop, "--dry-run")...), "would succeed")
	c.heddleAs(harness.Bob, 0, stop...)

	root := c.restURL("scheduler-conf")
	for _, path := range []string{"", "/version", "/history", "/format"} {
		c.wantStatus(http.StatusUnauthorized, "nobody", root+path+"?user.name="+harness.YarnUser)
		c.wantStatus(http.StatusForbidden, harness.Bob, root+path+"?user.name="+harness.YarnUser)
	}
	// An administrator's browser has a ticket, whichever page makes the request.
	c.wantStatus(http.StatusForbidden, harness.YarnUser, root+"/format", "--user-agent", "Mozilla/5.0", "--header", "Accept-Language: en")
	c.wantStatus(http.StatusForbidden, harness.YarnUser, root+"/rollback?version=1", "--data", "", "--header", "Origin: null")
	history := c.heddleAs(harness.YarnUser, 0, "schedulerconf", "-history", "1")
	wantMatch(t, history, `^Version 3: update by bob at`)
	c.heddleAs(harness.YarnUser, 0, "schedulerconf", "-rollback", "1")
}

func TestJavaReadsLiveLogsBySPNEGO(t *testing.T) {
	inLongSet(t)
	c := newSecureCluster(t, harness.Options{})
	c.start(harness.Heddle, harness.Heddle)
	client := c.clientOf(harness.Ann)
	app, err := client.NewApplication(t.Context())
	check(t, err)
	submission := c.shellApp(app.ID, `echo weft >"<LOG_DIR>/stdout"; touch "$OUT/printed"; exec sleep 900`)
	submission.Queue = harness.Ann
	check(t, client.Submit(t.Context(), submission))
	await(t, "the AM to print", func() bool { return len(glob(c.Dir, "printed")) == 1 })

	am := yarn.NewContainerID(yarn.AttemptID{App: app.ID, Number: 1}, 0, 1)
	cmd, err := c.Java(t.Context(), harness.FullHadoop, logsCLI, "-applicationId", app.ID.String(), "-containerId", am.String())
	check(t, err)
	cmd.Env = append(cmd.Env, "KRB5CCNAME="+c.tickets[harness.Ann], "JAVA_TOOL_OPTIONS=-Djava.security.krb5.conf="+c.KDC.ConfigFile())
	wantMatch(t, run(t, cmd, 0), `^weft$`)
}
