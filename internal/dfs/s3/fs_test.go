package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/storage/storagetest"
	"heddle/internal/yarn"
)

func TestConformance(t *testing.T) {
	storagetest.Run(t, start(t).open(nil), "/root", storagetest.Features{})
}

func TestDirectoriesAndMarkers(t *testing.T) {
	f := start(t)
	files := f.open(nil)
	f.check(files.MkdirAll("/a/b", 0o755))
	f.check(publish(files, "/a/b/file", nil))
	f.check(publish(files, "/implied/only", nil))
	f.check(files.MkdirAll("/implied", 0o755))
	f.wantKeys("a/b/", "a/b/file", "implied/only")

	f.wantError(files.MkdirAll("/a/b/file", 0o755), syscall.ENOTDIR)
	f.wantError(files.MkdirAll("/a/b/file/x/y", 0o755), syscall.ENOTDIR)
	f.wantError(publish(files, "/a", nil), syscall.EISDIR)
	_, err := files.Open("/a")
	f.wantError(err, syscall.EISDIR)
	_, err = files.ReadDir("/a/b/file")
	f.wantError(err, syscall.ENOTDIR)
	f.wantError(files.Remove("/a/b"), syscall.ENOTEMPTY)
	f.wantError(files.RemoveAll("/a/.."), errRemoveRoot)

	f.check(files.Remove("/implied/only"))
	f.check(files.RemoveAll("/a/b"))
	f.wantKeys("a/", "implied/")
}

func TestAListingLeavesOutKeysThatAreNotPaths(t *testing.T) {
	f := start(t)
	f.store("d/../up", "d/..", "d/./here", "d//empty", "d/old_$folder$", "d/file")
	files := f.open(nil)
	f.wantListing(files, "/d", "file")
}

func TestMkdirAllUnderADeniedAncestor(t *testing.T) {
	f := start(t)
	f.onCall("list", func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		denied := !strings.HasPrefix(r.URL.Query().Get("prefix"), "user/alice/")
		if denied {
			s3test.Refuse(w, r, http.StatusForbidden, "AccessDenied")
		}
		return denied
	})
	f.check(f.open(nil).MkdirAll("/user/alice/staging", 0o700))
	f.wantKeys("user/alice/staging/")
}

func TestStatHasTheTimeOfHeadAndReadDirThatOfTheListing(t *testing.T) {
	f := start(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Last-Modified", "Tue, 03 Feb 2026 04:05:06 GMT")
		w.Header().Set("X-Minio-Source-Mtime", "2020-01-01T00:00:00.5Z")
		w.Header().Set("Expires", "0")
		fmt.Fprint(w, `<ListBucketResult><Contents><Key>file</Key><LastModified>2026-02-03T04:05:06.789Z</LastModified></Contents>`,
			`<CommonPrefixes><Prefix>dir/</Prefix></CommonPrefixes></ListBucketResult>`)
	})
	files := f.open(nil)
	info, err := files.Stat("/file")
	f.check(err)
	before := time.Now()
	entries, err := files.ReadDir("/")
	f.check(err)
	if head, listed := info.ModTime().UnixMilli(), entries[0].ModTime().UnixMilli(); head != 1770091506000 || listed != 1770091506789 {
		t.Errorf("Stat gives %d, and ReadDir %d", head, listed)
	}
	if entries[1].ModTime().Before(before) {
		t.Errorf("a directory's time is %v, and not the present", entries[1].ModTime())
	}
}

func TestAListingResumesAfterEachFailedPage(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		f := start(t)
		f.store(slices.Concat(numbered("d/%d", 5), numbered("d/%d.d/x", 5), numbered("d/%d.d/y", 5))...)
		f.onCall("list", func(n int, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
			if r.URL.Query().Has("list-type") != (version == "2") {
				t.Errorf("version %s asked for %s", version, r.URL)
			}
			if n%2 == 0 {
				s3test.Refuse(w, r, http.StatusInternalServerError, "InternalError")
			}
			return n%2 == 0
		})
		files := f.open(values{
			"fs.s3a.paging.maximum": "3", "fs.s3a.list.version": version, "fs.s3a.retry.limit": "1", "fs.s3a.attempts.maximum": "0",
		})
		f.wantListing(files, "/d", slices.Sorted(slices.Values(append(numbered("%d", 5), numbered("%d.d/", 5)...)))...)
		if pages := len(f.calls("list")); pages < 7 {
			t.Errorf("the listing took only %d requests", pages)
		}
	}
}

