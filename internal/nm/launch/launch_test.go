package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"heddle/internal/yarn"
)

func ok(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func testSettings() Settings {
	return Settings{
		Inherited: map[string]string{"PATH": os.Getenv("PATH")}, Home: "/home/",
		KillDelay: 50 * time.Millisecond, TailBytes: 64,
	}
}

// bothWays runs a test without the wrapper, and with it.
func bothWays(t *testing.T, test func(*testing.T, Settings)) {
	settings := testSettings()
	t.Run("bare", func(t *testing.T) { test(t, settings) })
	settings.Adoptable = true
	t.Run("adoptable", func(t *testing.T) { test(t, settings) })
}

func specIn(dir string, command ...string) Spec {
	return Spec{
		ID:   yarn.ContainerID{Attempt: yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 2}, Number: 1}, ID: 3},
		User: "alice", Node: yarn.NodeID{Host: "n1", Port: 7}, HTTPPort: 8, Context: yarn.ContainerLaunchContext{Command: command},
		WorkDir: dir + "/app/work", LogDir: dir + "/logs", RecordDir: dir,
		LocalDirs: []string{dir + "/app"}, UserDirs: []string{dir}, LogDirs: []string{dir + "/logs"},
	}
}

func run(t testing.TB, settings Settings, spec Spec) (*Process, int32) {
	t.Helper()
	p, err := Start(settings, spec)
	ok(t, err)
	code, err := p.Wait(t.Context())
	ok(t, err)
	return p, code
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	ok(t, err)
	return strings.TrimSuffix(string(data), "\n")
}

// output runs a container that must succeed, and returns what it printed.
func output(t *testing.T, settings Settings, spec Spec) string {
	t.Helper()
	if p, code := run(t, settings, spec); code != 0 {
		t.Fatal(p.Diagnostics(code))
	}
	return read(t, filepath.Join(spec.LogDir, prelaunchOut))
}

func TestTheEnvironment(t *testing.T) {
	t.Setenv("OF_THE_NODE", "leaked")
	dir, settings := t.TempDir(), testSettings()
	settings.Inherited["TZ"], settings.Inherited["LANG"], settings.Inherited["TEXT"] = "UTC", "C", `$(x) "'`
	settings.Admin = map[string]string{"ARENA": "$ARENA", "MINE": "$MINE", "LIBS": "/admin/$TZ"}
	settings.NodeEnv = map[string]string{"ARENA": "4", "MINE": "4"}
	spec := specIn(dir, "env")
	spec.Context.Env = map[string]string{
		"A": "${B}/a", "B": "{{C}}<CPS>b", "C": "$PWD/c", "LOGS": "<LOG_DIR>/gc", "TZ": "CET", "SHELLED": "$(echo $USER)",
		"CONTAINER_ID": "forged", "X": "$Y", "Y": "y$X", "LIBS": "/app", "MINE": "2", "LANG": "$LANG.UTF-8", "RAW": `\$A`,
	}
	got := "\n" + output(t, settings, spec) + "\n"
	for _, want := range []string{
		"A=DIR/app/work/c:b/a", "LOGS=DIR/logs/gc", "TZ=CET", "SHELLED=alice", `TEXT=$(x) "'`, "X=y", "LANG=C.UTF-8", "RAW=$A",
		"ARENA=4", "MINE=2", "LIBS=/app:/admin/CET", "CONTAINER_ID=container_1_0002_01_000003", "NM_HOST=n1", "NM_PORT=7",
		"NM_HTTP_PORT=8", "HOME=/home/", "LOGNAME=alice", "LOCAL_DIRS=DIR/app", "LOCAL_USER_DIRS=DIR/", "LOG_DIRS=DIR/logs",
		"HADOOP_TOKEN_FILE_LOCATION=DIR/app/work/container_tokens",
	} {
		want = strings.ReplaceAll(want, "=DIR", "="+dir)
		if !strings.Contains(got, "\n"+want+"\n") {
			t.Errorf("no %s in:%s", want, got)
		}
	}
	if strings.Contains(got, "leaked") {
		t.Errorf("the node's own environment got through:%s", got)
	}
}

func TestTheCommandIsParsedTwice(t *testing.T) {
	for command, want := range map[string]string{
		`printf %s. '{{USER}} b' c`:         "alice b.c.",
		`printf %s. "a b"`:                  "a.", // the quotes end the outer ones, as on Hadoop
		`printf %s. '\$USER' \"x  y\"`:      "$USER.x  y.",
		`echo $((JVM_PID-$$)) \$((\$$-$$))`: "0 0",
		`ls -d tmp; cat container_tokens`:   "tmp\n" + noCredentials,
	} {
		if got := output(t, testSettings(), specIn(t.TempDir(), command)); got != want {
			t.Errorf("%s printed %q, want %q", command, got, want)
		}
	}
}

