package hadoopclient

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"heddle/internal/conf"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

func TestAURLArrivesAsData(t *testing.T) {
	inSite(t, nil, func(s *site) {
		s.intercept = func(_ context.Context, r fakeRequest) *frame {
			return errorFrame(nil, "<"+r.scheme+" "+r.authority+" "+r.path+">")
		}
		for u, want := range map[yarn.URL]string{
			{Scheme: "ABFS", UserInfo: "container", Host: "account", Port: -1, Path: "/a"}: "<abfs container@account /a>",
			{Scheme: "webhdfs", Host: "::1", Port: 9870, Path: "/$(x) `y` -z"}:             "<webhdfs [::1]:9870 /$(x) `y` -z>",
			{Scheme: "webhdfs", Host: "[::1]", Path: "//a/../../../b/"}:                    "<webhdfs [::1] /b>",
		} {
			wantError(s.T, stat(must(s.client.Open(s.Context(), u, storage.Credentials{})), u.Path), want)
		}
		for _, name := range []string{"relative", "/\xff", "/a\x00"} {
			if err := stat(s.open("alice"), name); !errors.Is(err, fs.ErrInvalid) {
				s.Errorf("%q: got %v", name, err)
			}
		}
	})
}

func TestWhatIsRefusedBeforeAJVMStarts(t *testing.T) {
	open := func(settings map[string]string, u yarn.URL) error {
		client := New(ReadSettings(conf.FromMap(settings).Reader()))
		client.command = func() (string, error) { return "hadoop", nil }
		_, err := client.Open(t.Context(), u, storage.Credentials{})
		return err
	}
	for u, want := range map[yarn.URL]string{
		{Scheme: "har", Host: "file-localhost"}:        keyRefused,
		{Scheme: "HTTP", Host: "host"}:                 keyRefused,
		{Scheme: "file"}:                               "never",
		{Scheme: "viewfs.overload.scheme.target.file"}: "is not a scheme",
		{Scheme: "jar:file"}:                           "is not a scheme",
		{Scheme: "gs", Host: "bucket/other"}:           "character",
		{Scheme: "gs", Host: "a@b"}:                    "character",
		{Scheme: "gs", UserInfo: "a#", Host: "b"}:      "character",
	} {
		wantError(t, open(nil, u), want)
	}
	own := map[string]string{keyRefused: "WebHDFS"}
	check(t, open(own, yarn.URL{Scheme: "har"}))
	wantError(t, open(own, yarn.URL{Scheme: "webhdfs"}), keyRefused)
}

func TestErrorsKeepTheirKindAndLoseTheirSecrets(t *testing.T) {
	settings := map[string]string{"fs.azure.account.key.store": "hunter11", "our.pin": "hunter22", conf.SensitiveKey: `\.pin$`}
	inSite(t, settings, func(s *site) {
		s.intercept = func(context.Context, fakeRequest) *frame {
			return errorFrame(fs.ErrPermission, "keys hunter11 hunter22 hunter33 at sftp://me:hunter44@host/?sv=1&sig=hunter55&op=GET")
		}
		u := yarn.URL{Scheme: "sftp", UserInfo: "me:hunter33", Host: "host"}
		err := stat(must(s.client.Open(s.Context(), u, storage.Credentials{})), "/a")
		const want = "stat /a: keys <redacted> <redacted> <redacted> at sftp://me:<redacted>@host/?sv=1&sig=<redacted>&op=GET"
		if !errors.Is(err, fs.ErrPermission) || err.Error() != want {
			s.Errorf("got %v", err)
		}
	})
}

func TestAListingCannotLeadOutOfItsDirectory(t *testing.T) {
	for _, name := range []string{"..", "", "a/../../b"} {
		inSite(t, nil, func(s *site) {
			s.intercept = func(context.Context, fakeRequest) *frame {
				return &frame{kind: kindOK, body: appendStatus(nil, storage.NewFileInfo(name, 0, 0, time.Time{}))}
			}
			_, err := s.open("alice").ReadDir("/")
			wantError(s.T, err, "not the name of a file")
		})
	}
}

func TestAStreamThatEndsEarlyIsAnError(t *testing.T) {
	inSite(t, nil, func(s *site) {
		s.intercept = func(_ context.Context, r fakeRequest) *frame {
			if r.kind == kindRead {
				return &frame{kind: kindOK, body: []byte("con")}
			}
			return nil
		}
		files := s.open("alice")
		defer files.Close()
		check(s.T, files.Publish("/file", 0o644, writing("content")))
		if _, err := io.ReadAll(must(files.Open("/file"))); !errors.Is(err, io.ErrUnexpectedEOF) {
			s.Errorf("got %v", err)
		}
	})
}

func TestAFailedWriteIsNeverCommitted(t *testing.T) {
	inSite(t, nil, func(s *site) {
		s.intercept = func(_ context.Context, r fakeRequest) *frame {
			if r.kind == kindWrite {
				return errorFrame(nil, "the quota is used up")
			}
			return nil
		}
		files := s.open("alice")
		wantError(s.T, files.Publish("/file", 0o644, func(w io.Writer) error {
			_, _ = w.Write(make([]byte, 2*chunkSize)) // a careless caller
			return nil
		}), "quota")
		if err := stat(files, "/file"); !errors.Is(err, fs.ErrNotExist) {
			s.Errorf("got %v", err)
		}
	})
}

func TestFilesMoveInChunks(t *testing.T) {
	inSite(t, nil, func(s *site) {
		s.intercept = func(_ context.Context, r fakeRequest) *frame {
			if len(r.body) > chunkSize {
				return errorFrame(nil, "too large")
			}
			return nil
		}
		files := s.open("alice")
		defer files.Close()
		content := strings.Repeat("12345678", 3*chunkSize/8)
		check(s.T, files.Publish("/file", 0o644, writing(content)))
		file := must(files.Open("/file"))
		for _, offset := range []int{len(content) + 1, 0, len(content) - 1, len(content)} {
			must(file.Seek(int64(offset), io.SeekStart))
			if got := must(io.ReadAll(file)); string(got) != content[min(offset, len(content)):] {
				s.Errorf("read %d bytes from %d", len(got), offset)
			}
		}
	})
}
