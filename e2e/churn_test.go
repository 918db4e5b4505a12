//go:build e2e

package e2e

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

var churnFor = flag.Duration("churn", 20*time.Minute, "how long TestChurnLeavesNothingBehind runs; 4m at least")

// churnSettings make history, logs and the cache fill within the first minute.
var churnSettings = map[string]string{
	"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "250",
	"yarn.resourcemanager.max-completed-applications":         "20",
	"yarn.nm.liveness-monitor.expiry-interval-ms":             "15000",
	"yarn.am.liveness-monitor.expiry-interval-ms":             "30000",
	"heddle.resourcemanager.history.max-applications":         "30",
	"yarn.log-aggregation-enable":                             "true",
	"yarn.log-aggregation.retain-seconds":                     "20",
	"yarn.log-aggregation.retain-check-interval-seconds":      "4",
	"yarn.nodemanager.log.retain-seconds":                     "10",
	"yarn.nodemanager.localizer.cache.target-size-mb":         "1",
	"yarn.nodemanager.recovery.enabled":                       "true",
}

// A churn is a cluster under a steady stream of everything. One of its nodes stays, and is watched; one comes and goes.
type churn struct {
	*cluster
	visitor *harness.Daemon
	sites   []string // the web ports of the ResourceManager and of the node that stays
	ports   []string

	mu       sync.Mutex
	outcomes map[yarn.AppState]int
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	inLongSet(t)
	c := startChurn(t)
	ctx, cancel := context.WithTimeout(t.Context(), *churnFor)
	defer cancel()
	watched := []*vitals{{daemon: c.rm, site: c.sites[0]}, {daemon: c.Daemons[1], site: c.sites[1]}}
	watched[0].folders = []string{filepath.Join(c.Dir, "tmp"), filepath.Join(c.Dir, "aggregated")}
	watched[1].folders = glob(c.Dir, "node1")

	var streams sync.WaitGroup
	every := func(interval time.Duration, step func(turn int) error) {
		streams.Go(func() {
			ticker := time.NewTicker(interval)
			defer ticker.Stop()
			for turn := 0; ctx.Err() == nil; turn++ {
				if err := step(turn); err != nil {
					t.Error(err)
					cancel()
				}
				select {
				case <-ticker.C:
				case <-ctx.Done():
				}
			}
		})
	}
	for lane := range 3 {
		every(3*time.Second, func(turn int) error { return c.application(lane, turn) })
	}
	every(10*time.Second, c.tasks)
	every(20*time.Second, c.visit)
	every(100*time.Millisecond, c.dropConnection)
	every(250*time.Millisecond, c.browse)
	every(2*time.Second, func(int) error { return errors.Join(watched[0].take(), watched[1].take()) })
	streams.Wait()
	c.settle()

	t.Logf("applications: %v", c.outcomes)
	if c.outcomes[yarn.AppFinished] == 0 || c.outcomes[yarn.AppFailed] == 0 || c.outcomes[yarn.AppKilled] == 0 ||
		len(glob(c.Dir, "aggregated/*/*/*/application_*/*")) == 0 {
		t.Fatal("the stream lacks an outcome, or no log was aggregated")
	}
	for _, v := range watched {
		v.wantFlat(t)
	}
}

func startChurn(t *testing.T) *churn {
	c := &churn{cluster: newCluster(t, harness.Options{Settings: churnSettings}), outcomes: map[yarn.AppState]int{}}
	c.Settings["yarn.nodemanager.remote-app-log-dir"] = filepath.Join(c.Dir, "aggregated")
	check(t, conf.Write(filepath.Join(c.ConfDir, "yarn-site.xml"), c.Settings))
	c.start(harness.Heddle, harness.Heddle)
	nodes, err := c.client.Nodes(t.Context(), nil)
	check(t, err)
	c.sites = []string{c.Settings[harness.WebAddress], nodes[0].HTTPAddress}
	c.ports = append(append([]string{c.Settings[harness.AdminAddress], nodes[0].ID.Address()}, c.sites...), c.rm.Addresses...)
	c.visitor, err = c.NodeManager(harness.Heddle)
	check(t, err)
	return c
}

