package hadoopclient

import (
	"archive/zip"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"heddle/internal/conf"
)

//go:generate java/build

//go:embed java/classes/heddle
var classes embed.FS

const (
	mainClass = "heddle.Main"

	// The frames have pipes of their own, because scripts, libraries and the JVM's own logging all write to stdout. Shell
	// scripts use the descriptors below 10 for themselves.
	requestsFD = 20
	repliesFD  = 21

	// By default a JVM's heap starts at 1/64 of the machine's memory, and garbage fills it. The site's own options follow this one.
	javaOptions = "-Xms16m"
)

// findCommand prefers HADOOP_HOME, since a `hadoop` script takes its libraries from there wherever it lies itself.
func findCommand() (string, error) {
	home := os.Getenv("HADOOP_HOME")
	if home != "" {
		if command, err := exec.LookPath(filepath.Join(home, "bin", "hadoop")); err == nil {
			return command, nil
		}
	}
	command, err := exec.LookPath("hadoop")
	switch {
	case err == nil:
		return command, nil
	case home != "":
		return "", fmt.Errorf("there is no `hadoop` command on PATH or in %s", filepath.Join(home, "bin"))
	}
	return "", errors.New("there is no `hadoop` command on PATH, and HADOOP_HOME is not set")
}

// A launch is all that a JVM is started with.
type launch struct {
	command    string
	confDir    string // if it is empty, the command finds its own
	properties map[string]string
	kerberos   bool
}

// newLaunch leaves out YARN's settings and ours. No FileSystem reads them, and the nodes of `heddle local` differ only in those.
func newLaunch(command string, config *conf.Config) launch {
	l := launch{command: command, confDir: config.Directory(), properties: config.Snapshot(), kerberos: config.Reader().UsesKerberos()}
	maps.DeleteFunc(l.properties, func(name, _ string) bool {
		return strings.HasPrefix(name, "yarn.") || strings.HasPrefix(name, "heddle.")
	})
	return l
}

func (l launch) configuration() (body []byte) {
	for _, name := range slices.Sorted(maps.Keys(l.properties)) {
		body = appendStrings(body, name, l.properties[name])
	}
	return body
}

// A process is the other end of the frames. Tests have one in memory.
type process struct {
	requests io.WriteCloser
	replies  io.ReadCloser
	// loaded is called at the first heartbeat.
	loaded func()
	// reap kills what is left of the process, waits for it, and says how it ended. It is called once, and last.
	reap func() string
}

// start uses `hadoop jar`, and not HADOOP_CLASSPATH, which many a hadoop-env.sh overwrites.
func (l launch) start() (*process, error) {
	dir, err := os.MkdirTemp("", "heddle-hadoop-client-") // mode 0700
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a directory that this user can write", err)
	}
	p, err := l.startFrom(dir)
	if err != nil {
		_ = os.RemoveAll(dir) // the first failure is the one to report
	}
	return p, err
}

func (l launch) startFrom(dir string) (*process, error) {
	jar := filepath.Join(dir, "heddle.jar")
	if err := errors.Join(conf.CheckOwnersInTmp(dir), writeJar(jar)); err != nil {
		return nil, err
	}
	cmd := exec.Command(l.command, "jar", jar, mainClass, fmt.Sprint("/dev/fd/", requestsFD), fmt.Sprint("/dev/fd/", repliesFD))
	cmd.Env = l.environment()
	// In a group of its own it can be killed with its children, and it outlasts a Ctrl-C, after which a command still cleans up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output := new(tail)
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = time.Second
	requests, replies, err := startWithPipes(cmd)
	if err != nil {
		return nil, err
	}

	hasLoaded := false
	loaded := func() {
		hasLoaded = true
		_ = os.RemoveAll(dir) // now, so that nothing is left if this process is killed
	}
	reap := func() string {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // before Wait, which lets another process have the id
		_ = cmd.Wait()                                      // ProcessState says the same
		_ = os.RemoveAll(dir)
		if hasLoaded { // its log may then quote any setting, also from files that only it has read
			return cmd.ProcessState.String()
		}
		return fmt.Sprintf("%v while starting; check that `%s version` works for this user; it printed: %s",
			cmd.ProcessState, l.command, output.lastLines())
	}
	return &process{requests: requests, replies: replies, loaded: loaded, reap: reap}, nil
}

// environment keeps this process's own ticket from a JVM under Kerberos. Java's HTTP client would offer it on any user's behalf.
func (l launch) environment() []string {
	env := append(os.Environ(), "HADOOP_CLIENT_OPTS="+javaOptions+" "+os.Getenv("HADOOP_CLIENT_OPTS"))
	if l.confDir != "" {
		env = append(env, "HADOOP_CONF_DIR="+l.confDir)
	}
	if l.kerberos {
		env = append(env, "KRB5CCNAME="+os.DevNull+"/none")
	}
	return env
}

func startWithPipes(cmd *exec.Cmd) (requests, replies *os.File, err error) {
	childRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childRequests.Close()
	replies, childReplies, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, requests.Close())
	}
	defer childReplies.Close()

	const firstExtraFD = 3
	cmd.ExtraFiles = []*os.File{requestsFD - firstExtraFD: childRequests, repliesFD - firstExtraFD: childReplies}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, requests.Close(), replies.Close())
	}
	return requests, replies, nil
}

func writeJar(name string) error {
	root, err := fs.Sub(classes, "java/classes")
	if err != nil {
		return err
	}
	var content bytes.Buffer
	jar := zip.NewWriter(&content)
	if err := errors.Join(jar.AddFS(root), jar.Close()); err != nil {
		return err
	}
	return os.WriteFile(name, content.Bytes(), 0o600)
}

// A tail keeps the end of what is written to it.
type tail struct {
	text      []byte
	truncated bool
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 8 << 10
	t.text = append(t.text, p...)
	if excess := len(t.text) - size; excess > 0 {
		t.text = slices.Delete(t.text, 0, excess)
		t.truncated = true
	}
	return len(p), nil
}

// lastLines leaves out stack frames, and the lines in which a JVM repeats its options, which may hold secrets.
func (t *tail) lastLines() string {
	const count = 3
	lines := strings.Split(string(t.text), "\n")
	if t.truncated {
		lines = lines[1:]
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "\t") || strings.Contains(line, "Picked up ")
	})
	if len(lines) == 0 {
		return "nothing"
	}
	return strings.Join(lines[max(0, len(lines)-count):], " / ")
}
