package launch

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

func sdkSpec(t *testing.T, untilEOF bool, words ...string) Spec {
	launch := yarnclient.Launch
	if untilEOF {
		launch = yarnclient.LaunchUntilEOF
	}
	spec := specIn(t.TempDir())
	var err error
	spec.Context, err = launch(words, map[string]string{"GIVEN": `a "$b" <LOG_DIR>`}, nil)
	ok(t, err)
	return spec
}

// outcome is all that an AM can learn of a container.
func outcome(t *testing.T, spec Spec, code int32) string {
	report := yarnclient.ParseRelayLog(read(t, spec.LogDir+"/"+yarnclient.RelayLog))
	return fmt.Sprintf("%d %+v %q %q", code, report, read(t, spec.LogDir+"/stdout"), read(t, spec.LogDir+"/stderr"))
}

func TestTheNodesRelaysGiveWhatTheScriptsDo(t *testing.T) {
	for _, script := range []string{
		`true`,
		`echo "$GIVEN"; env | cut -d= -f1 | sort; cat; exit 255`,
		`seq 1000; echo end >/dev/stdout; echo one >/dev/stderr; echo two >/dev/stderr`,
		`seq 100000 | tee /dev/stderr; printf 'a\0b\377\r'`,
		`echo before; exec >&- 2>&-; exit 3`,
		`for fd in $(seq 3 63); do test -e /dev/fd/$fd && echo "$fd is open"; done; grep ^Sig[BI] /proc/self/status`,
		`for s in HUP INT QUIT USR1 USR2 TERM; do trap "echo $s" $s; echo before; kill -$s 0; echo $s >&2; done`,
		`echo last words; kill 0`,
		`echo last words; kill -KILL $$`,
		`yes | head -n 1`,
		`exec setsid sh -c 'sleep 0.05; exit 7'`,
		`(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; echo later >&2) & echo early; exit 3`,
		`sleep 1000 >/dev/null 2>&1 & echo started`,
	} {
		for _, untilEOF := range []bool{true, false} {
			outcomes := map[bool]string{}
			for _, byNode := range []bool{true, false} {
				spec := sdkSpec(t, untilEOF, "/bin/sh", "-c", script)
				spec.IsAM = !byNode
				p, code := run(t, testSettings(), spec)
				if (p.relays != nil) != byNode {
					t.Fatalf("the node has relays: %v, want %v", p.relays != nil, byNode)
				}
				outcomes[byNode] = outcome(t, spec, code)
			}
			if outcomes[true] != outcomes[false] {
				t.Errorf("%s, until EOF %v:\n got %.1000s\nwant %.1000s", script, untilEOF, outcomes[true], outcomes[false])
			}
		}
	}
}

func TestACommandHasTheLocaleThatItIsGiven(t *testing.T) {
	program := t.TempDir() + "/program" // without #!, the launch script's own bash runs it
	ok(t, os.WriteFile(program, []byte(`text=é; echo "${#text} $LANG ${LC_ALL-unset} ${SEEN-}"`), 0o700))
	for _, admin := range []map[string]string{nil, {"LC_ALL": "POSIX"}, {"SEEN": "${LC_ALL:-none}"}} {
		settings := testSettings()
		settings.Inherited["LANG"] = "C.UTF-8"
		settings.Admin = admin
		printed := map[bool]string{}
		for _, byNode := range []bool{true, false} {
			spec := sdkSpec(t, true, program)
			spec.IsAM = !byNode
			run(t, settings, spec)
			printed[byNode] = read(t, spec.LogDir+"/stdout")
		}
		if printed[true] != printed[false] || !strings.Contains(printed[true], " C.UTF-8 ") {
			t.Errorf("with %v: got %q, want %q", admin, printed[true], printed[false])
		}
	}
}

func TestAContainerThatOutlivesTheNodeOrHasACgroupKeepsItsOwnRelays(t *testing.T) {
	for name, change := range map[string]func(*Settings, *Spec){
		"recovery": func(s *Settings, _ *Spec) { s.Adoptable = true },
		"cgroup":   func(_ *Settings, s *Spec) { s.Cgroup.ProcsFiles = []string{"/dev/null"} },
		"BASH_ENV": func(s *Settings, _ *Spec) { s.Admin = map[string]string{"BASH_ENV": "/dev/null"} },
	} {
		settings, spec := testSettings(), sdkSpec(t, true, "echo", "out")
		change(&settings, &spec)
		if p, code := run(t, settings, spec); p.relays != nil || code != 0 || read(t, spec.LogDir+"/stdout") != "out" {
			t.Errorf("%s: the node has relays: %v; %s", name, p.relays != nil, outcome(t, spec, code))
		}
	}
}

func TestADaemonThatHoldsAPipeEndsWithItsContainer(t *testing.T) {
	for how, want := range map[string]int32{"stop": 3, "signal": 137, "grace": 3} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			spec := sdkSpec(t, how != "grace", "/bin/sh", "-c", `setsid sh -c 'echo started; exec sleep 1000' & exit 3`)
			p, err := Start(testSettings(), spec)
			ok(t, err)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			for !hasExited(p.PID()) || read(t, spec.LogDir+"/stdout") == "" {
				time.Sleep(time.Millisecond)
			}
			switch how {
			case "stop":
				stop()
			case "signal":
				p.Signal(yarn.SignalForceful)
			}
			code, err := p.Wait(ctx)
			ok(t, err)
			if got := outcome(t, spec, code); got != fmt.Sprint(want, ` {Complete:true Stdout:8 Stderr:0 Failure:} "started" ""`) {
				t.Error(got)
			}
		})
	}
}

func TestALogThatTheNodeCannotWriteFailsTheContainer(t *testing.T) {
	spec := sdkSpec(t, true, "/bin/sh", "-c", `trap '' PIPE; until test -e ../go; do sleep 0.01; done; echo out; exit 0`)
	p, err := Start(testSettings(), spec)
	ok(t, err)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	ok(t, err)
	defer full.Close()
	ok(t, unix.Dup3(int(full.Fd()), int(p.relays.stdout.log.Fd()), unix.O_CLOEXEC), os.WriteFile(spec.WorkDir+"/../go", nil, 0o600))
	code, err := p.Wait(t.Context())
	ok(t, err)
	if got := outcome(t, spec, code); code != 1 || !strings.Contains(got, "Complete:false") || !strings.Contains(got, "no space left") {
		t.Error(got)
	}
}

func TestASlowDiskBlocksFewOfTheNodesThreads(t *testing.T) {
	var ends [2]int
	ok(t, unix.Pipe2(ends[:], unix.O_CLOEXEC)) // unlike those of os.Pipe, a write to it blocks a thread
	from, disk := os.NewFile(uintptr(ends[0]), "from"), os.NewFile(uintptr(ends[1]), "disk")
	defer from.Close()
	var writers sync.WaitGroup
	for range 2 * cap(logWrites) {
		writers.Go(func() { _ = new(relays).write(disk, make([]byte, 2<<20)) })
	}
	for deadline := time.Now().Add(time.Minute); len(logWrites) < cap(logWrites); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the writes are not counted")
		}
	}
	ok(t, from.Close())
	writers.Wait()
	ok(t, disk.Close())
}