func TestACancelledListingIsNotTakenForComplete(t *testing.T) {
	f := start(t)
	f.store(numbered("d/%d", 4)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	files, err := f.client(nil).Open(ctx, yarn.URL{Scheme: "s3", Host: "data"}, storage.Credentials{})
	f.check(err)
	err = files.(*fileSystem).list(minio.ListObjectsOptions{Prefix: "d/", MaxKeys: 2}, func(minio.ObjectInfo) bool {
		cancel()
		return true
	})
	f.wantError(err, context.Canceled)
}

func TestRemoveAllInBatches(t *testing.T) {
	f := start(t)
	f.store(append(numbered("d/sub/%d", 1100), "d2")...)
	f.check(f.open(nil).RemoveAll("/d"))
	f.wantKeys("d2")
	f.wantCalls("delete-batch", 5)

	f.store("d/1", "d/2")
	f.onCall("delete-batch", func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		fmt.Fprint(w, `<DeleteResult><Error><Key>d/1</Key><Code>AccessDenied</Code></Error></DeleteResult>`)
		return true
	})
	f.wantError(f.open(nil).RemoveAll("/d"), fs.ErrPermission, "s3a://data/d")
	f.check(f.open(values{"fs.s3a.multiobjectdelete.enable": "false"}).RemoveAll("/d"))
	f.wantKeys("d2")
}

func TestBadInputIsNamedAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		bucket  string
		changes values
		denied  bool
		kind    error
		texts   []string
	}{
		"missing bucket": {bucket: "absent", texts: []string{"has no bucket absent", "fs.s3a.endpoint"}},
		"wrong secret": {"data", values{"fs.s3a.bucket.data.secret.key": "hunter2"}, false, fs.ErrPermission,
			[]string{"SignatureDoesNotMatch", "fs.s3a.access.key and fs.s3a.bucket.data.secret.key"}},
		"wrong key":   {"data", values{"fs.s3a.access.key": "hunter2"}, false, fs.ErrPermission, []string{"InvalidAccessKeyId"}},
		"denied path": {"data", nil, true, fs.ErrPermission, []string{"denies access", "policy", "fs.s3a.access.key"}},
		"no keys": {"data", values{"fs.s3a.secret.key": "", "fs.s3a.aws.credentials.provider": ""}, false, fs.ErrPermission,
			[]string{"no credentials", "fs.s3a.secret.key", "AWS_ACCESS_KEY_ID", "AWS_EC2_METADATA_DISABLED"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			if c.denied {
				f.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
					s3test.Refuse(w, r, http.StatusForbidden, "AccessDenied")
				})
			}
			files, err := f.openBucket(c.bucket, c.changes)
			f.check(err)
			_, listErr := files.ReadDir("/x")
			_, openErr := files.Open("/x")
			errs := []error{
				statError(files, "/x"), listErr, openErr, files.MkdirAll("/x", 0), files.RemoveAll("/x"), files.Publish("/x", 0, nil),
			}
			for _, err := range errs {
				f.wantError(err, c.kind, append(c.texts, "s3a://"+c.bucket+"/x")...)
				if errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%v passes for a missing file", err)
				}
			}
			if requests := len(f.calls("")); requests > 2*len(errs) {
				t.Errorf("%d calls made %d requests", len(errs), requests)
			}
		})
	}
}

func TestBadURLs(t *testing.T) {
	f := start(t)
	for u, want := range map[yarn.URL]string{
		{Scheme: "s3a"}:                "s3a://BUCKET/PATH",
		{Scheme: "s3", Host: "data/x"}: "no valid bucket",
		{Scheme: "s3a", Host: "data", UserInfo: "key:hunter2"}: "fs.s3a.secret.key",
	} {
		_, err := f.client(nil).Open(t.Context(), u, storage.Credentials{})
		f.wantError(err, nil, want)
	}
	f.wantError(statError(f.open(nil), "/"+strings.Repeat("x", 1025)), nil, "1024")
	f.wantCalls("", 0)
}

func TestADirectoryWithAMarkerAndFilesIsListedOnce(t *testing.T) {
	f := start(t)
	f.store("d/", "d/a/", "d/a/file", "d/b/")
	for _, pageSize := range []string{"1", "100"} {
		f.wantListing(f.open(values{"fs.s3a.paging.maximum": pageSize}), "/d", "a/", "b/")
	}
}
