package localize

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

func cacheWith(t *testing.T, settings map[string]string) *Cache {
	c := newCache(t, 0)
	c.settings.Files = dfs.ReadSettings(conf.FromMap(settings).Reader())
	c.files = dfs.NewPool(c.settings.Files)
	return c
}

// publicAt describes a source as a client does.
func publicAt(t *testing.T, c *Cache, url string, kind yarn.ResourceType) yarn.LocalResource {
	u := must(c.settings.Files.Locate(url))
	files := must(c.files.Open(t.Context(), u, storage.Credentials{}))
	defer files.Close()
	return yarn.LocalResource{
		URL: u, Type: kind, Visibility: yarn.VisibilityPublic, TimestampMS: must(files.Stat(u.Path)).ModTime().UnixMilli(),
	}
}

func TestASourceOnS3(t *testing.T) {
	server := s3test.Start("bucket")
	defer server.Close()
	ok(t, server.Put("bucket", "dir/a.zip", zipOf("a=1")))
	c := cacheWith(t, server.Settings())
	archive := publicAt(t, c, "s3a://bucket/dir/a.zip", yarn.ResourceArchive)
	path, _, err := c.fetch(t.Context(), archive, Owner{Owner: dirs.Owner{User: "alice"}}, newEntry(t))
	ok(t, err)
	if got := string(must(os.ReadFile(path + "/a"))); got != "1" {
		t.Errorf("the archive holds %q", got)
	}
	dir := publicAt(t, c, "s3a://bucket/dir", yarn.ResourceFile)
	for want, r := range map[string]yarn.LocalResource{"it changed on the source": archive, "pack it as an archive": dir} {
		r.TimestampMS -= 1000
		if _, err := localize(t, c, alice, r); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASourceBehindAMountPoint(t *testing.T) {
	target := t.TempDir()
	ok(t, os.Chmod(target, 0o755), os.Chmod(filepath.Dir(target), 0o755), os.Mkdir(target+"/closed", 0o700), os.Mkdir(target+"/local", 0o755),
		os.WriteFile(target+"/a.tgz", gzipOf(tarOf("a=1")), 0o644), os.WriteFile(target+"/closed/f", nil, 0o644))
	c := cacheWith(t, map[string]string{"fs.viewfs.mounttable.c.link./a/b": "file://" + target})
	c.roots = func() dirs.Roots { return dirs.Roots{target + "/local"} }
	archive := publicAt(t, c, "viewfs://c/a/b/a.tgz", yarn.ResourceArchive)
	path, _, err := c.fetch(t.Context(), archive, Owner{Owner: dirs.Owner{User: "alice"}}, newEntry(t))
	ok(t, err)
	if got := string(must(os.ReadFile(path + "/a"))); got != "1" {
		t.Errorf("the archive holds %q", got)
	}
	unmounted := archive
	unmounted.URL.Path = "/x/a.tgz"
	for want, r := range map[string]yarn.LocalResource{
		"it is PUBLIC":                   publicAt(t, c, "viewfs://c/a/b/closed/f", yarn.ResourceFile),
		"contains the node's own cache":  publicAt(t, c, "viewfs://c/a/b", yarn.ResourceFile),
		"fs.viewfs.mounttable.c.link./x": unmounted,
	} {
		if _, err := localize(t, c, alice, r); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
