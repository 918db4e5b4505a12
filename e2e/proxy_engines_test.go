//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// TestEnginesPagesWorkInTheSandbox looks for what only the pages' own scripts can have put there.
func TestEnginesPagesWorkInTheSandbox(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	c := startHDFSCluster(t, nil, harness.Heddle, harness.Heddle)
	t.Run("MapReduce", func(t *testing.T) { mapReducePages(c.in(t)) })
	t.Run("Flink", func(t *testing.T) { flinkPages(c.in(t)) })
	t.Run("Spark", func(t *testing.T) { sparkPages(c.in(t)) })
}

// openPagesOf waits for the one running application of a type, and follows the link to its pages.
func (c *cluster) openPagesOf(kind string) (b browser, id yarn.AppID) {
	c.t.Helper()
	await(c.t, kind+" to run", func() bool {
		apps := c.apps(yarn.AppFilter{Types: []string{kind}, States: []yarn.AppState{yarn.AppRunning}})
		if len(apps) > 0 {
			id = apps[0].ID
		}
		return len(apps) > 0
	})
	b = openBrowser(c.t)
	b.do(chromedp.Navigate(fmt.Sprintf("http://%s/cluster/app/%v?user.name=alice", c.Settings[harness.WebAddress], id)))
	b.follow("#tracking")
	b.until(`origin === "null" && location.pathname.startsWith("/sandbox/")`)
	return b, id
}

// follow clicks on a link, once it is there.
func (b browser) follow(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q)`, selector))
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`document.querySelector(%q).click(), true`, selector)))
	check(b.t, err)
}

func mapReducePages(c *hdfsCluster) {
	_, finish := c.pauseMapReduce()
	b, _ := c.openPagesOf("MAPREDUCE")
	b.sees("#jobs_info", "Showing 1 to 1") // from DataTables, which keeps its state in sessionStorage
	b.follow(`#jobs a[href*="/job/"]`)
	b.until(`document.querySelector('a[href$="/m/ALL"]')`)
	// Hadoop 3.5.0's AM renders no table of tasks and no link to the next page, behind any proxy: its class App is not scoped
	// to the request, so TasksBlock and NavBlock never see the job. The page of settings does not use that class.
	b.until(`location.pathname.includes("/mapreduce/conf/") || location.assign(location.href.replace("/mapreduce/job/", "/mapreduce/conf/"))`)
	b.sees("#conf_info", "Showing 1 to 20")
	b.until(`origin === "null"`)
	finish()
}

func flinkPages(c *hdfsCluster) {
	run(c.t, c.flinkCommand(c.flinkLib(), "org.apache.flink.yarn.cli.FlinkYarnSessionCli", "--detached"), 0)
	b, id := c.openPagesOf("Apache Flink")
	b.sees("flink-root", "Available Task Slots")
	b.until(`/Version:\s*\d/.test(document.body.innerText)`) // from /config
	c.killApp(id)
}

func sparkPages(c *hdfsCluster) {
	submit := c.Command(c.t.Context(), "spark-submit", "--master", "yarn", "--num-executors", "1", job(c.t, "cancelled.py"))
	submit.Env = append(submit.Env, "SPARK_LOCAL_IP=127.0.0.1")
	end := begin(c.t, submit)
	b, _ := c.openPagesOf("SPARK")
	b.until(`document.title.includes("Spark Jobs") || location.reload()`) // the driver attaches its pages a moment later
	b.follow(`a[href$="/executors/"]`)
	b.sees("#active-executors-table", "driver") // a module that fetches a template, and then the REST API
	b.follow(`a[href$="/stages/"]`)
	b.until(`document.querySelector('a[href*="/stages/stage/?"]') || location.reload()`)
	b.follow(`a[href*="/stages/stage/?"]`)
	b.sees("#active-tasks-table", "RUNNING")
	b.follow(`a[href$="/jobs/"]`)
	b.until(`document.title.includes("Spark Jobs") && (window.confirm = () => true)`)
	b.follow(".kill-link")
	if output := end(0); !strings.Contains(output, "the job was cancelled") {
		c.t.Errorf("the link has not killed the job:\n%s", output)
	}
}
