// Package statedir says where a daemon keeps its state by default, and moves there what it finds at the old default
// under /tmp. It also has what both daemons need to keep a state file at its path while they run.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

const rootDir = "/var/lib/heddle"

// ErrNoHome says that there is no default.
var ErrNoHome = errors.New("there is no default directory for the state, since this user has no home")

// Default is systemd's state directory, else /var/lib/heddle for root, else heddle in the XDG state directory.
// It creates nothing.
func Default() (string, error) {
	dir, _, err := find(os.Geteuid())
	return dir, err
}

// DefaultForHost is Default for a daemon that runs on many hosts, which may share a home.
func DefaultForHost() (string, error) {
	dir, inHome, err := find(os.Geteuid())
	if err != nil || !inHome {
		return dir, err
	}
	host, err := os.Hostname()
	return filepath.Join(dir, host), err
}

func find(uid int) (dir string, inHome bool, err error) {
	first, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":") // a unit may name several
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case filepath.IsAbs(first):
		return first, false, nil
	case uid == 0:
		return rootDir, false, nil
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, "heddle"), true, nil
	}
	home, err := homeDir()
	if err != nil {
		return "", false, err
	}
	return filepath.Join(home, ".local", "state", "heddle"), true, nil
}

// homeDir fails when the home is missing, instead of choosing another directory: it may only be unmounted, with the state in it.
func homeDir() (string, error) {
	home := os.Getenv("HOME")
	if home == "" {
		if self, err := user.Current(); err == nil {
			home = self.HomeDir
		}
	}
	if !filepath.IsAbs(home) || home == "/" { // which container runtimes give to a user without a name
		return "", ErrNoHome
	}
	if _, err := os.Stat(home); err != nil {
		return "", fmt.Errorf("%w (%w)", ErrNoHome, err)
	}
	return home, nil
}
