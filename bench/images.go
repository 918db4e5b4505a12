package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sync/errgroup"

	"heddle/internal/registry/registrytest"
	"heddle/internal/service"
)

const imageRow = "Launches from a cached image"

// imageLaunches runs /bin/true in an image with busybox: through the SDK on a real node, with each runtime that this machine can
// run, and by runc alone.
func imageLaunches(ctx context.Context, s *session) error {
	dir, err := os.MkdirTemp("", "heddle-bench-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	image := filepath.Join(dir, "busybox.tar")
	if err := writeImageAndBundle(ctx, image, dir); err != nil {
		return err
	}
	count := max(s.shape.Nodes/10, 1)
	u := realSetup(heddle)
	u.settings["yarn.nodemanager.runtime.linux.allowed-runtimes"] = "default,docker"
	u.settings["yarn.nodemanager.runtime.linux.docker.allowed-container-runtimes"] = "runc,crun"
	a := s.enter(ctx, []setup{u}, func(c *candidate) error {
		if err := c.startWithNode(ctx, func(*candidate) error { return nil }); err != nil {
			return err
		}
		_, err := c.timeAppInImage(ctx, 1, 1, image, "runc") // which caches the image
		return err
	})
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
		each := func(what string, took time.Duration) figure {
			return figure{metric: metric{name: imageRow + ": " + what, unit: " ms", unranked: true}, value: milliseconds(took) / float64(count)}
		}
		bare, err := timeBareRunc(ctx, dir, count)
		if err != nil {
			return nil, err
		}
		figures := []figure{each("each bare `runc run`", bare)}
		for _, program := range []string{"runc", "crun"} {
			if registrytest.CanRun(program) != nil {
				continue
			}
			took, err := c.timeAppInImage(ctx, count, launchesAtOnce, image, program)
			if err := errors.Join(err, service.Sleep(ctx, settleTime)); err != nil { // for the node to clean up
				return nil, err
			}
			part := metric{name: imageRow + ": with " + program + ", part of the bare rate", unit: "%", least: 50, unranked: true}
			figures = append(figures, each("each with "+program, took), figure{metric: part, value: 100 * bare.Seconds() / took.Seconds()})
		}
		return figures, nil
	}))
	return nil
}

// writeImageAndBundle saves the image, and makes dir a bundle with the same busybox and runc's own default configuration.
func writeImageAndBundle(ctx context.Context, image, dir string) error {
	layer, err := registrytest.BusyBox()
	if err := errors.Join(err, registrytest.CanRun("runc")); err != nil {
		return err
	}
	files, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer files.Close()
	unpack := exec.CommandContext(ctx, "tar", "-xf", "-", "-C", filepath.Join(dir, "rootfs"))
	unpack.Stdin = files
	err = errors.Join(
		registrytest.Save(registrytest.Image(v1.Config{}, layer), image),
		os.Mkdir(filepath.Join(dir, "rootfs"), 0o755),
		unpack.Run(),
		exec.CommandContext(ctx, "runc", "spec", "--bundle", dir, "--rootless="+strconv.FormatBool(os.Geteuid() != 0)).Run(),
	)
	config := filepath.Join(dir, "config.json")
	text, readErr := os.ReadFile(config)
	var spec specs.Spec
	if err := errors.Join(err, readErr, json.Unmarshal(text, &spec)); err != nil {
		return err
	}
	spec.Process.Terminal = false
	spec.Process.Args = []string{"/bin/true"}
	text, err = json.Marshal(spec)
	return errors.Join(err, os.WriteFile(config, text, 0o644))
}

func timeBareRunc(ctx context.Context, bundle string, count int) (time.Duration, error) {
	var group errgroup.Group
	group.SetLimit(bareAtOnce)
	state := filepath.Join(bundle, "state")
	start := time.Now()
	for i := range count {
		id := fmt.Sprint(filepath.Base(bundle), "-", i)
		group.Go(exec.CommandContext(ctx, "runc", "--root", state, "run", "--no-new-keyring", "--bundle", bundle, id).Run)
	}
	err := group.Wait()
	return time.Since(start), err
}