func TestOurOwnPathsAndNamesStayText(t *testing.T) {
	const odd = "a b$(echo x)`echo y`'\"\\;*é"
	dir := filepath.Join(t.TempDir(), odd)
	spec := specIn(dir, `printf '%s\n' <LOG_DIR> '<LOG_DIR>' \"<LOG_DIR>\" "<LOG_DIR>" \"\$L\" \"\$USER\"; cat \"\$USER\" 2><LOG_DIR>/stderr`)
	spec.User, spec.Context.Env, spec.Links = odd, map[string]string{"L": "<LOG_DIR>"}, map[string]string{odd: dir + "/file"}
	ok(t, os.Mkdir(dir, 0o700), os.WriteFile(dir+"/file", []byte("linked"), 0o600))
	if got, want := output(t, testSettings(), spec), strings.Repeat(spec.LogDir+"\n", 5)+odd+"\nlinked"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAddOpensFollowsTheJavaInUse(t *testing.T) {
	javaHome := func(version string) string {
		home := t.TempDir()
		ok(t, os.WriteFile(home+"/release", fmt.Appendf(nil, "X=1\nJAVA_VERSION=%q\n", version), 0o600))
		return home
	}
	for _, tc := range []struct{ node, own, want string }{
		{"1.8.0_402", "", ""}, {"11.0.2", "", ""}, {"17.0.9", "", addOpens}, {"21", "1.8.0", ""}, {"1.8.0", "25", addOpens},
	} {
		settings, spec := testSettings(), specIn(t.TempDir(), "echo", "<ADD_OPENS>")
		settings.JavaHome = javaHome(tc.node)
		if tc.own != "" {
			spec.Links, spec.Context.Env = map[string]string{"jdk": javaHome(tc.own)}, map[string]string{"JAVA_HOME": "{{PWD}}/jdk"}
		}
		if got := output(t, settings, spec); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestLinks(t *testing.T) {
	cache := t.TempDir()
	ok(t, os.WriteFile(cache+"/one", []byte("1"), 0o600), os.WriteFile(cache+"/two", []byte("2"), 0o600))
	spec := specIn(t.TempDir(), "cat a/b/c one two")
	spec.Links = map[string]string{"a/b/c": cache + "/two", "libs/*": cache, "two": cache + "/one"}
	if got := output(t, testSettings(), spec); got != "211" {
		t.Errorf("got %q, want 211", got)
	}
	for _, name := range []string{"dir/planted", scriptFile, tokenFile} {
		spec = specIn(t.TempDir(), "true")
		spec.Links = map[string]string{"dir": cache, name: cache + "/one"}
		if _, err := Start(testSettings(), spec); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("link %s: got %v, want it refused by name", name, err)
		}
	}
	if entries, _ := os.ReadDir(cache); len(entries) != 2 || read(t, cache+"/one") != "1" {
		t.Errorf("the cache was written to: %v", entries)
	}
}

func TestCheckNamesWhatCouldNeverStart(t *testing.T) {
	link := func(name string) yarn.ContainerLaunchContext {
		return yarn.ContainerLaunchContext{Resources: map[string]yarn.LocalResource{name: {}}}
	}
	for want, c := range map[string]yarn.ContainerLaunchContext{
		`"a/../../b"`: link("a/../../b"), `"/etc/x"`: link("/etc/x"), `name ""`: link(""), `"a/.."`: link("a/.."),
		`"a;b"`:   {Env: map[string]string{"a;b": ""}},
		"V cont":  {Env: map[string]string{"V": "\x00"}},
		"command": {Command: []string{"a\x00"}},
	} {
		if err := Check(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s named", err, want)
		}
	}
}

func TestAFailureIsRecordedAndExplained(t *testing.T) {
	bothWays(t, func(t *testing.T, settings Settings) {
		spec := specIn(t.TempDir(), `echo early >&2; (seq 1000; printf 'the \377cause') 2>&1 ><LOG_DIR>/AppMaster.stderr; exit 7`)
		p, code := run(t, settings, spec)
		got := p.Diagnostics(code)
		if !strings.Contains(got, "Exit code: 7\n") || !strings.Contains(got, "prelaunch.err :\nearly\n") ||
			!strings.HasSuffix(got, "1000\nthe \uFFFDcause\n") || strings.Contains(got, "900") {
			t.Errorf("diagnostics:\n%s", got)
		}
		if settings.Adoptable {
			if pid, exit := read(t, p.record+pidSuffix), read(t, p.record+exitSuffix); pid != fmt.Sprint(p.tree.session) || exit != "7" {
				t.Errorf("recorded pid %s and exit code %s", pid, exit)
			}
		}
		if _, code := run(t, settings, specIn(t.TempDir(), "kill -9 $$")); code != 137 {
			t.Errorf("a killed command gave %d, want 137", code)
		}
	})
}

// startHolding starts a shell script whose processes all inherit one end of a pipe, and waits until they have written
// the given number of lines to it. The pipe reads as ended once they are all gone.
func startHolding(t *testing.T, settings Settings, lines int, script string) (*Process, func() string) {
	dir := t.TempDir()
	ok(t, syscall.Mkfifo(dir+"/pipe", 0o600), os.WriteFile(dir+"/script", []byte(script), 0o600))
	p, err := Start(settings, specIn(dir, "exec /bin/bash", dir+"/script", ">"+dir+"/pipe"))
	ok(t, err)
	pipe, err := os.Open(dir + "/pipe")
	ok(t, err)
	t.Cleanup(func() { pipe.Close() })
	reader := bufio.NewReader(pipe)
	for range lines {
		_, err := reader.ReadString('\n')
		ok(t, err)
	}
	return p, func() string {
		_ = pipe.SetReadDeadline(time.Now().Add(20 * time.Second)) // macOS has none for a pipe
		rest, err := io.ReadAll(reader)
		if err != nil {
			t.Fatalf("a process has survived: %v", err)
		}
		return string(rest)
	}
}

func stop(t *testing.T, p *Process) int32 {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	code, err := p.Wait(ctx)
	ok(t, err)
	return code
}

// strays ignore SIGTERM: a child, one in its own group, and an orphan in its own session with no environment.
const strays = `stray='trap "" TERM; echo up; exec sleep 60'
sh -c "$stray" &
(set -m; sh -c "$stray" &)
(env -i PATH="$PATH" setsid sh -c "$stray" &)
`

func needsMarks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a place for the mark")
	}
}

