package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"heddle/internal/nm/dirs"
)

// What a cluster puts in its directory.
const (
	confDir   = "conf"
	logFile   = "heddle.log"
	logsDir   = "logs" // of containers, by node
	workDir   = "work" // the nodes' local directories, staging, and hadoop.tmp.dir
	racksFile = "racks"
	// claimFile says that the names above are ours, and is locked while a cluster runs. It holds the path of the
	// directory that confDir has links into.
	claimFile = ".heddle-local"

	stagingDir = "staging" // in workDir

	coreSite, yarnSite, mapredSite = "core-site.xml", "yarn-site.xml", "mapred-site.xml"
)

type directory struct {
	path      string
	temporary bool
	keepLogs  bool
	claim     *os.File
}

// openDirectory claims the directory at path, or a temporary one if path is empty.
func openDirectory(path string) (d *directory, err error) {
	d = &directory{temporary: path == ""}
	if d.temporary {
		path = os.TempDir()
	}
	if d.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if strings.ContainsAny(d.path, ",:$\n") {
		return nil, fmt.Errorf("%q has a comma, colon, $ or line break, which Hadoop's lists of paths cannot hold; choose another --dir", d.path)
	}
	if d.temporary {
		d.path, err = os.MkdirTemp(d.path, "heddle-local-")
	} else {
		err = os.MkdirAll(d.path, 0o755)
	}
	if err == nil {
		err = d.lock()
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --dir", err)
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
	if i := slices.IndexFunc(ours, d.has); i >= 0 && !d.has(claimFile) {
		return fmt.Errorf("%s is in the way, and heddle local did not make it", d.join(ours[i]))
	}
	if d.claim, err = os.OpenFile(d.join(claimFile), os.O_RDWR|os.O_CREATE, 0o644); err != nil {
		return err
	}
	// A file system without locks gives another error, and is used unlocked.
	if err := unix.Flock(int(d.claim.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		d.claim.Close()
		return fmt.Errorf("another cluster is running in %s", d.path)
	}
	return nil
}

// linkConf makes the user's files part of the cluster's configuration, but for the three that the cluster writes.
// They are links, so that a refresh sees the user's edits.
func (d *directory) linkConf(from string) error {
	if err := errors.Join(os.MkdirAll(d.join(confDir), 0o755), d.unlinkConf(), d.removeLog4j()); err != nil || from == "" {
		return err
	}
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	if sameFile(from, d.join(confDir)) {
		return fmt.Errorf("--conf %s is where this cluster writes its own configuration; keep your files in another directory", from)
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(d.join(claimFile), []byte(from), 0o644); err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == coreSite || name == yarnSite || name == mapredSite || sameFile(from, d.path) && name == confDir {
			continue
		}
		if err := os.Symlink(filepath.Join(from, name), d.join(confDir, name)); err != nil {
			return fmt.Errorf("%w; remove one of the two", err)
		}
	}
	return nil
}

// unlinkConf removes the links that the last cluster here made, and nothing else.
func (d *directory) unlinkConf() error {
	from, err := io.ReadAll(d.claim)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(d.join(confDir))
	for _, entry := range entries {
		link := d.join(confDir, entry.Name())
		if target, _ := os.Readlink(link); len(from) > 0 && target == filepath.Join(string(from), entry.Name()) {
			err = errors.Join(err, os.Remove(link))
		}
	}
	return err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (d *directory) close() error {
	defer d.claim.Close()
	switch {
	case !d.temporary:
		return nil
	case d.keepLogs:
		return dirs.Remove(d.join(workDir))
	}
	return dirs.Remove(d.path)
}