// application runs one to its end. Its AM unpacks an archive that no node has seen, and fails or is killed.
func (c *churn) application(lane, turn int) error {
	ctx := c.t.Context()
	archive, err := newArchive(filepath.Join(c.Dir, fmt.Sprint("lane", lane, ".zip")))
	if err != nil {
		return err
	}
	app, err := c.client.NewApplication(ctx)
	if err != nil {
		return err
	}
	killed := (lane+turn)%3 == 0
	line := "cat in/data >$LOG_DIRS/stdout; exit 3"
	if killed {
		line = "cat in/data >$LOG_DIRS/stdout; sleep 900 & wait"
	}
	if turn%10 == 9 {
		archive.TimestampMS++ // so that localization fails
	}
	s := c.shellApp(app.ID, line)
	archive.Visibility += yarn.Visibility(turn % 2)
	s.AM.Resources, s.Tags = map[string]yarn.LocalResource{"in": archive}, []string{app.ID.String()}
	if err := c.client.Submit(ctx, s); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < waitTimeout; time.Sleep(250 * time.Millisecond) {
		report, err := c.client.App(ctx, app.ID)
		if errors.Is(err, yarn.ErrAppNotFound) {
			return nil // history is short, and this process was slow
		} else if err != nil {
			return err
		}
		if report.State == yarn.AppFailed || report.State == yarn.AppKilled {
			c.count(report.State)
			return nil
		}
		if killed && time.Since(start) > time.Second || time.Since(start) > 10*time.Second { // its node may have gone
			if _, err := c.client.Kill(ctx, app.ID, "enough"); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("%v does not end", app.ID)
}

func (c *churn) count(state yarn.AppState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes[state]++
}

func newArchive(path string) (yarn.LocalResource, error) {
	file, err := os.Create(path)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	w := zip.NewWriter(file)
	entry, _ := w.Create("data") // Close reports any failure
	_, _ = io.WriteString(entry, strings.Repeat("a line of a log\n", 4096))
	closed := w.Close()
	info, err := file.Stat()
	if err := errors.Join(closed, err, file.Close()); err != nil {
		return yarn.LocalResource{}, err
	}
	return yarn.LocalResource{
		URL: yarn.URL{Scheme: "file", Port: -1, Path: path}, Type: yarn.ResourceArchive, Visibility: yarn.VisibilityPrivate,
		TimestampMS: info.ModTime().UnixMilli(),
	}, nil
}

// tasks runs a real AM, which asks for containers. It may lose them with the visiting node.
func (c *churn) tasks(int) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	cmd := c.Command(ctx, c.Binary, "run", "-n", "3", "--memory", "512m", "--", "echo", "woven")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if cmd.Run() == nil {
		c.count(yarn.AppFinished)
	}
	return nil
}

// settle brings the visitor back if it has crashed, to end the containers that it left.
func (c *churn) settle() {
	_ = c.visitor.Stop() // it may not be running
	check(c.t, c.visitor.Start(c.t.Context()))
	await(c.t, "only the daemons to be left", func() bool { return len(processesOf(c.Dir)) == len(c.Daemons) })
}

// visit has a node join, stop, join again and crash.
func (c *churn) visit(turn int) error {
	switch turn % 4 {
	case 1:
		return c.visitor.Stop()
	case 3:
		return c.visitor.Kill()
	}
	return c.visitor.Start(c.t.Context())
}

// dropConnection leaves a port with nothing said, or with half of something.
func (c *churn) dropConnection(turn int) error {
	conn, err := net.Dial("tcp", c.ports[turn%len(c.ports)])
	if err != nil {
		return err
	}
	halves := []string{"", "hrpc\x09\x00\xdf\x00\x00\x10\x00half", "GET /ws/v1/cluster/apps HTTP/1.1\r\nHo", "hr"}
	_, _ = io.WriteString(conn, halves[turn/len(c.ports)%len(halves)]) // the port may hang up first
	if turn%2 == 0 {
		_ = conn.(*net.TCPConn).SetLinger(0) // a reset, instead of a goodbye
	}
	return conn.Close()
}

func (c *churn) browse(turn int) error {
	const users = 50 // a new one each time would take 40 minutes to fill the cache of groups
	urls := []string{
		c.sites[0] + "/ws/v1/cluster/apps", c.sites[0] + "/ws/v1/cluster/nodes", c.sites[0] + "/ws/v1/cluster/scheduler",
		c.sites[0] + "/cluster/apps", c.sites[0] + "/jmx", c.sites[1] + "/ws/v1/node/containers", c.sites[1] + "/ws/v1/node/apps",
	}
	_, err := fetchPage(fmt.Sprintf("%s?user.name=user%d", urls[turn%len(urls)], turn%users))
	return err
}

func fetchPage(url string) (string, error) {
	answer, err := http.Get("http://" + url)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %.300s", url, answer.Status, body)
	}
	return string(body), err
}
