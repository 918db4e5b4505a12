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
	"strings"
	"syscall"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// useEnvironment is a job's script. It describes the tree that it finds, and then changes it as Python does: it adds a file, and
// replaces one.
const useEnvironment = `cd -P env
echo "$(cat marker) $(find . -type f | wc -l) $(find . -type f | sort | xargs cat | cksum)" >"$NOTE.found"
pwd >"$NOTE.tree"
mkdir lib/__pycache__ && echo compiled >lib/__pycache__/new && mv -f lib/__pycache__/new marker && echo compiled >lib/__pycache__/added
`

// environment times two jobs that each upload the same packed environment, from the submission to the start of the container.
func environment(ctx context.Context, s *session) error {
	dir, err := os.MkdirTemp("", "heddle-bench-")
	if err != nil {
		return err
	}
	store, err := newCluster(harness.Options{Dir: dir, Binary: sibling("heddle"), HDFS: true})
	if err != nil {
		return err
	}
	defer store.discard()
	if err := store.startHDFS(ctx); err != nil {
		return err
	}
	nameNode := netip.MustParseAddrPort(store.Settings[harness.NameNodeAddress])
	u := yarn.URL{Scheme: "hdfs", Host: nameNode.Addr().String(), Port: int32(nameNode.Port()), Path: "/staging"}
	pool := dfs.NewPool(dfs.ReadSettings(conf.FromMap(nil).Reader()))
	staging, err := pool.OpenDir(ctx, u, storage.Credentials{User: "bench"})
	if err != nil {
		return err
	}
	defer staging.Close()
	a := s.enter(ctx, []setup{realSetup(tuned), realSetup(heddle)}, func(c *candidate) error {
		c.MapReduce = true // for the HDFS client that comes with it
		return c.startWithNode(ctx, func(*candidate) error { return nil })
	})
	for _, suffix := range []string{".tar.gz", ".zip"} {
		small, smallErr := packEnvironment(ctx, suffix, max(s.environmentMB/10, 1))
		env, err := packEnvironment(ctx, suffix, s.environmentMB)
		if err := errors.Join(err, smallErr); err != nil {
			return err
		}
		a.inTurn(ctx, func(c *candidate) error { // to warm the JVMs
			_, _, err := c.timeTwoJobs(ctx, staging, small)
			return err
		})
		row := fmt.Sprintf("Submit to running, with a %s of %d MB and %d files: ", suffix, env.body.Len()/1e6, env.files)
		a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) {
			first, second, err := c.timeTwoJobs(ctx, staging, env)
			return []figure{
				{metric: metric{name: row + "the first job", unit: " ms", target: 1}, value: milliseconds(first)},
				{metric: metric{name: row + "a second job, which uploads it afresh", unit: " ms", target: 5}, value: milliseconds(second)},
			}, err
		}))
	}
	return nil
}

// timeTwoJobs uses an environment that no node has seen. It fails unless both jobs find the same, whole tree.
func (c *candidate) timeTwoJobs(ctx context.Context, staging dfs.Dir, env *packedEnvironment) (first, second time.Duration, err error) {
	marker := rand.Text()
	script := filepath.Join(c.Dir, "job.sh")
	if err := os.WriteFile(script, []byte(useEnvironment), 0o644); err != nil {
		return 0, 0, err
	}
	var took [2]time.Duration
	var found [2]string
	for i := range took {
		resource, err := upload(staging, env, marker)
		syscall.Sync() // so that no earlier writing goes on meanwhile
		if err := errors.Join(err, service.Sleep(ctx, settleTime)); err != nil {
			return 0, 0, err
		}
		var note string
		took[i], note, err = c.timeContainer(ctx, map[string]yarn.LocalResource{"env": resource}, "sh -e "+script)
		description, foundErr := os.ReadFile(note + ".found")
		tree, treeErr := os.ReadFile(note + ".tree")
		if err := errors.Join(err, foundErr, treeErr, staging.RemoveAll(filepath.Dir(resource.URL.Path))); err != nil {
			return 0, 0, err
		}
		found[i] = string(description)
		if entry := filepath.Dir(strings.TrimSpace(string(tree))); strings.HasPrefix(entry, c.Dir+"/") {
			defer os.RemoveAll(entry) // or the caches would fill the disk
		}
	}
	if found[0] != found[1] || !strings.HasPrefix(found[0], fmt.Sprint(marker, " ", env.files, " ")) {
		return 0, 0, fmt.Errorf("the jobs had to find %s and %d files, and found %q", marker, env.files, found)
	}
	return took[0], took[1], nil
}

// upload does as spark-submit does. Its staging directory is new and closed to others, which makes the archive PRIVATE.
func upload(staging dfs.Dir, env *packedEnvironment, marker string) (yarn.LocalResource, error) {
	dir := staging.Path(rand.Text())
	resource := yarn.LocalResource{URL: staging.URL, Type: yarn.ResourceArchive, Visibility: yarn.VisibilityPrivate}
	resource.URL.Path = dir + "/environment" + env.suffix
	if err := staging.MkdirAll(dir, 0o700); err != nil {
		return resource, err
	}
	if err := staging.Publish(resource.URL.Path, 0o644, func(out io.Writer) error { return env.write(out, marker) }); err != nil {
		return resource, err
	}
	return describeResource(staging, resource)
}
