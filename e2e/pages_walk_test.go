//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"heddle/e2e/harness"
	"heddle/internal/yarn"
)

func (b browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q)`, selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// search types in the page's search box, which it reaches by keyboard.
func (b browser) search(text string) {
	b.t.Helper()
	b.press("/")
	b.until(`document.activeElement.type === "search"`)
	b.until(`document.activeElement.value = "", true`) // chromedp types the slash as well, in an event that a page cannot cancel
	b.press(text + "\r")
}

// fitsAPhone checks that nothing on the page lies beyond the right edge of a screen of 390 px, or scrolls sideways to get there.
func (b browser) fitsAPhone() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(390, 800))
	b.until(`[...document.querySelectorAll("body *")].every(
		(e) => e.closest("svg, pre, .clip, .name") || !e.checkVisibility() || e.getBoundingClientRect().right <= 390)`)
	b.do(chromedp.EmulateViewport(1280, 800))
}

func TestPagesLeadToEachOther(t *testing.T) {
	c := walkPages(t, harness.Heddle)

	// This browser may log errors: the page is not found at first, and later its server is down.
	b := startBrowser(t)
	app, err := c.client.NewApplication(t.Context())
	check(t, err)
	b.do(chromedp.Navigate(fmt.Sprintf("http://%s/cluster/app/%v", c.Settings[harness.WebAddress], app.ID)))
	b.sees("h1", "Not Found")
	check(t, c.client.Submit(t.Context(), c.shellApp(app.ID, "sleep 900")))
	b.sees("h1", "shell line")
	b.until(`getSelection().selectAllChildren(document.querySelector("h1")), true`)
	b.sees("#live", "Paused while you read")
	b.until(`getSelection().removeAllRanges(), true`)
	b.sees("#live", "Live")
	check(t, c.rm.Stop())
	b.sees("#live", "Unreachable")
	check(t, c.rm.Start(t.Context()))
	b.sees("#live", "Live")
}

func TestPagesLeadToAJavaNode(t *testing.T) {
	inLongSet(t)
	walkPages(t, harness.Hadoop)
}

// walkPages goes from the overview to a failure, a wait, a queue, a node and a container, on a node of ours and one other.
func walkPages(t *testing.T, other harness.Kind) *cluster {
	const root = "yarn.scheduler.capacity.root."
	c := newCluster(t, harness.Options{Queues: map[string]string{
		root + "queues": "prod", root + "prod.capacity": "100", root + "prod.queues": "default", root + "prod.default.capacity": "100",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
	}})
	c.start(harness.Heddle, harness.Heddle, other)
	c.heddle(1, "run", "--name", "backfill 24", "--", "sh", "-c", "echo no such table >&2; exit 3")
	// Each node has room for one of these tasks, so the third waits.
	// Each writes 1 MB, and then what the test adds to a file.
	more := filepath.Join(c.Dir, "more")
	check(t, os.WriteFile(more, nil, 0o644))
	const script = `printf '\033[31mfirst\033[0m\n'; seq 150000; exec tail -f "$0"`
	run(t, c.Command(t.Context(), c.Binary, "run", "--detach", "--name", "hungry", "-n", "3", "--memory", "5g",
		"--", "sh", "-c", script, more), 0)
	await(t, "a task on each node", func() bool {
		nodes, err := c.client.Nodes(t.Context(), nil)
		check(t, err)
		return nodes[0].Used[yarn.Memory] >= 5<<10 && nodes[1].Used[yarn.Memory] >= 5<<10
	})

	b := openBrowser(t)
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate("http://"+c.Settings[harness.WebAddress]))
	b.sees("#charts", "1 waiting")
	b.fitsAPhone()
	b.search(`state:failed "backfill 24"`)
	b.sees("#list .pill", "failed")
	b.fitsAPhone()
	b.press("j\r")
	b.sees("h1", "backfill 24")
	b.sees("#logs", "no such table")
	b.sees("#tasks .pill", "failed")
	b.fitsAPhone()
	b.click("#tracking")
	b.sees("h1", "Tasks of")
	b.fitsAPhone()
	b.press("j\r")
	b.sees("#text", "no such table")

	b.press("gq")
	b.sees("h1", "Queues")
	const leafIsOpen = `document.getElementById("queue-root.prod.default").open`
	b.press("jjj\r")
	b.until(leafIsOpen)
	b.fitsAPhone()
	b.click(`[id="queue-root.prod"] > summary .why a`)
	b.sees("#list", "hungry")
	b.until(`history.back(), true`) // a page that the browser has kept gives no load event for chromedp to wait for
	b.until(leafIsOpen)

	b.press("gu")
	b.sees("#charts", "GB-hours")
	b.fitsAPhone()
	b.press("j\r") // from a user to their queues
	b.sees("#list", "root.prod.default")

	b.press("gn")
	b.sees("h1", "Nodes")
	b.fitsAPhone()
	b.click(`th a[href*="sort=runs"]`)
	b.until(`document.querySelector("th[aria-sort=ascending]") && (document.querySelector("#map .cells a").focus(), true)`)
	b.press(kb.ArrowRight)
	b.until(`document.activeElement === document.querySelectorAll("#map .cells a")[1]`)
	b.press("j\r") // Hadoop sorts before Heddle
	b.until(fmt.Sprintf(`document.querySelector("#facts").textContent.toLowerCase().includes("runs%s")`, other))
	b.sees("#containers", "hungry")
	b.fitsAPhone()
	b.click("#containers th:nth-child(5) button") // by size
	b.sees("#containers tbody tr", "5 GB")
	b.click("#containers [data-row]")
	b.sees("h1", "container_")
	b.fitsAPhone()
	b.readLog(more)
	b.click(`#facts a[href*="/cluster/app/"]`)
	b.sees("#verdict", "Waiting")
	b.fitsAPhone()

	// From our node's own port, back to its page.
	b.press("gn")
	b.sees("h1", "Nodes")
	b.search("heddle")
	b.until(`location.search === "?q=heddle"`)
	b.press("j\r")
	b.click("#own-pages")
	b.click(`a[href*="node="]`)
	b.sees("#containers", "hungry")
	b.do(chromedp.Navigate("about:blank")) // the caller may stop the cluster
	return c
}

// readLog follows, rewinds and searches the stdout of a task of walkPages.
func (b browser) readLog(more string) {
	b.t.Helper()
	b.sees("#text", "\n150000\n")
	check(b.t, os.WriteFile(more, []byte("one more line\n"), 0o644))
	b.sees("#text", "one more line")
	b.click("#log-start")
	b.sees("#text .f1", "first")
	b.press("]")
	b.until(`document.querySelector("#log-earlier[href]")`)
	b.search("123456")
	b.sees("#matches mark", "123456")
	b.press("j\r")
	b.sees("#target", "123456")
}
