package store

import (
	"cmp"
	"math"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/statedir"
)

const (
	keyDir      = "heddle.resourcemanager.state-dir"
	keyRecovery = "yarn.resourcemanager.recovery.enabled"
	keyClass    = "yarn.resourcemanager.store.class"
	keyMaxEnded = "heddle.resourcemanager.history.max-applications"
	keyMaxAge   = "heddle.resourcemanager.history.max-age-days"

	keyUsageMaxAge  = "heddle.resourcemanager.usage.max-age-days"
	keyUsageMaxSize = "heddle.resourcemanager.usage.max-size-mb"

	keyMaxStored = "yarn.resourcemanager.state-store.max-completed-applications"

	folderInTmpDir = "heddle-rm-state"
)

// Settings say where state is kept, and for how long.
type Settings struct {
	Dir      string        // empty if it is not set, and this user has no default
	Old      statedir.Old  // from which state is moved to Dir
	Durable  bool          // else Dir is not used, and the state ends with the process
	MaxEnded int           // ended applications to keep
	MaxAge   time.Duration // from an application's end

	UsageMaxAge   time.Duration // of the rows of usage; zero for no limit
	UsageMaxBytes int64         // likewise

	// DirFlag names the command-line flag that decides Dir, if one does and so overrides the setting.
	DirFlag string

	Guard Guard // nil if every start may go ahead

	SchedulerConf *SchedulerConfSettings // nil unless the scheduler's configuration is mutable
}

// dirChoice is what an error tells the user to change in order to get another directory.
func (s Settings) dirChoice() string { return cmp.Or(s.DirFlag, keyDir) }

func (s Settings) adviceWithoutHome() string {
	advice := "set " + keyDir + " to a directory that this user can write"
	if s.Old.Has(stateName) {
		advice += ", and move " + filepath.Join(s.Old.Dir(), stateName) + " there"
	}
	return advice
}

// ReadSettings parses the store's settings.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		Durable:  r.Bool(keyRecovery, true),
		MaxEnded: r.Int(keyMaxEnded, 100_000, 1, 1_000_000_000),
		MaxAge:   time.Duration(r.Int(keyMaxAge, 30, 1, 36_500)) * 24 * time.Hour,

		UsageMaxAge:   time.Duration(r.Int(keyUsageMaxAge, 397, 1, 36_500)) * 24 * time.Hour, // the longest 13 months
		UsageMaxBytes: int64(r.Int(keyUsageMaxSize, 512, 1, 1<<20)) << 20,
	}
	if r.Has(keyDir) || r.Has(statedir.TmpDirKey) {
		s.Dir = readDir(r)
	} else {
		s.Dir, _ = statedir.Default() // only Open needs one
		s.Old = statedir.OldDefault(r, folderInTmpDir)
	}
	return s
}

// ReadSharedSettings is ReadSettings for OpenShared.
func ReadSharedSettings(r *conf.Reader) Settings {
	s := ReadSettings(r)
	if !s.Durable {
		r.Warn(keyRecovery, "ignored, since failover always recovers applications", "")
	}
	if r.Has(keyDir) {
		r.Warn(keyDir, "ignored, since failover keeps the state in ZooKeeper", "")
	}
	if class := r.String(keyClass, "ZKRMStateStore"); !strings.HasSuffix(class, "ZKRMStateStore") {
		r.Warn(keyClass, "counts only for `heddle state import`, since failover keeps the state in ZooKeeper", "")
	}
	if !r.Has(keyUsageMaxSize) { // ZooKeeper keeps it all in its heap
		s.UsageMaxBytes = 32 << 20
	}
	completed := r.Int("yarn.resourcemanager.max-completed-applications", 1000, 1, math.MaxInt32)
	s.MaxEnded = min(s.MaxEnded, completed)
	// Sites set 0 to speed up Hadoop's takeover, and its memory still answers for ended applications. Here the store does.
	if stored := r.Int(keyMaxStored, completed, 0, math.MaxInt32); stored > 0 {
		s.MaxEnded = min(s.MaxEnded, stored)
	} else {
		r.Warn(keyMaxStored, "ignored, since with 0 no client could learn how its application ended", "")
	}
	return s
}

// readDir takes a path or a file: URL, which is how hadoop.tmp.dir is often written.
func readDir(r *conf.Reader) string {
	dir := r.String(keyDir, "${hadoop.tmp.dir}/"+folderInTmpDir)
	if u, err := url.Parse(dir); err == nil && u.Scheme == "file" && u.Host == "" && u.Path != "" {
		return u.Path
	}
	if dir == "" || strings.Contains(dir, ":/") {
		r.Fail(keyDir, "'"+dir+"' is not a local directory", "give a path such as /var/lib/heddle")
	}
	return dir
}
