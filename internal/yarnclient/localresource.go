package yarnclient

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/dfs"
	"heddle/internal/listen"
	"heddle/internal/yarn"
)

// File has the fields of the public client.File, so that each converts to the other.
type File struct {
	Path, Name string
	Archive    bool
}

var (
	archiveName = regexp.MustCompile(`(?i)\.(zip|jar|tar|tgz|tar\.gz)$`)
	// reservedNames are taken in a container's directory.
	reservedNames = []string{".", "..", "tmp", "container_tokens", "launch_container.sh",
		"default_container_executor.sh", "default_container_executor_session.sh"}
)

// ResolveFiles checks the files, and returns a LocalResource for each that points to where it is now.
func (s Site) ResolveFiles(ctx context.Context, files []File) (resolved []ShippedFile, err error) {
	paths := map[string]string{}
	ctx, cancel := context.WithCancel(ctx) // its end closes the file systems
	defer cancel()
	for _, f := range files {
		u, err := s.Files.Locate(f.Path)
		if err != nil {
			return nil, Invalidf("cannot ship %q: %v", f.Path, err)
		}
		resource, err := s.resolveFile(ctx, u, f.Archive)
		if err != nil {
			return nil, fmt.Errorf("cannot ship %q: %w", f.Path, err)
		}
		name := cmp.Or(f.Name, path.Base(u.Path))
		if strings.Contains(name, "/") || slices.Contains(reservedNames, name) {
			return nil, Invalidf("%q cannot be named %q in a container; give it another name", f.Path, name)
		}
		if other, taken := paths[name]; taken {
			return nil, Invalidf("%q and %q would both be named %q in a container; give one another name", other, f.Path, name)
		}
		paths[name] = f.Path
		resolved = append(resolved, ShippedFile{[]byte(name), resource})
	}
	return resolved, nil
}

func (s Site) resolveFile(ctx context.Context, u yarn.URL, archive bool) (r yarn.LocalResource, err error) {
	r.Type = yarn.ResourceFile
	r.Visibility = yarn.VisibilityPrivate
	r.URL, err = s.Files.Target(u) // a mount table is the client's own, and nodes need not have it
	if err != nil {
		return r, WithKind(err, ErrInvalid)
	}
	files, err := s.Pool.Open(ctx, r.URL, s.Credentials())
	if err != nil {
		return r, WithKind(err, ErrInvalid)
	}
	info, err := files.Stat(r.URL.Path)
	switch {
	case err != nil:
		return r, err
	case !info.Mode().IsRegular():
		return r, Invalidf("it is not a plain file; pack a directory as an archive")
	case archive && !archiveName.MatchString(r.URL.Path):
		return r, Invalidf("nodes unpack only .zip, .jar, .tar, .tgz and .tar.gz")
	case archive:
		r.Type = yarn.ResourceArchive
	}
	r.Size = info.Size()
	r.TimestampMS = info.ModTime().UnixMilli()
	return r, nil
}

// MustStage reports whether a file must be copied to a staging directory for the nodes to read it. Even where they see the
// original, Hadoop's nodes cannot localize a path with characters that are special to a shell.
func (s Site) MustStage(f ShippedFile) bool {
	u := f.Resource.URL
	staged := s.Staging.Scheme == "file" && strings.HasPrefix(u.Path, path.Join(s.Staging.Path, stagingPrefix))
	return u.Scheme == "file" && !staged && (s.SharesStaging() || shellSpecial.MatchString(u.Path) || s.isClosedToContainers(u.Path))
}

// isClosedToContainers reports whether containers may run as a user who cannot read a file of this machine. It is false for
// a cluster beyond loopback, whose nodes would not see a copy in the temporary directory either.
func (s Site) isClosedToContainers(file string) bool {
	r := s.Config.Reader()
	servesOthers := r.String(listen.TrustedNetworksKey, "") != "" && !r.Has(TempDirKey) // heddle local sets the second
	runsAsOwner := r.UsesKerberos() || !r.Bool("yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users", true)
	if !servesOthers || runsAsOwner && strings.HasSuffix(r.String(listen.ExecutorKey, ""), ".LinuxContainerExecutor") {
		return false
	}
	host, _, _ := net.SplitHostPort(s.Client)
	return !isWorldReadable(file) && listen.IsLoopbackHost(context.Background(), host)
}

func isWorldReadable(file string) bool {
	const othersRead, othersSearch = 0o004, 0o001
	allows := func(name string, bit fs.FileMode) bool {
		info, err := os.Stat(name)
		return err == nil && info.Mode()&bit != 0
	}
	resolved, _ := filepath.EvalSymlinks(file) // if it fails, so does Stat
	for _, name := range []string{file, resolved} {
		for dir := name; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if !allows(filepath.Dir(dir), othersSearch) {
				return false
			}
		}
	}
	return allows(file, othersRead)
}

// Stage copies a local file to a staging directory, under a name that cannot be guessed, and points the resource at the copy.
func Stage(dir dfs.Dir, r *yarn.LocalResource) error {
	source, err := dfs.Local{}.Open(r.URL.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	name := "file-" + randomName() + archiveName.FindString(r.URL.Path) // nodes unpack by the suffix
	err = dir.Put(name, 0o755, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot copy %q to %s: %w", r.URL.Path, dfs.Describe(dir.URL), err)
	}
	info, err := dir.Stat(dir.Path(name))
	if err != nil {
		return err
	}
	r.URL = dir.URL
	r.Size = info.Size()
	r.TimestampMS = info.ModTime().UnixMilli()
	r.Visibility = yarn.VisibilityApplication
	r.URL.Path = dir.Path(name)
	return nil
}
