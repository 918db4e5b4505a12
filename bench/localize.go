package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

const localizeBucket = "bench"

// localizeSizes are in MB. The smaller shows each side's fixed costs, and whether a node's memory grows with a file.
var localizeSizes = []int{100, 1000}

// localize compares a node, from an application's submission to the start of its container, with `hadoop fs -get`.
func localize(ctx context.Context, s *session) error {
	server := s3test.Start(localizeBucket)
	defer server.Close()
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return err
	}
	c, err := newCluster(harness.Options{Dir: dir, Binary: sibling("heddle"), HDFS: true, S3: server})
	if err != nil {
		return err
	}
	defer c.discard()
	if err := c.startHDFS(ctx); err != nil {
		return err
	}
	for _, mb := range localizeSizes {
		if err := c.storeSource(ctx, mb); err != nil {
			return err
		}
	}
	if _, err := c.startResourceManager(ctx, harness.Heddle); err != nil {
		return err
	}
	nameNode := netip.MustParseAddrPort(c.Settings[harness.NameNodeAddress])
	return errors.Join(
		s.localizeFrom(ctx, c, "HDFS", yarn.URL{Scheme: "hdfs", Host: nameNode.Addr().String(), Port: int32(nameNode.Port())}),
		s.localizeFrom(ctx, c, "S3", yarn.URL{Scheme: "s3a", Host: localizeBucket, Port: -1}),
	)
}

// localizeFrom has a node of its own, so that its peak of memory is that of one scheme.
func (s *session) localizeFrom(ctx context.Context, c cluster, store string, u yarn.URL) error {
	node, err := c.NodeManager(harness.Heddle)
	if err != nil {
		return err
	}
	if err := node.Start(ctx); err != nil {
		return err
	}
	defer func() { _ = node.Stop() }() // its figures are taken by then
	for _, mb := range localizeSizes {
		u.Path = "/" + sourceName(mb)
		duration := metric{name: fmt.Sprintf("Fetching %d MB from %s", mb, store), unit: " ms", target: 1}
		fetch := map[build]func(context.Context, yarn.URL) (time.Duration, error){shipped: c.timeGet, heddle: c.timeLocalization}
		times := map[build][]float64{}
		for range 1 + s.runs { // the first warms the server
			for _, b := range s.builds(shipped, heddle) {
				took, err := fetch[b](ctx, u)
				if err != nil {
					return fmt.Errorf("%s, %s: %w\n%s", duration.name, b, err, harness.Tail(node.Log))
				}
				times[b] = append(times[b], took.Seconds()*1000)
			}
		}
		for b, all := range times {
			s.results.add(b, figure{metric: duration, value: median(all[1:])})
		}
		if slices.Contains(s.kinds, harness.Heddle) {
			mib, err := memoryMiB(node.PID(), residentPeak)
			if err != nil {
				return err
			}
			peak := metric{name: fmt.Sprintf("Peak memory of a node after files of %d MB from %s", mb, store), unit: " MiB"}
			s.results.add(heddle, figure{metric: peak, value: mib})
		}
	}
	return nil
}

func (c cluster) startHDFS(ctx context.Context) error {
	nameNode, err := c.NameNode(ctx)
	if err != nil {
		return err
	}
	dataNode, err := c.DataNode(1)
	if err != nil {
		return err
	}
	if err := errors.Join(nameNode.Start(ctx), dataNode.Start(ctx)); err != nil {
		return err
	}
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		if !strings.Contains(harness.Tail(dataNode.Log), "Successfully sent block report") {
			return errors.New("the DataNode has not registered"), nil
		}
		return nil, nil
	})
}

func sourceName(mb int) string { return fmt.Sprint("source", mb) }