func TestStopEndsEveryProcessAndNoOther(t *testing.T) {
	needsMarks(t)
	bothWays(t, func(t *testing.T, settings Settings) {
		neighbour, _ := startHolding(t, settings, 1, "trap 'exit 9' QUIT; echo up; while :; do sleep 0.01; done")
		p, rest := startHolding(t, settings, 4, strays+"trap '' TERM; echo up; sleep 60")
		if code := stop(t, p); code != 137 {
			t.Errorf("exit code %d, want 137", code)
		}
		rest()
		neighbour.Signal(yarn.SignalThreadDump)
		if code, _ := neighbour.Wait(t.Context()); code != 9 {
			t.Errorf("the neighbour ended with %d, want it alive until its own signal", code)
		}
	})
}

func TestStraysEndWithTheMainProcess(t *testing.T) {
	needsMarks(t)
	bothWays(t, func(t *testing.T, settings Settings) {
		p, rest := startHolding(t, settings, 3, strays+"until [ -e ../../leave ]; do sleep 0.01; done")
		ok(t, os.WriteFile(filepath.Dir(p.record)+"/leave", nil, 0o600))
		if code, err := p.Wait(t.Context()); code != 0 || err != nil {
			t.Errorf("got %d, %v", code, err)
		}
		rest()
	})
}

func TestStopGivesTimeToCleanUpButDoesNotWaitItOut(t *testing.T) {
	bothWays(t, func(t *testing.T, settings Settings) {
		settings.KillDelay = time.Hour
		p, rest := startHolding(t, settings, 1, "trap 'echo tidy; exit 5' TERM; echo up; while :; do sleep 0.01; done")
		if code, said := stop(t, p), rest(); code != 5 || said != "tidy\n" || settings.Adoptable && read(t, p.record+exitSuffix) != "5" {
			t.Errorf("exit code %d after saying %q", code, said)
		}
	})
}

func TestALaterRunKillsLeftovers(t *testing.T) {
	needsMarks(t)
	bothWays(t, func(t *testing.T, settings Settings) {
		p, rest := startHolding(t, settings, 3, strays+"sleep 60")
		ok(t, KillLeftovers(settings, filepath.Dir(p.record), nil))
		rest()
		stop(t, p)
	})
}

// BenchmarkLaunch sets a container's whole life, with its directories, beside a bare shell.
func BenchmarkLaunch(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			ok(b, exec.Command("/bin/bash", "-c", "/bin/true").Run())
		}
	})
	b.Run("container", func(b *testing.B) {
		spec := specIn(b.TempDir(), "/bin/true")
		for b.Loop() {
			p, _ := run(b, testSettings(), spec)
			p.RemoveRecords()
			ok(b, os.RemoveAll(spec.WorkDir), os.RemoveAll(spec.LogDir))
		}
	})
}
