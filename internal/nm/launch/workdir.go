package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/yarn"
)

// noCredentials is a token file that holds nothing. Java fails on an empty one.
const noCredentials = "HDTS\x00\x00\x00"

// Check refuses a launch context that could never start, before anything is fetched for it.
func Check(c yarn.ContainerLaunchContext) error {
	for link := range c.Resources {
		if !filepath.IsLocal(link) || filepath.Clean(link) == "." || strings.ContainsRune(link, 0) {
			return fmt.Errorf("the link name %.200q is not a path inside the container's directory", link)
		}
	}
	for name, value := range c.Env {
		if !IsVariableName(name) {
			return fmt.Errorf("%.200q is not a name that a shell accepts for an environment variable", name)
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the environment variable %.200s contains a NUL byte", name)
		}
	}
	if slices.ContainsFunc(c.Command, func(word string) bool { return strings.ContainsRune(word, 0) }) {
		return errors.New("the command contains a NUL byte")
	}
	return nil
}

// prepare creates a container's directories, and fills its working directory with the token file, the links to its
// localized resources, tmp and the script.
func prepare(settings Settings, spec Spec, mark uint64) error {
	if err := os.MkdirAll(spec.RecordDir, 0o700); err != nil {
		return err
	}
	for _, dir := range spec.UserDirs {
		if err := dirs.MakeUserDir(dir, spec.RunAs); err != nil {
			return err
		}
	}
	for _, dir := range spec.LogDirs {
		if err := dirs.MakeOwnedDir(dir, spec.RunAs); err != nil {
			return err
		}
	}
	return spec.RunAs.Do(func() error { return fillWorkDir(settings, spec, mark) })
}

func fillWorkDir(settings Settings, spec Spec, mark uint64) error {
	for _, dir := range slices.Concat(spec.LocalDirs, []string{spec.WorkDir}) {
		if err := os.MkdirAll(dir, 0o710); err != nil {
			return err
		}
	}
	work, err := dirs.OpenRoot(spec.WorkDir)
	if err != nil {
		return err
	}
	defer work.Close()
	if spec.Relaunch {
		removeLastLaunch(work, spec)
	}
	credentials := spec.Context.Credentials
	if len(credentials) == 0 {
		credentials = []byte(noCredentials)
	}
	if err := errors.Join(writeFile(work, tokenFile, credentials, 0o600), makeLinks(work, spec.Links)); err != nil {
		return err
	}
	if err := work.Mkdir("tmp", 0o710); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The script comes after the links, since JAVA_HOME may lead through one.
	return writeFile(work, scriptFile, script(settings, spec, mark), 0o700)
}

// removeLastLaunch deletes what the node has put in a working directory, and leaves the container's own files. Whatever cannot be
// deleted and is in the way fails the launch with its name. Hadoop: ContainerLaunch.cleanupContainerFiles.
func removeLastLaunch(work *os.Root, spec Spec) {
	_ = work.Remove(scriptFile)
	_ = work.Remove(tokenFile)
	for _, links := range []map[string]string{spec.StaleLinks, spec.Links} {
		for name, target := range links {
			if filepath.Base(name) == "*" {
				removeLinksInto(work, target)
			} else {
				_ = work.Remove(filepath.Clean(name))
			}
		}
	}
}

// removeLinksInto deletes the links that a name with * has stood for.
func removeLinksInto(work *os.Root, dir string) {
	entries, _ := fs.ReadDir(work.FS(), ".")
	for _, entry := range entries {
		if target, err := work.Readlink(entry.Name()); err == nil && filepath.Dir(target) == dir {
			_ = work.Remove(entry.Name())
		}
	}
}

// AddLink links a resource into the working directory of a running container. A link of that name stays as it is, until the
// container is launched again. Hadoop: ContainerImpl.ResourceLocalizedWhileRunningTransition.
func AddLink(user *executor.User, workDir, name, target string) error {
	return user.Do(func() error {
		work, err := dirs.OpenRoot(workDir)
		if err != nil {
			return err
		}
		defer work.Close()
		if _, err := work.Readlink(filepath.Clean(name)); err == nil {
			return nil
		}
		return makeLinks(work, map[string]string{name: target})
	})
}

// writeFile makes a new file. It opens none that exists, which could be a named pipe from another container of the same user.
func writeFile(work *os.Root, name string, content []byte, mode fs.FileMode) error {
	file, err := work.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return cmp.Or(err, file.Close())
}

func createLog(spec Spec, name string) (file *os.File, err error) {
	err = spec.RunAs.Do(func() error {
		file, err = openLog(spec, name, os.O_TRUNC)
		return err
	})
	return file, err
}

// openLog is called with the user's rights.
func openLog(spec Spec, name string, flags int) (*os.File, error) {
	// The hook of an OCI runtime appends too. Another container of the user may have put a named pipe here.
	flags |= os.O_WRONLY | os.O_CREATE | os.O_APPEND | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	mode := fs.FileMode(0o666)
	if spec.RunAs != nil {
		mode = 0o640 // as the container's umask would give
	}
	return os.OpenFile(filepath.Join(spec.LogDir, name), flags, mode)
}

// makeLinks links each localized resource into the working directory. A name that ends in * stands for each child of a
// directory, which is linked from the top of the working directory unless its name is taken. Hadoop:
// ContainerExecutor.resolveSymLinks.
func makeLinks(work *os.Root, links map[string]string) error {
	var wildcards []string
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if filepath.Base(name) == "*" {
			wildcards = append(wildcards, name)
		} else if err := makeLink(work, filepath.Clean(name), links[name]); err != nil {
			return fmt.Errorf("cannot make the link %q: %w", name, err)
		}
	}
	for _, name := range wildcards {
		children, err := os.ReadDir(links[name])
		if err != nil {
			return fmt.Errorf("cannot make the links %q: %w", name, err)
		}
		for _, child := range children {
			err := makeLink(work, child.Name(), filepath.Join(links[name], child.Name()))
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("cannot make the link %q: %w", child.Name(), err)
			}
		}
	}
	return nil
}

// makeLink makes one link. A name that leads through an earlier link cannot write into the cache, because os.Root
// follows no link out of the working directory.
func makeLink(work *os.Root, name, target string) error {
	if name == scriptFile {
		return fs.ErrExist
	}
	if parent := filepath.Dir(name); parent != "." {
		if err := work.MkdirAll(parent, 0o755); err != nil {
			return fmt.Errorf("%q must be a directory, not another resource: %w", parent, err)
		}
	}
	return work.Symlink(target, name)
}