// storeSource puts one file of random bytes in the cluster's folder, on HDFS and on S3.
func (c cluster) storeSource(ctx context.Context, mb int) error {
	size := int64(mb) * 1e6
	file, err := os.Create(filepath.Join(c.Dir, sourceName(mb)))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(file, rand.Reader, size); err != nil {
		return err
	}
	if err := c.S3.PutFrom(localizeBucket, sourceName(mb), io.NewSectionReader(file, 0, size), size); err != nil {
		return err
	}
	return c.hadoopFS(ctx, "-put", file.Name(), "/"+sourceName(mb))
}

func (c cluster) hadoopFS(ctx context.Context, args ...string) error {
	cmd, err := c.Java(ctx, harness.FullHadoop, "org.apache.hadoop.fs.FsShell", args...)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4") // the JVM's default, as `hadoop fs` has it
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("hadoop fs %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (c cluster) timeGet(ctx context.Context, u yarn.URL) (time.Duration, error) {
	local := filepath.Join(c.Dir, "copy")
	start := time.Now()
	err := c.hadoopFS(ctx, "-get", dfs.Describe(u), local)
	took := time.Since(start)
	return took, errors.Join(err, os.Remove(local))
}

// timeLocalization fails unless the container finds the right bytes.
func (c cluster) timeLocalization(ctx context.Context, u yarn.URL) (time.Duration, error) {
	files, err := dfs.NewPool(dfs.ReadSettings(conf.FromMap(c.S3.Settings()).Reader())).Open(ctx, u, storage.Credentials{User: "bench"})
	if err != nil {
		return 0, err
	}
	defer files.Close()
	resource, err := describeResource(files, yarn.LocalResource{URL: u, Type: yarn.ResourceFile, Visibility: yarn.VisibilityApplication})
	if err != nil {
		return 0, err
	}
	command := fmt.Sprintf(`cmp copy '%s' && rm "$(readlink copy)"`, filepath.Join(c.Dir, u.Path))
	took, _, err := c.timeContainer(ctx, map[string]yarn.LocalResource{"copy": resource}, command)
	return took, err
}

// timeContainer measures from an application's submission to the start of its first container, and waits for its end. The command
// must succeed. It may write files whose names start with $NOTE, which is returned.
func (c cluster) timeContainer(
	ctx context.Context, resources map[string]yarn.LocalResource, command string,
) (took time.Duration, note string, err error) {
	client := load.NewClient(c.addresses())
	defer client.Close()
	app, err := client.NewApplication(ctx)
	if err != nil {
		return 0, "", err
	}
	note = filepath.Join(c.Dir, app.ID.String())
	start := time.Now()
	err = client.ApplicationsClient.Submit(ctx, yarn.Submission{
		ID: app.ID, Name: "localize", Queue: yarn.DefaultQueue, MaxAttempts: 1,
		AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: yarn.Size(1024, 1)}},
		AM: yarn.ContainerLaunchContext{
			Resources: resources,
			Env:       map[string]string{"NOTE": note},
			Command:   []string{`touch "$NOTE.started"; ` + command + ` && touch "$NOTE.succeeded"`},
		},
	})
	if err != nil {
		return 0, "", err
	}
	err = load.Await(ctx, waitTimeout, func() (pending, failure error) {
		if _, missing := os.Stat(note + ".started"); missing == nil && took == 0 {
			took = time.Since(start)
		}
		report, err := client.App(ctx, app.ID)
		if err != nil || !report.State.Ended() {
			return errors.New("the application has not ended"), err
		}
		if _, missing := os.Stat(note + ".succeeded"); missing != nil {
			return nil, fmt.Errorf("the container did not find what it should: %s", report.Diagnostics)
		}
		if took == 0 {
			took = time.Since(start)
		}
		return nil, nil
	})
	return took, note, err
}

// describeResource adds the size and time of a resource's source.
func describeResource(files storage.FS, resource yarn.LocalResource) (yarn.LocalResource, error) {
	info, err := files.Stat(resource.URL.Path)
	if err != nil {
		return resource, err
	}
	resource.Size = info.Size()
	resource.TimestampMS = info.ModTime().UnixMilli()
	return resource, nil
}
