package yarnclient

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

type knownApps struct {
	protocol.ApplicationsServer
	reports []yarn.AppReport // by Seq
}

func (k knownApps) App(_ context.Context, id yarn.AppID) (yarn.AppReport, error) {
	if int(id.Seq) >= len(k.reports) {
		return yarn.AppReport{}, yarn.ErrAppNotFound.Errorf("unknown")
	}
	report := k.reports[id.Seq]
	report.ID = id
	return report, nil
}

// connectTo returns a client of a ResourceManager that gives rm's answers.
func connectTo(t *testing.T, rm protocol.ApplicationsServer, settings map[string]string) (*Client, Site) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := rpc.NewServer(rpc.ServerConfig{}, slog.New(slog.DiscardHandler))
	protocol.ServeApplications(server, nil, rm)
	go func() { _ = server.Serve(t.Context(), listener) }()
	settings["yarn.resourcemanager.address"] = listener.Addr().String()
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	settings["yarn.resourcemanager.webapp.address"] = web.Listener.Addr().String()
	site, err := LoadSite("", settings)
	if err != nil {
		t.Fatal(err)
	}
	c := New(site.Settings)
	t.Cleanup(c.Close)
	return c, site
}

func TestOnlyTheStagingOfLongEndedApplicationsIsSwept(t *testing.T) {
	long := time.Now().Add(-2 * abandonedAfter)
	c, site := connectTo(t, knownApps{reports: []yarn.AppReport{
		{State: yarn.AppKilled, Finished: long}, {State: yarn.AppKilled, Finished: time.Now()}, {State: yarn.AppRunning},
	}}, map[string]string{StagingKey: t.TempDir()})
	var dirs []string
	for seq := range int32(5) { // the last two are unknown, and each sweeps those before it
		dir, err := c.NewStaging(t.Context(), site)
		if err != nil {
			t.Fatal(err)
		}
		RecordStagingApp(dir, yarn.AppID{Cluster: 1, Seq: seq}.String())
		if err := os.Chtimes(dir.URL.Path, long, long); err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, dir.URL.Path)
	}
	for i, dir := range dirs {
		if _, err := os.Stat(dir); (err != nil) != (i == 0) {
			t.Errorf("directory %d: %v; want only the first gone", i, err)
		}
	}
}

func TestOthersCannotFindAStagedFile(t *testing.T) {
	c, site := connectTo(t, knownApps{}, map[string]string{StagingKey: t.TempDir()})
	names := map[string]bool{}
	for range 2 {
		dir, err := c.NewStaging(t.Context(), site)
		if err != nil {
			t.Fatal(err)
		}
		file := yarn.LocalResource{URL: yarn.URL{Path: "staging_test.go"}}
		if err := Stage(dir, &file); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(dir.URL.Path); err != nil || info.Mode().Perm() != 0o711 {
			t.Errorf("the directory is %v, %v", info, err)
		}
		names[filepath.Base(file.URL.Path)] = true
	}
	if len(names) != 2 {
		t.Errorf("a copy's name can be guessed: %v", names)
	}
}

// A directory on S3 always has the present time.
func TestStagingOnS3IsSwept(t *testing.T) {
	server := s3test.Start("bucket")
	defer server.Close()
	settings := server.Settings()
	settings["fs.defaultFS"] = "s3a://bucket"
	c, site := connectTo(t, knownApps{reports: []yarn.AppReport{
		{State: yarn.AppKilled, Finished: time.Now().Add(-2 * abandonedAfter)}, {State: yarn.AppRunning},
	}}, settings)
	var want []string
	for seq := range int32(2) {
		dir, err := c.NewStaging(t.Context(), site)
		if err != nil {
			t.Fatal(err)
		}
		app := yarn.AppID{Cluster: 1, Seq: seq}.String()
		RecordStagingApp(dir, app)
		want = []string{"tmp/", dir.URL.Path[1:] + "/", dir.Path(app)[1:]}
	}
	if keys, err := server.Keys("bucket"); !slices.Equal(keys, want) {
		t.Errorf("the bucket holds %q, %v; want %q", keys, err, want)
	}
}
