package main

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"heddle/bench/fetcher"
	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

var (
	largeShuffle = metric{name: "Shuffle of 8 MB partitions", unit: " MB/s", more: true, target: 1}
	smallShuffle = metric{name: "Shuffle of 2 kB partitions", unit: " MB/s", more: true, target: 1}
)

const (
	shufflePort = "mapreduce.shuffle.port"
	largePasses = 24
	smallPasses = 8
)

// shuffleWarm is for the JIT compiler, which small partitions keep busy.
var shuffleWarm = map[harness.Kind]time.Duration{harness.Hadoop: 20 * time.Second, harness.Heddle: time.Second}

// shuffle pulls map outputs, from the page cache and over loopback, out of a whole NodeManager.
func shuffle(ctx context.Context, s side) ([]figure, error) {
	c, err := s.plainCluster()
	if err != nil {
		return nil, err
	}
	defer c.discard()
	node, err := c.startShuffleNode(ctx, s.kind)
	if err != nil {
		return nil, err
	}
	job, appDir, err := c.startShuffleJob(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, harness.Tail(node.Log))
	}
	large := fetcher.NewOutputs(20, 2, 8e6)
	small := fetcher.NewOutputs(100, 200, 2e3)
	if err := errors.Join(large.Write(appDir), small.Write(appDir)); err != nil {
		return nil, err
	}
	figures, err := shuffleBoth(ctx, job, large, small, shuffleWarm[s.kind], node.PID())
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, harness.Tail(node.Log))
	}
	return figures, nil
}

// shuffleBoth also shows whether the node's memory grows with what it has served.
func shuffleBoth(ctx context.Context, job fetcher.Job, large, small fetcher.Outputs, warm time.Duration, pid int) ([]figure, error) {
	peak := func(passes int) (figure, error) {
		mib, err := memoryMiB(pid, residentPeak)
		name := fmt.Sprintf("Peak memory of a node after %.1f GB of large partitions", float64(passes*large.Bytes())/1e9)
		return figure{metric: metric{name: name, unit: " MiB"}, value: mib}, err
	}
	err := job.Fetch(ctx, large, 1, true)
	for start := time.Now(); err == nil && time.Since(start) < warm; {
		err = job.Fetch(ctx, small, 1, true)
	}
	if err != nil {
		return nil, err
	}
	early, earlyErr := peak(1)
	largeRate, largeErr := shuffleRate(ctx, job, large, largePasses)
	late, lateErr := peak(1 + largePasses)
	smallRate, smallErr := shuffleRate(ctx, job, small, smallPasses)
	return []figure{early, late, {metric: largeShuffle, value: largeRate}, {metric: smallShuffle, value: smallRate}},
		errors.Join(earlyErr, largeErr, lateErr, smallErr)
}

func shuffleRate(ctx context.Context, job fetcher.Job, o fetcher.Outputs, passes int) (mbPerSecond float64, err error) {
	start := time.Now()
	err = job.Fetch(ctx, o, passes, false)
	return float64(passes*o.Bytes()) / 1e6 / time.Since(start).Seconds(), err
}

// startShuffleNode puts either kind of node under our ResourceManager, which takes no part in a shuffle.
func (c cluster) startShuffleNode(ctx context.Context, kind harness.Kind) (*harness.Daemon, error) {
	c.Settings["yarn.nodemanager.aux-services"] = "mapreduce_shuffle"
	c.Settings[shufflePort] = "0"
	if kind == harness.Hadoop {
		if err := c.addShuffleHandler(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := c.startResourceManager(ctx, harness.Heddle); err != nil {
		return nil, err
	}
	node, err := c.NodeManager(kind)
	if err != nil {
		return nil, err
	}
	return node, node.Start(ctx)
}

// addShuffleHandler puts it on the node's own class path: from a service's separate one, it cannot find local directories.
func (c cluster) addShuffleHandler(ctx context.Context) error {
	home, err := harness.HadoopHome(harness.HadoopVersion)
	if err != nil {
		return err
	}
	extra := filepath.Join(c.Dir, "mapreduce")
	copyJars := exec.CommandContext(ctx, "mvn", "-q", "-B", "-f", "bench/shuffle.xml", "-Dhadoop.version="+harness.HadoopVersion,
		"-DincludeScope=runtime", "-DoutputDirectory="+extra, "dependency:copy-dependencies")
	if output, err := copyJars.CombinedOutput(); err != nil {
		return fmt.Errorf("fetching Hadoop's ShuffleHandler: %w\n%s", err, output)
	}
	classPath := []string{c.Dir + "/node1/conf", home + "/share/hadoop/common/lib/*", extra, extra + "/*"}
	c.JavaOptions = []string{"-XX:+UseParallelGC", "-cp", strings.Join(classPath, ":")}
	c.JavaLog = "WARN"
	return conf.Write(filepath.Join(extra, "mapred-site.xml"), map[string]string{
		shufflePort:                         "0",
		"mapreduce.shuffle.manage.os.cache": "false", // or it may drop from the page cache what we read again
	})
}

// startShuffleJob starts an AM that joins the service, notes its port and the application's directory, and sleeps.
func (c cluster) startShuffleJob(ctx context.Context, node *harness.Daemon) (job fetcher.Job, appDir string, err error) {
	client := load.NewClient(c.addresses())
	defer client.Close()
	app, err := client.NewApplication(ctx)
	if err != nil {
		return job, "", err
	}
	note := filepath.Join(c.Dir, "note")
	err = client.ApplicationsClient.Submit(ctx, yarn.Submission{
		ID: app.ID, Name: "shuffle", Queue: yarn.DefaultQueue,
		AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: yarn.Size(1024, 1)}},
		AM: yarn.ContainerLaunchContext{
			ServiceData: map[string][]byte{"mapreduce_shuffle": fetcher.Token()}, Env: map[string]string{"NOTE": note},
			Command: []string{"printenv LOCAL_DIRS NM_AUX_SERVICE_mapreduce_shuffle >$NOTE; exec sleep 900"},
		},
	})
	if err != nil {
		return job, "", err
	}
	job.App = app.ID
	job.Host, _, _ = net.SplitHostPort(node.Addresses[0])
	err = load.Await(ctx, waitTimeout, func() (pending, failure error) {
		var meta string
		text, _ := os.ReadFile(note)
		_, _ = fmt.Sscan(string(text), &appDir, &meta) // what is missing is waited for
		port, _ := base64.StdEncoding.DecodeString(meta)
		if len(port) < 4 { // Hadoop pads it
			return fmt.Errorf("the ApplicationMaster has noted %q, and no shuffle port", text), nil
		}
		job.Port = binary.BigEndian.Uint32(port)
		return nil, nil
	})
	return job, appDir, err
}
