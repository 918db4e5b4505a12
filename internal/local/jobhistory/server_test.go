package jobhistory

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"heddle/internal/listen"
	"heddle/internal/pb/field"
	"heddle/internal/rpc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*Server
	t      *testing.T
	home   string
	client *rpc.Client
	stop   func()
}

// start runs a Server whose `java` notes its pid and then runs the script.
func start(t *testing.T, script string) *fixture {
	f := &fixture{t: t, home: t.TempDir()}
	t.Setenv("JAVA_HOME", f.home)
	check(t, os.Mkdir(filepath.Join(f.home, "bin"), 0o755))
	check(t, os.WriteFile(filepath.Join(f.home, "bin/java"), []byte("#!/bin/sh\necho $$ >>../pids\n"+script), 0o755))
	var err error
	f.Server, err = Listen(t.Context(), Settings{
		Address: "127.0.0.1:0", WebAddress: "127.0.0.1:0", Access: listen.Access{AnyLocalUser: true}, User: "ada",
		Dir: filepath.Join(f.home, "private"), LogFile: filepath.Join(f.home, "log"),
	}, slog.New(slog.DiscardHandler))
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- f.Run(ctx) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-ended)
	})
	t.Cleanup(f.stop)
	f.client = rpc.NewClient(rpc.ClientConfig{Address: f.Address(), Protocol: protocolName, User: "ada"})
	t.Cleanup(f.client.Close)
	return f
}

func (f *fixture) pids() (pids []int) {
	text, _ := os.ReadFile(filepath.Join(f.home, "pids")) // missing before the first start
	for _, word := range strings.Fields(string(text)) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

const reportRequest = "\x0a\x02\x10\x01"

// report returns all that getJobReport answers.
func (f *fixture) report() (reply string, err error) {
	err = f.client.CallBytes(f.t.Context(), "getJobReport", []byte(reportRequest), func(encoded []byte) error {
		reply = string(encoded)
		return nil
	})
	return reply, err
}

func (f *fixture) get(path string) (*http.Response, string) {
	response, err := http.Get("http://" + f.WebAddress() + path)
	check(f.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	check(f.t, err)
	return response, string(page)
}

// fakeJVM opens the two ports, and returns a script that logs them. Its reports have the caller's name, and its pages the cookie.
func fakeJVM(t *testing.T) (script string) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", r.Header.Get("Cookie"))
		fmt.Fprint(w, r.URL.Path, " ", r.Header.Get("Cookie"))
	}))
	t.Cleanup(web.Close)
	calls, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := rpc.NewServer(rpc.ServerConfig{}, slog.New(slog.DiscardHandler))
	server.Register(protocolName, rpc.Methods{"getJobReport": func(ctx context.Context, delimited []byte) (proto.Message, error) {
		if string(delimited[1:]) != reportRequest {
			return nil, fmt.Errorf("the request has become %q", delimited)
		}
		report := field.Text(nil, 11, "http://elsewhere:1/jobhistory/job/job_1_0001")
		reply := new(emptypb.Empty)
		reply.ProtoReflect().SetUnknown(field.Text(nil, 1, field.Text(report, 9, rpc.CallerOf(ctx).User)))
		return reply, nil
	}})
	go server.Serve(t.Context(), calls) //nolint:errcheck // the calls would fail
	return fmt.Sprintf("echo Web app jobhistory started at %d.\necho Instantiated HistoryClientService at localhost/%s\nexec sleep 600\n",
		listen.Number(web.Listener), calls.Addr())
}

func TestOneJVMStartsOnDemandAndEndsWithTheServer(t *testing.T) {
	f := start(t, fakeJVM(t))
	if pids := f.pids(); pids != nil {
		t.Fatalf("%v started before any request", pids)
	}
	reply, err := f.report()
	check(t, err)
	if !strings.HasSuffix(reply, "http://"+f.WebAddress()+"/jobhistory/job/job_1_0001") {
		t.Errorf("the report %q does not end with our link", reply)
	}
	policy, err := os.ReadFile(filepath.Join(f.home, "private", policyFile))
	check(t, err)
	if name := f.current.guard.user; !strings.Contains(reply, name) || !strings.Contains(string(policy), ">"+name+"<") {
		t.Errorf("the call %q and the policy %s do not share the secret name", reply, policy)
	}
	response, page := f.get("/jobhistory")
	if !strings.HasPrefix(page, `/jobhistory hadoop.auth="u=ada&`) || len(response.Cookies()) > 0 {
		t.Errorf("the page is %q, with the cookies %v", page, response.Cookies())
	}
	f.stop()
	if pids := f.pids(); len(pids) != 1 || syscall.Kill(pids[0], 0) == nil {
		t.Errorf("started %v; want one process, which has ended", pids)
	}
}

func TestAKilledJVMIsReplaced(t *testing.T) {
	f := start(t, fakeJVM(t))
	_, err := f.report()
	check(t, err)
	check(t, syscall.Kill(f.pids()[0], syscall.SIGKILL))
	for !f.current.replaceable.Load() {
		time.Sleep(time.Millisecond)
	}
	_, err = f.report()
	check(t, err)
	if pids := f.pids(); len(pids) != 2 {
		t.Errorf("started %v, want two", pids)
	}
}

func TestAFailedStartIsAnErrorThatSaysWhy(t *testing.T) {
	for script, want := range map[string]string{
		"echo Error: Could not find or load main class " + mainClass + " >&2; exit 1": "start heddle local with HADOOP_HOME set",
		"exit 3": "did not start: exit status 3; see ",
	} {
		f := start(t, script)
		if _, err := f.report(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the call gives %v, want %q", script, err, want)
		}
		if response, page := f.get("/"); response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(page, want) {
			t.Errorf("%s: the page is %s, %q; want %q", script, response.Status, page, want)
		}
	}
}

func TestOnlyLinksToItsJobsAreFixed(t *testing.T) {
	f := start(t, "")
	port := fmt.Sprint(":", listen.Number(f.web))
	for link, want := range map[string]string{
		"http://laptop" + port + "/jobhistory/job/job_1_0001": "http://127.0.0.1" + port + "/jobhistory/job/job_1_0001",
		"http://laptop" + port + "/other":                     "http://laptop" + port + "/other",
		"http://site:1/jobhistory/job/job_1_0001":             "http://site:1/jobhistory/job/job_1_0001",
		"N/A": "N/A",
	} {
		if got := f.FixLink(link); got != want {
			t.Errorf("%s became %s, want %s", link, got, want)
		}
	}
}
