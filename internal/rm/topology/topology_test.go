package topology

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/conf"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "racks")
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// resolver returns a Resolver whose DNS knows only the host "known", and its log.
func resolver(s Settings) (*Resolver, *strings.Builder) {
	log := new(strings.Builder)
	r := New(s, slog.New(slog.NewTextHandler(log, nil)))
	r.lookupIP = func(_ context.Context, _, host string) ([]net.IP, error) {
		if host == "known" {
			return []net.IP{net.IPv4(10, 0, 0, 1)}, nil
		}
		return nil, errors.New("no such host")
	}
	return r, log
}

func wantRacks(t *testing.T, r *Resolver, hosts, want string) {
	t.Helper()
	var racks []string
	for host := range strings.FieldsSeq(hosts) {
		racks = append(racks, r.Rack(host))
	}
	if got := strings.Join(racks, " "); got != want {
		t.Errorf("racks of %s: got %s, want %s", hosts, got, want)
	}
}

func TestTable(t *testing.T) {
	path := write(t, "\ufeff10.0.0.1\t/r1\r\n# comment\r\n\r\nNamed r2/ # why\r\nbroken\r\n")
	r, log := resolver(Settings{Table: path})
	wantRacks(t, r, "known named other", "/r1 /r2 /default-rack")
	if !strings.Contains(log.String(), "racks:5: line ignored") {
		t.Errorf("log: %s", log)
	}
	r, log = resolver(Settings{Table: path + ".absent"})
	wantRacks(t, r, "known", "/default-rack")
	if !strings.Contains(log.String(), "cannot read the rack table") {
		t.Errorf("log: %s", log)
	}
}

func TestScript(t *testing.T) {
	path := write(t, "#!/bin/sh\necho \"$@\" >>\"$0.calls\"\nfor h; do echo /r-$h; done\n")
	r, _ := resolver(Settings{Script: path})
	wantRacks(t, r, "known -x a $(b) c", "/r-10.0.0.1 /default-rack /r-a /default-rack /r-c")
	wantRacks(t, r, "c known", "/r-c /r-10.0.0.1")
	if calls, _ := os.ReadFile(path + ".calls"); string(calls) != "10.0.0.1\na\nc\n" {
		t.Errorf("the script's calls: %q", calls)
	}
}

func TestAScriptNeedsNoInterpreterLine(t *testing.T) {
	r, _ := resolver(Settings{Script: write(t, "echo /r-$1\n")})
	wantRacks(t, r, "known", "/r-10.0.0.1")
}

func TestScriptFailures(t *testing.T) {
	for body, want := range map[string]string{
		"echo oops >&2; exit 3": "exit status 3: oops",
		"echo /a /b":            "printed 2 racks for one host",
		"yes /a":                "more than the limit of 4 MiB",
	} {
		r, log := resolver(Settings{Script: write(t, "#!/bin/sh\n"+body)})
		if rack := r.Rack("known"); rack != "/default-rack" || !strings.Contains(log.String(), want) {
			t.Errorf("%s: got %s and the log %s", body, rack, log)
		}
	}
	hangs := script{write(t, "#!/bin/sh\nsleep 600\n"), 20 * time.Millisecond}
	if _, err := hangs.rack("a", "a"); err == nil || !strings.Contains(err.Error(), "no answer within") {
		t.Errorf("a script that hangs: %v", err)
	}
}

func TestAFailureIsRetriedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := resolver(Settings{})
		failure := errors.New("down")
		r.mapping = func(_, _ string) (string, error) { return "/r1", failure }
		wantRacks(t, r, "known", "/default-rack")
		failure = nil
		wantRacks(t, r, "known", "/default-rack")
		<-time.After(retryAfter)
		wantRacks(t, r, "known", "/r1")
	})
}

func TestReadSettings(t *testing.T) {
	for class, want := range map[string]struct {
		settings Settings
		warnings int
	}{
		"org.apache.hadoop.net.ScriptBasedMapping": {Settings{Script: "s"}, 1},
		"org.apache.hadoop.net.TableMapping":       {Settings{Table: "t"}, 0},
		"com.example.Mapping":                      {Settings{}, 1},
	} {
		r := conf.FromMap(map[string]string{
			"net.topology.node.switch.mapping.impl": class,
			"net.topology.script.file.name":         "s",
			"net.topology.table.file.name":          "t",
		}).Reader()
		if got := ReadSettings(r); got != want.settings || len(r.Warnings()) != want.warnings {
			t.Errorf("%s: got %+v, %v", class, got, r.Warnings())
		}
	}
	r, _ := resolver(Settings{})
	wantRacks(t, r, "known", "/default-rack")
}
