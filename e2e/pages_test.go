//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

// A browser is one tab of a headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	check(t, err)
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 500), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
	}, more)
	ctx, quit := chromedp.NewExecAllocator(t.Context(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		quit()
	})
	check(t, chromedp.Do(ctx)) // the browser lives as long as the context of the first call
	return browser{t, ctx}
}

// openBrowser fails the test if one of our pages logs an error, as a script that throws or a breach of the
// Content-Security-Policy does.
func openBrowser(t *testing.T) browser {
	t.Helper()
	var listener sync.WaitGroup
	t.Cleanup(listener.Wait) // once the browser has quit
	b := startBrowser(t)
	messages := chromedp.Console(b.ctx)
	listener.Go(func() {
		for m, err := range messages {
			if err == nil && strings.Contains(m.URL, "/cluster") {
				t.Errorf("%s logs: %v", m.URL, m)
			}
		}
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

// until waits for a JavaScript expression to hold. It fails to be evaluated while a page loads, which is no matter.
func (b browser) until(expression string) {
	b.t.Helper()
	if !poll(func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+`)`))
		return holds
	}) {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location + "\n" + document.body.innerText`))
		b.t.Fatalf("gave up waiting for %s, on %.4000s", expression, text)
	}
}

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q).textContent.includes(%q)`, selector, text))
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func TestPagesDuringASparkJob(t *testing.T) {
	inLongSet(t)
	useSpark(t)
	b, c := openBrowser(t), newCluster(t, harness.Options{Settings: map[string]string{
		"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": t.TempDir(),
	}})
	c.start(harness.Heddle, harness.Heddle, harness.Heddle)
	site := "http://" + c.Settings[harness.WebAddress]
	b.do(chromedp.Navigate(site + "/?user.name=alice"))
	b.sees("main", "2 nodes running")

	stop := filepath.Join(c.Dir, "stop")
	submit := c.Command(t.Context(), "spark-submit", "--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1",
		"--conf", "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", job(t, "lingers.py"), stop)
	submit.Env = append(submit.Env, "SPARK_LOCAL_IP=127.0.0.1")
	end := begin(t, submit)
	b.sees("#latest .pill", "running") // the page has not been loaded again

	b.press("gn")
	b.until(`document.querySelectorAll("#map .cells a").length === 2`)
	b.press("gq")
	b.sees("h1", "Queues")
	b.press("jj\r")
	b.until(`document.querySelector("details[open] .inside").textContent.includes("limit")`)
	b.press("ga")
	b.sees("h1", "Applications")
	b.search("type:spark")
	b.until(`location.search === "?q=type%3Aspark&user.name=alice"`)
	b.press("j\r")
	b.sees("h1", "lingers.py")
	b.sees("#logs", "SparkContext")
	b.sees("#figures", "peak")

	b.press("j")
	b.until(`scrollTo(0, 90), window.before = [document.activeElement, document.querySelector("footer").innerText]`)
	b.until(`document.querySelector("footer").innerText !== before[1]`)
	b.until(`document.activeElement === before[0] && before[0].matches("[data-row]") && scrollY > 0`)

	apps := c.apps(yarn.AppFilter{})
	id := apps[0].ID
	b.do(chromedp.Click(chromedp.CSS("#tracking")))
	b.until(fmt.Sprintf(`location.pathname.includes("/proxy/%v/") && document.title.includes("Spark Jobs") && window.jQuery`, id))

	am := yarn.NewContainerID(yarn.AttemptID{App: id, Number: 1}, 0, 1)
	stdout := fmt.Sprintf("%s/cluster/container/%v?file=stdout", site, am)
	b.do(chromedp.Navigate(stdout))
	b.sees("#text", "the sum is <b>4950</b>")

	check(t, os.WriteFile(stop, nil, 0o644))
	end(0)
	b.sees("#source", "the aggregated logs")
	b.sees("#text", "the sum is <b>4950</b>")
	b.do(chromedp.Click(chromedp.CSS("#facts a")))
	b.sees(".title .pill", "succeeded")
	b.until(`document.querySelectorAll(".timeline tbody tr").length === 2`)
}
