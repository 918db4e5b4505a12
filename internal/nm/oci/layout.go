package oci

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"heddle/internal/nm/launch"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

// A plannedMount is known before the launch, so the root file system has a place for it.
type plannedMount struct {
	mount
	kind mountKind
}

type mountKind uint8

const (
	requested mountKind = iota // by the container or the operator
	procFS
	devFS
	ownTemp  // a new directory in the bundle, whose name is the source
	nodeRoot // an empty tmpfs in the place of a local or log root, to hold the container's own directories
	hostFile // read-only
	gpuOnly  // as hostFile, but only if the container has a GPU
)

// planMounts lists the mounts that every container has, and then checks and adds the requested ones, which replace those.
func (c *Container) planMounts(links map[string]string) error {
	add := func(kind mountKind, m mount) {
		c.mounts = slices.DeleteFunc(c.mounts, func(old plannedMount) bool { return old.destination == m.destination })
		c.mounts = append(c.mounts, plannedMount{m, kind})
	}
	addFromHost := func(kind mountKind, paths ...string) {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				add(kind, mount{source: path, destination: path, readOnly: true, isFile: !info.IsDir()})
			}
		}
	}
	add(procFS, mount{destination: "/proc"})
	add(devFS, mount{destination: "/dev"})
	add(ownTemp, mount{source: "tmp", destination: "/tmp"})
	add(ownTemp, mount{source: "var-tmp", destination: "/var/tmp"})
	addFromHost(hostFile, "/etc/hosts", "/etc/resolv.conf", "/sys/devices") // to find other machines, and to count processors
	addFromHost(gpuOnly, "/sys/bus", "/sys/class", "/sys/module")
	for _, root := range slices.Concat(c.runtime.localDirs, c.runtime.logDirs) {
		if root != "/tmp" && root != "/var/tmp" {
			add(nodeRoot, mount{destination: root})
		}
	}
	for _, m := range c.request.mounts {
		if source := m.source; source != "" {
			if err := c.runtime.checkMount(&m, c.request.family, c.app, links); err != nil {
				return fmt.Errorf("cannot mount %.200s: %w", source, err)
			}
		}
		add(requested, m)
	}
	sortMounts(c.mounts)
	return nil
}

// checkVerifiable refuses a mount that verifyHook could be misled about, because a container could change the way to it.
func (c *Container) checkVerifiable() error {
	for i, m := range c.mounts {
		for j, outer := range c.mounts {
			isPrivate := outer.kind == ownTemp || outer.kind == requested && outer.source == ""
			if m.identity != "" && i != j && !isPrivate && paths.Within(m.destination, outer.destination) {
				return fmt.Errorf("cannot mount %.200s inside the mount at %.200s; choose another destination", m.source, outer.destination)
			}
		}
	}
	return nil
}

// specMounts are all of the container's mounts.
func (c *Container) specMounts(p launch.ImageLaunch) (mounts []specs.Mount) {
	for _, m := range c.mounts {
		switch {
		case m.kind == procFS:
			mounts = append(mounts, specs.Mount{Destination: m.destination, Type: "proc", Source: "proc", Options: safeOptions("noexec")})
		case m.kind == devFS:
			mounts = append(mounts, devMounts(p.DeviceFiles)...)
		case m.kind == ownTemp:
			mounts = append(mounts, bind(filepath.Join(p.Bundle, m.source), m.destination, false))
		case m.kind == nodeRoot:
			mounts = append(mounts, tmpfs(m.destination, "mode=755", "size=64k"))
		case m.kind == gpuOnly && len(p.DeviceFiles) == 0:
		case m.source == "":
			mounts = append(mounts, tmpfs(m.destination, "mode=1777"))
		default:
			added := bind(m.source, m.destination, m.readOnly)
			if m.kind == requested && m.readOnly && !m.isFile && hasMountsBeneath(m.source) {
				added.Options = append(added.Options, "rro") // which Linux has had only since 5.12
			}
			mounts = append(mounts, added)
		}
	}
	return append(mounts, c.ownDirs(p)...)
}

// ownDirs are the application's directories, the container's logs, and the cache's entries for its local resources.
func (c *Container) ownDirs(p launch.ImageLaunch) (mounts []specs.Mount) {
	readOnly := map[string]bool{}
	for _, dir := range slices.Concat(p.LocalDirs, p.LogDirs) {
		readOnly[dir] = false
	}
	owner := c.app.Owner
	for _, root := range c.runtime.localDirs {
		appDir := filepath.Join(root, owner.AppDir())
		for _, target := range p.Links {
			if paths.Within(target, appDir) { // its disk may have gone out of use since
				readOnly[appDir] = false
			}
			for _, v := range []yarn.Visibility{yarn.VisibilityPublic, yarn.VisibilityPrivate} {
				cache := filepath.Join(root, owner.CacheDir(v))
				if rest, found := strings.CutPrefix(target, cache+"/"); found {
					entry, _, _ := strings.Cut(rest, "/")
					readOnly[filepath.Join(cache, entry)] = true
				}
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(readOnly)) {
		mounts = append(mounts, bind(dir, dir, readOnly[dir]))
	}
	return mounts
}

func devMounts(devices []string) []specs.Mount {
	mounts := []specs.Mount{
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755", "size=64k"}},
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666"}},
		tmpfs("/dev/shm", "mode=1777"),
	}
	for _, device := range devices {
		mounts = append(mounts, specs.Mount{Destination: device, Type: "bind", Source: device, Options: []string{"bind"}})
	}
	return mounts
}

func safeOptions(more ...string) []string { return append([]string{"nosuid", "nodev"}, more...) }

func tmpfs(destination string, options ...string) specs.Mount {
	return specs.Mount{Destination: destination, Type: "tmpfs", Source: "tmpfs", Options: safeOptions(options...)}
}

func bind(source, destination string, readOnly bool) specs.Mount {
	options := safeOptions("rbind")
	if readOnly {
		options = append(options, "ro")
	}
	if isNoExec(source) {
		options = append(options, "noexec")
	}
	return specs.Mount{Destination: destination, Type: "bind", Source: source, Options: options}
}

// verifyScript takes a log, and then a path and its identity for each mount.
const verifyScript = `log=$1; shift
while [ $# -gt 0 ]; do
  if [ "$(stat -c %d:%i -- "$1")" != "$2" ]; then
    echo "The source of a mount was replaced after the node had checked it." >>"$log"
    exit 1
  fi
  shift 2
done`

// verifyHook stops the container before its first instruction, unless each mount whose source could have been replaced shows the
// file that was checked. A hook of this kind runs the host's programs, and sees the container's mounts.
func (c *Container) verifyHook(errorLog string) *specs.Hooks {
	var checks []string
	for _, m := range c.mounts {
		if m.identity != "" {
			checks = append(checks, filepath.Join(c.image.Dir, m.destination), m.identity)
		}
	}
	if len(checks) == 0 {
		return nil
	}
	return &specs.Hooks{CreateContainer: []specs.Hook{{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", verifyScript, "verify", errorLog}, checks...), Env: []string{defaultPath},
	}}}
}
