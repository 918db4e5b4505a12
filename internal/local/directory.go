package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"heddle/internal/conf"
)

// What a cluster puts in its directory.
const (
	confDir   = "conf"
	logFile   = "heddle.log"
	logsDir   = "logs" // of containers, by node
	workDir   = "work" // the nodes' local directories, hadoop.tmp.dir, and the names below
	racksFile = "racks"
	// lockFile shows that heddle local has made the files above, and is locked while a cluster runs. It holds the path of
	// the directory that confDir has links into.
	lockFile = ".heddle-local"

	markFile      = ".heddle-mark"      // holds the processMark of the cluster that runs here, or that was killed
	temporaryFile = ".heddle-temporary" // the directory is to be removed
	keepLogsFile  = ".heddle-keep-logs" // of a temporary directory, only workDir is to be removed

	historyServerLog = "history-server.log" // in logsDir

	// In workDir.
	historyServerDir = "history-server"
	skeinConfDir     = "skein"
	sparkJarsFile    = "spark-jars.bash"
	stagingDir       = "staging"
	stateDir         = "state" // the ResourceManager's
	portsFile        = "ports"

	coreSite, yarnSite, mapredSite = "core-site.xml", "yarn-site.xml", "mapred-site.xml"
)

// A directory holds all of a cluster's files. Earlier releases have written the same names, and their directories must still open.
type directory struct {
	path       string
	temporary  bool
	lockHandle *os.File
	locked     bool // false on a file system without locks
}

// releaseTimeout is how long a cluster that has just been killed may take to release its lock and ports.
const releaseTimeout = time.Second

var errInUse = errors.New("another cluster is running")

// openDirectory locks the directory at path, or makes a temporary one if path is empty.
func openDirectory(path string) (*directory, error) {
	open := openPersistent
	if path == "" {
		open = makeTemporary
		path = os.TempDir()
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(path, ",:$\n") {
		return nil, fmt.Errorf("%q has a comma, colon, $ or line break, which Hadoop's lists of paths cannot hold; "+
			"choose another --dir", path)
	}
	d, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --dir", err)
	}
	return d, nil
}

// openPersistent opens a --dir. If the directory was left by a temporary cluster, it is no longer treated as temporary.
func openPersistent(path string) (*directory, error) {
	d := &directory{path: path}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	if err := conf.CheckOwnersInTmp(path); err != nil { // only now, or another user could create it after the check
		return nil, err
	}
	if err := d.lock(); err != nil {
		return nil, err
	}
	if err := errors.Join(d.remove(temporaryFile, keepLogsFile), d.killPreviousRun()); err != nil {
		d.lockHandle.Close()
		return nil, err
	}
	return d, nil
}

func (d *directory) join(names ...string) string {
	return filepath.Join(d.path, filepath.Join(names...))
}

func (d *directory) has(name string) bool {
	_, err := os.Lstat(d.join(name))
	return err == nil
}

func (d *directory) lock() (err error) {
	ours := []string{confDir, logFile, logsDir, workDir, racksFile}
	if i := slices.IndexFunc(ours, d.has); i >= 0 && !d.has(lockFile) {
		return fmt.Errorf("%s is in the way, and heddle local did not make it", d.join(ours[i]))
	}
	d.lockHandle, err = os.OpenFile(d.join(lockFile), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	// A file system without locks gives another error, and is used unlocked.
	err = d.flock(unix.LOCK_EX, releaseTimeout)
	if errors.Is(err, unix.EWOULDBLOCK) {
		d.lockHandle.Close()
		return fmt.Errorf("%w in %s", errInUse, d.path)
	}
	if _, err := os.Lstat(d.lockHandle.Name()); err != nil { // another run's sweep has removed it while we waited
		d.lockHandle.Close()
		return err
	}
	return nil
}

func (d *directory) flock(how int, timeout time.Duration) (err error) {
	pollUntil(timeout, func() bool {
		err = unix.Flock(int(d.lockHandle.Fd()), how|unix.LOCK_NB)
		return !errors.Is(err, unix.EWOULDBLOCK)
	})
	d.locked = err == nil
	return err
}

// pollUntil reports whether a condition comes to hold before the timeout.
func pollUntil(timeout time.Duration, holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) >= timeout {
			return false
		}
	}
	return true
}

func (d *directory) close() error {
	defer d.lockHandle.Close()
	if d.temporary {
		return d.removeTemporary()
	}
	return d.remove(markFile)
}
