package oci

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"heddle/internal/conf"
	"heddle/internal/nm/executor"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

const maxMounts = 100 // in one variable

// A mount is one that a container or the operator has asked for.
type mount struct {
	source      string // absolute, or the name of a local resource; empty for a tmpfs
	destination string
	readOnly    bool
	isDefault   bool // the operator's, which needs no permission

	// checkMount sets these, and resolves the source.
	isFile   bool
	identity string // its device and inode, if a container could put something else at its path
}

func parseMounts(list string) ([]mount, error) { return parseList(list, parseMount) }

func parseTmpfs(list string) ([]mount, error) {
	return parseList(list, func(item string) (mount, error) {
		return mount{destination: filepath.Clean(item)}, checkDestination(item)
	})
}

func parseList(list string, parse func(item string) (mount, error)) (mounts []mount, err error) {
	items := conf.SplitList(list)
	if len(items) > maxMounts {
		return nil, fmt.Errorf("it has %d mounts, over the limit of %d", len(items), maxMounts)
	}
	for _, item := range items {
		m, err := parse(item)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, m)
	}
	return mounts, nil
}

// parseMount reads SOURCE:DESTINATION[:MODE]. Hadoop: OCIContainerRuntime.USER_MOUNT_PATTERN.
func parseMount(item string) (mount, error) {
	parts := strings.Split(item, ":")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return mount{}, fmt.Errorf("%.200q is not SOURCE:DESTINATION, with or without :ro or :rw", item)
	}
	m := mount{source: parts[0], destination: filepath.Clean(parts[1]), readOnly: !filepath.IsAbs(parts[0])}
	if len(parts) == 2 {
		return m, checkDestination(parts[1])
	}
	for option := range strings.SplitSeq(parts[2], "+") {
		switch option {
		case "ro":
			m.readOnly = true
		case "rw", "private", "rprivate", "slave", "rslave":
		default:
			return m, fmt.Errorf("%.200q has the mode %.20q, and a mount can only be ro or rw, and is never shared", item, option)
		}
	}
	return m, checkDestination(parts[1])
}

func checkDestination(path string) error {
	if clean := filepath.Clean(path); !filepath.IsAbs(clean) || clean == "/" || paths.Within(clean, "/proc") {
		return fmt.Errorf("nothing can be mounted at %.200q; give an absolute path other than / and outside /proc", path)
	}
	return nil
}

// checkMount resolves a mount's source with the user's rights, and checks what it has found against the rules. The runtime will
// open that path again, also as the user, so verifyHook makes sure that it finds the same file.
func (r *Runtime) checkMount(m *mount, f *family, a Application, links map[string]string) error {
	path := m.source
	isResource := !filepath.IsAbs(path)
	if isResource {
		path = links[m.source]
	}
	if path == "" {
		return errors.New("it is neither an absolute path nor the name of one of the container's local resources")
	}
	resolved, info, err := identify(a.User, path)
	switch {
	case err != nil:
		return err
	case isResource:
		err = r.checkInCache(resolved, a)
	case !m.isDefault && !f.allows(resolved, m.readOnly):
		err = f.notAllowed(resolved, m.readOnly)
	default:
		err = r.checkNotTheNodes(resolved, m.readOnly)
	}
	if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		err = a.User.Do(func() error { return checkReadable(resolved) })
	}
	if err != nil {
		return err
	}
	m.source = resolved
	m.isFile = !info.IsDir()
	if stat := info.Sys().(*syscall.Stat_t); a.uid() == 0 || canBeReplaced(resolved) {
		m.identity = fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
	}
	return nil
}

func checkReadable(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// canBeReplaced reports whether a user other than root could change what a resolved path leads to.
func canBeReplaced(path string) bool {
	const groupOrOthersWrite = 0o022
	for path != "/" {
		path = filepath.Dir(path)
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() || info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&groupOrOthersWrite != 0 {
			return true
		}
	}
	return false
}

func (f *family) allows(path string, readOnly bool) bool {
	admits := func(rule pathRule) bool {
		if rule.pattern != nil {
			return rule.pattern.MatchString(path)
		}
		return filepath.IsAbs(rule.path) && paths.Within(path, resolve(rule.path))
	}
	return slices.ContainsFunc(f.writable, admits) || readOnly && slices.ContainsFunc(f.readable, admits)
}

func (f *family) notAllowed(path string, readOnly bool) error {
	list := "rw-mounts"
	if readOnly {
		list = "ro-mounts"
	}
	return fmt.Errorf("%.200s is not in %s.allowed.%s, in the section [%[2]s] of %[4]s", path, f.name, list, executor.FileName)
}

// checkNotTheNodes keeps other containers' files and bundles out, though sites list the node's directories among the allowed
// mounts because Hadoop needs that.
func (r *Runtime) checkNotTheNodes(path string, readOnly bool) error {
	for _, root := range slices.Concat(r.localDirs, r.logDirs) {
		if root := resolve(root); paths.Within(path, root) || paths.Within(root, path) {
			return fmt.Errorf("it overlaps the node's directory %s, of which a container gets its own part anyway; mount less", root)
		}
	}
	if dir := r.settings.confDir; !readOnly && dir != "" && (paths.Within(resolve(dir), path) || paths.Within(path, resolve(dir))) {
		return fmt.Errorf("it overlaps the node's configuration in %s; mount it with :ro", dir)
	}
	return nil
}

func (r *Runtime) checkInCache(path string, a Application) error {
	for _, root := range r.localDirs {
		for _, v := range []yarn.Visibility{yarn.VisibilityPublic, yarn.VisibilityPrivate, yarn.VisibilityApplication} {
			if paths.Within(path, filepath.Join(resolve(root), a.Owner.CacheDir(v))) {
				return nil
			}
		}
	}
	return fmt.Errorf("it leads to %.200s, which is outside the node's cache", path)
}

// resolve follows the links in a path of the operator's, if it exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
