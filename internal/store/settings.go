package store

import (
	"net/url"
	"strings"
	"time"

	"heddle/internal/conf"
)

const (
	keyDir      = "heddle.resourcemanager.state-dir"
	keyRecovery = "yarn.resourcemanager.recovery.enabled"
	keyMaxEnded = "heddle.resourcemanager.history.max-applications"
	keyMaxAge   = "heddle.resourcemanager.history.max-age-days"
)

// Settings say where state is kept, and for how long.
type Settings struct {
	Dir      string
	Durable  bool          // else Dir is not used, and the state ends with the process
	MaxEnded int           // ended applications to keep
	MaxAge   time.Duration // from an application's end
}

// ReadSettings parses the store's settings.
func ReadSettings(r *conf.Reader) Settings {
	return Settings{
		Dir:      readDir(r),
		Durable:  r.Bool(keyRecovery, true),
		MaxEnded: r.Int(keyMaxEnded, 100_000, 1, 1_000_000_000),
		MaxAge:   time.Duration(r.Int(keyMaxAge, 30, 1, 36_500)) * 24 * time.Hour,
	}
}

// readDir takes a path or a file: URL, which is how hadoop.tmp.dir is often written.
func readDir(r *conf.Reader) string {
	dir := r.String(keyDir, "${hadoop.tmp.dir}/heddle-rm-state")
	if u, err := url.Parse(dir); err == nil && u.Scheme == "file" && u.Host == "" && u.Path != "" {
		return u.Path
	}
	if dir == "" || strings.Contains(dir, ":/") {
		r.Fail(keyDir, "'"+dir+"' is not a local directory", "give a path such as /var/lib/heddle")
	}
	return dir
}
