// Package oci runs containers in images, with runc or crun. Hadoop: DockerLinuxContainerRuntime and RuncContainerRuntime.
//
// Settings.Parse reads what a container's variables ask for. During localization, Runtime.Prepare checks its mounts and gets its
// image. At the launch, Container.HostScript writes the runtime's config.json, and a script that takes the place of
// launch_container.sh on the host.
//
// Nothing here is privileged. The runtime runs as the container's own user, in a user namespace that has only that user, so it can
// reach nothing that the user could not. It makes no cgroup, and all of its mounts end with its processes. To the rest of the node
// it is one more process of the container.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/image"
	"heddle/internal/nm/localize"
	"heddle/internal/registry"
	"heddle/internal/yarn"
)

// A Runtime prepares one node's containers. It is safe for concurrent use.
type Runtime struct {
	settings           Settings
	store              *image.Store
	localDirs, logDirs dirs.Roots
}

// New touches nothing. usable returns the local roots that can take an image.
func New(settings Settings, localDirs, logDirs dirs.Roots, usable func() dirs.Roots) *Runtime {
	return &Runtime{settings: settings, store: image.NewStore(settings.store, usable), localDirs: localDirs, logDirs: logDirs}
}

// RemoveApp forgets a finished application.
func (r *Runtime) RemoveApp(app yarn.AppID) { r.store.RemoveApp(app) }

// An Application is for whom a container is prepared.
type Application struct {
	Owner  dirs.Owner
	User   *executor.User // nil for the node's own
	Pinned string         // the digest that the image has had for this application, if any
	Logins func(context.Context) (registry.Logins, error)
}

func (a Application) uid() int {
	uid, _ := a.User.IDs()
	return uid
}

func (a Application) gid() int {
	_, gid := a.User.IDs()
	return gid
}

func (a Application) unixName() string {
	if a.User != nil {
		return a.User.Name
	}
	if own, err := user.Current(); err == nil {
		return own.Username
	}
	return a.Owner.User
}

// A Container has its image on disk, and its mounts checked. It is a launch.Runtime.
type Container struct {
	runtime *Runtime
	request *Request
	app     Application
	program program
	image   *image.Image
	// mounts are the request's, and those that every container has. Parents come first, and the image's links are resolved.
	mounts []plannedMount
}

// Prepare adds a container's image to the lease that has its local resources.
func (r *Runtime) Prepare(ctx context.Context, lease *localize.Lease, request *Request, a Application) (*Container, error) {
	f := request.family
	if int64(a.uid()) < f.minUID || int64(a.gid()) < f.minGID {
		return nil, fmt.Errorf("the container's uid %d or gid %d is below %sdocker.userremapping-uid-threshold or -gid-threshold",
			a.uid(), a.gid(), prefix)
	}
	c := &Container{runtime: r, request: request, app: a}
	var err error
	c.program, err = r.settings.findProgram(request.program)
	if err == nil && !c.program.isCrun && a.User == nil {
		err = c.program.hideCgroups()
	}
	if err == nil {
		err = c.planMounts(lease.Paths)
	}
	if err != nil {
		return nil, err
	}
	if err := c.getImage(ctx, lease); err != nil {
		return nil, fmt.Errorf("cannot use the image %.200s: %w", request.Image, err)
	}
	return c, c.checkVerifiable()
}

func (c *Container) getImage(ctx context.Context, lease *localize.Lease) (err error) {
	a := c.app
	wanted := image.Request{
		Owner: a.Owner, UID: a.uid(), Reference: c.request.reference, Pinned: a.Pinned, Logins: a.Logins, Open: a.User.Open,
	}
	if wanted.Reference == nil {
		wanted.Path = lease.Paths[strings.TrimPrefix(c.request.Image, filePrefix)]
		if wanted.Path == "" {
			return fmt.Errorf("the container has no local resource of that name; ship the file, or leave out %s", filePrefix)
		}
	}
	for _, m := range c.mounts {
		wanted.MountPoints = append(wanted.MountPoints, image.MountPoint{Path: m.destination, IsFile: m.isFile})
	}
	c.image, err = c.runtime.store.Get(ctx, lease, wanted)
	if err != nil {
		return err
	}
	if c.image.Shell == "" {
		return errNoShell
	}
	for i, resolved := range c.image.MountPoints {
		c.mounts[i].destination = resolved
	}
	sortMounts(c.mounts)
	return nil
}

var errNoShell = errors.New("it has neither bash nor /bin/sh, and a container's command is a line of shell; add one, such as busybox's")

// Digest is what the image's name has been resolved to, or "" for a file.
func (c *Container) Digest() string {
	if c.request.reference == nil {
		return ""
	}
	return c.image.Digest
}

// HasNetwork reports whether the container shares the node's network.
func (c *Container) HasNetwork() bool { return c.request.network != networkNone }

// Shell is the path of the image's best shell.
func (c *Container) Shell() string { return c.image.Shell }

// Getenv returns a variable that the image sets.
func (c *Container) Getenv(name string) (value string, set bool) {
	for _, pair := range slices.Backward(c.image.Env) {
		if value, set := strings.CutPrefix(pair, name+"="); set {
			return value, true
		}
	}
	return "", false
}

// RootDir is where the image's files are on the host.
func (c *Container) RootDir() string { return c.image.Dir }

// sortMounts puts parents first, and keeps the order of two mounts at one place.
func sortMounts(mounts []plannedMount) {
	slices.SortStableFunc(mounts, func(a, b plannedMount) int {
		return cmp.Compare(strings.Count(a.destination, "/"), strings.Count(b.destination, "/"))
	})
}
