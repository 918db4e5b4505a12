// Package dirs knows where a node keeps things on its disks, and how to remove them safely.
//
// The layout is Hadoop's, because frameworks and shuffle services find each other's files by it:
//
//	<local>/filecache/<n>/                               public resources
//	<local>/usercache/<user>/filecache/<n>/              private resources
//	<local>/usercache/<user>/appcache/<app>/             LOCAL_DIRS, until the application ends
//	<local>/usercache/<user>/appcache/<app>/filecache/   the application's resources
//	<local>/usercache/<user>/appcache/<app>/<container>/ a working directory
//	<local>/usercache/<user>/bundles/<container>/        the OCI bundle and /tmp of a container in an image
//	<local>/imagecache/<n>/                              layers and root file systems
//	<local>/nmPrivate/                                   pids and exit codes
//	<local>/nmPrivate/manifests/<n>                      what an archive was unpacked to
//	<log>/<app>/<container>/                             LOG_DIRS
package dirs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"heddle/internal/yarn"
)

const (
	fileCache  = "filecache"
	userCache  = "usercache"
	appCache   = "appcache"
	private    = "nmPrivate"
	imageCache = "imagecache"
	bundles    = "bundles"
)

// Roots are the absolute paths of a node's local or log directories (yarn.nodemanager.local-dirs or log-dirs), usually
// one on each disk.
type Roots []string

// Each joins a relative path to every root.
func (r Roots) Each(relative string) []string {
	paths := make([]string, len(r))
	for i, root := range r {
		paths[i] = filepath.Join(root, relative)
	}
	return paths
}

// Pick joins a relative path to one root. Consecutive values of n choose the roots round-robin.
func (r Roots) Pick(n uint64, relative string) string {
	return filepath.Join(r[n%uint64(len(r))], relative)
}

// Records is the directory of the pid and exit code files of containers, under one local root.
func Records(root string) string { return filepath.Join(root, private) }

// Manifests is the directory of the manifests of unpacked archives, under one local root.
func Manifests(root string) string { return filepath.Join(root, private, "manifests") }

// ImageCache is the directory of images, under one local root.
func ImageCache(root string) string { return filepath.Join(root, imageCache) }

// Owner is the application, and its user, for whom a file is kept.
type Owner struct {
	User string
	App  yarn.AppID
}

// UserDir is the user's directory, relative to a local root.
func (o Owner) UserDir() string { return filepath.Join(userCache, folderName(o.User)) }

// AppDir is the application's directory, relative to a local root.
func (o Owner) AppDir() string { return filepath.Join(o.UserDir(), appCache, o.App.String()) }

// BundleDir is the directory of a container's OCI runtime, relative to a local root. It is outside the application's directory,
// which containers in images can write in.
func (o Owner) BundleDir(id yarn.ContainerID) string {
	return filepath.Join(o.UserDir(), bundles, id.String())
}

// AppDirs lists the applications' directories under a local root. It follows no link.
func AppDirs(root string) map[yarn.AppID]string {
	found := map[yarn.AppID]string{}
	users, _ := os.ReadDir(filepath.Join(root, userCache)) // there is none before the first container
	for _, user := range users {
		dir := filepath.Join(root, userCache, user.Name(), appCache)
		if info, err := Lstat(dir); err != nil || !info.IsDir() || !user.IsDir() {
			continue
		}
		apps, _ := ReadDir(dir)
		for _, app := range apps {
			if id, err := yarn.ParseAppID(app.Name()); err == nil && app.IsDir() {
				found[id] = filepath.Join(dir, app.Name())
			}
		}
	}
	return found
}

// IsCache reports whether an entry of an application's directory holds its resources.
func IsCache(name string) bool { return name == fileCache }

// CacheDir is the directory of the localized resources of one visibility, relative to a local root.
func (o Owner) CacheDir(v yarn.Visibility) string {
	switch v {
	case yarn.VisibilityPublic:
		return fileCache
	case yarn.VisibilityPrivate:
		return filepath.Join(o.UserDir(), fileCache)
	default:
		return filepath.Join(o.AppDir(), fileCache)
	}
}

// AggregationRecord is the file in an application's log folder that says what has been aggregated. Package logs writes it.
const AggregationRecord = ".heddle-aggregation"

// LogDir is the directory of a container's logs, relative to a log root.
func LogDir(id yarn.ContainerID) string { return filepath.Join(id.Attempt.App.String(), id.String()) }

var (
	plainName       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.@-]*$`) })
	unsafeCharacter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\w@-]`) })
)

// folderName keeps an ordinary user name as it is, and gives any other a harmless name of its own. Quoting would
// not do: the name ends up in $PWD, which applications paste into commands that a shell parses again.
func folderName(user string) string {
	if len(user) <= 100 && plainName().MatchString(user) {
		return user
	}
	sum := sha256.Sum256([]byte(user))
	return fmt.Sprintf("_%.40s~%x", unsafeCharacter().ReplaceAllString(user, "_"), sum[:12])
}
