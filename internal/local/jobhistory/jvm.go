package jobhistory

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"heddle/internal/listen"
	"heddle/internal/rpc"
)

const (
	mainClass = "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"

	startTimeout = 100 * time.Second // a client gives up on a call after 120
	stopTimeout  = 2 * time.Second
)

var errNoJars = errors.New("a job that has ended is known only to MapReduce's history server, whose jar was not found; " +
	"start heddle local with HADOOP_HOME set to a Hadoop installation, or with hadoop-mapreduce-client-hs in HADOOP_CLASSPATH")

// A jvm is one run of Hadoop's JobHistoryServer.
type jvm struct {
	guard       guard
	replaceable atomic.Bool

	started    chan struct{} // closed once either failure or the fields after it are set
	failure    error
	client     *rpc.Client
	webAddress string
}

// run returns when the JVM has ended.
func (j *jvm) run(ctx context.Context, s Settings, log *slog.Logger) {
	log.Info("starting MapReduce's history server", "log", s.LogFile)
	err := j.runProcess(ctx, s)
	if j.client != nil {
		j.replaceable.Store(true)
		j.client.Close()
		log.Info("MapReduce's history server has ended", "status", err)
		return
	}
	j.failure = err
	if !errors.Is(err, errNoJars) {
		j.failure = fmt.Errorf("MapReduce's history server did not start: %w; see %s", err, s.LogFile)
	}
	log.Warn(j.failure.Error())
	close(j.started)
	time.AfterFunc(retryAfter, func() { j.replaceable.Store(true) })
}

// runProcess never returns nil.
func (j *jvm) runProcess(ctx context.Context, s Settings) error {
	if err := j.guard.write(s.Dir); err != nil {
		return err
	}
	logFile, err := os.OpenFile(s.LogFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timer := time.AfterFunc(startTimeout, func() { stop(fmt.Errorf("it was not ready after %v", startTimeout)) })
	defer timer.Stop()

	output, writer := io.Pipe()
	cmd := command(ctx, s)
	cmd.Stdout = writer
	cmd.Stderr = writer
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // its state is reported below
		writer.CloseWithError(errors.New(cmd.ProcessState.String()))
	}()
	logged := io.TeeReader(output, lossyWriter{logFile})
	address, webAddress, startErr := readAddresses(logged)
	if startErr == nil {
		timer.Stop()
		j.client = rpc.NewClient(rpc.ClientConfig{Address: address, Protocol: protocolName, User: j.guard.user})
		j.webAddress = webAddress
		close(j.started)
	}
	_, exit := io.Copy(io.Discard, logged)
	switch {
	case errors.Is(startErr, errNoJars):
		return startErr
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return exit
}

// A lossyWriter ignores errors, so that a full disk costs only the log.
type lossyWriter struct{ io.Writer }

func (w lossyWriter) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

func command(ctx context.Context, s Settings) *exec.Cmd {
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java")
	}
	cmd := exec.CommandContext(ctx, java,
		"-XX:+IgnoreUnrecognizedVMOptions", "--add-opens=java.base/java.lang=ALL-UNNAMED", // which Java 8 does not know
		"-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir="+s.Dir,
		"-Dlog4j.configuration="+log4jFile, "-Dhadoop.policy.file="+policyFile,
		"-cp", s.Dir+":"+strings.Join(s.ClassPath, ":"),
		mainClass, "-conf", filepath.Join(s.Dir, siteFile),
	)
	cmd.Dir = s.Dir
	cmd.Env = s.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the user's command
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	return cmd
}

// readAddresses reads the JVM's log until that has named its ports. The JVM chooses them, since another user could take a
// port that was chosen for it, and be sent the secrets.
func readAddresses(log io.Reader) (address, webAddress string, err error) {
	web := regexp.MustCompile(`Web app /?jobhistory started at (\d+)`)
	calls := regexp.MustCompile(`Instantiated HistoryClientService at \S+:(\d+)`)
	lines := bufio.NewReader(log)
	for address == "" || webAddress == "" {
		line, err := lines.ReadString('\n')
		if err != nil {
			return "", "", err
		}
		line = strings.TrimSpace(line)
		if strings.HasSuffix(line, "ClassNotFoundException: "+mainClass) || strings.HasSuffix(line, "load main class "+mainClass) {
			return "", "", errNoJars
		}
		if match := web.FindStringSubmatch(line); match != nil {
			webAddress = net.JoinHostPort(listen.Loopback, match[1])
		}
		if match := calls.FindStringSubmatch(line); match != nil {
			address = net.JoinHostPort(listen.Loopback, match[1])
		}
	}
	return address, webAddress, nil
}
