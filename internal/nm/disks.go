package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/logs"
	"heddle/internal/nm/space"
	"heddle/internal/yarn"
)

// A diskManager looks after the node's local and log directories: it locks them, clears what an earlier run left in
// them, and has package health say which are usable. It knows nothing of containers.
//
// Its fields do not change once open has begun. The checker and the locks do their own locking. Methods that check the
// disks may wait for a container to be killed, so their callers must not hold the containerManager's lock.
// Hadoop: LocalDirsHandlerService.
type diskManager struct {
	node       yarn.NodeID
	localDirs  dirs.Roots
	logDirs    dirs.Roots
	launch     launch.Settings            // for killing the containers of an earlier run
	retention  time.Duration              // of local logs
	hasApp     func(yarn.AppID) bool      // takes the containerManager's lock
	cached     func(root string) []string // recovers the cache under a local directory, and returns its paths
	deletions  *deletionService
	aggregator *logs.Aggregator
	work       *sync.WaitGroup // the containerManager's
	log        *slog.Logger

	health *health.Checker
	locks  dirLocks
	kept   dirs.Kept // the files that recovered containers and applications still need; nil without recovery
}

// initChecker makes the health checker, which calls onChange when a directory fails or recovers. It touches no disk.
func (d *diskManager) initChecker(settings health.Settings, onChange func()) {
	var localDisks, logDisks []health.Disk
	for _, root := range d.localDirs {
		localDisks = append(localDisks, health.Disk{
			Root:      root,
			Prepare:   func() error { return d.prepareLocalDir(root) },
			Verify:    func() error { return d.locks.relockIfReplaced(root) },
			Observe:   space.Observe,
			FreeSpace: space.Free,
		})
	}
	for _, root := range d.logDirs {
		logDisks = append(logDisks, health.Disk{
			Root:      root,
			Prepare:   func() error { return d.prepareLogDir(root) },
			Observe:   space.Observe,
			FreeSpace: space.Free,
		})
	}
	d.health = health.New(settings, localDisks, logDisks, onChange, d.log)
}

// open runs the first check, which prepares every directory. One that is full or has failed is prepared by a later
// check, but a mistake in the settings stops the node. Whatever open returns, call close once all work has stopped.
func (d *diskManager) open(kept dirs.Kept) error {
	d.kept = kept
	d.health.CheckDisks()
	for _, root := range d.localDirs {
		if err := d.health.Fault(root); errors.Is(err, dirs.ErrLocked) {
			return fmt.Errorf("%w; set %s to directories of this node's own", err, keyLocalDirs)
		}
	}
	return errors.Join(d.checkSetting(keyLocalDirs, d.localDirs), d.checkSetting(keyLogDirs, d.logDirs))
}

// checkSetting refuses a list in which every directory is a file or is forbidden to this user.
func (d *diskManager) checkSetting(key string, roots dirs.Roots) error {
	var err error
	for _, root := range roots {
		err = d.health.Fault(root)
		if !isMisconfiguredDir(err) {
			return nil
		}
	}
	return fmt.Errorf("%w; set %s to directories that this user may write", err, key)
}

// isMisconfiguredDir reports whether a directory's fault points to a wrong setting, and not to a failed or full disk.
func isMisconfiguredDir(fault error) bool {
	return errors.Is(fault, fs.ErrPermission) || errors.Is(fault, syscall.ENOTDIR)
}

// close unlocks the local directories. It empties them first, unless the next run needs their files, or a debug delay
// says that someone wants to look at them; the next start removes those.
func (d *diskManager) close(keepFiles bool) {
	defer d.locks.releaseAll()
	if !keepFiles && !d.deletions.keepsFiles() {
		for _, root := range d.locks.roots() {
			if err := d.sweep(root, nil); err != nil {
				d.log.Warn("cannot empty a local directory", "error", err)
			}
		}
	}
	d.work.Wait()
}

// prepareLocalDir locks a local directory, kills the containers that an earlier run left in it, and deletes their
// files. It spares what has been recovered. Hadoop: ResourceLocalizationService.cleanUpLocalDirs.
func (d *diskManager) prepareLocalDir(root string) error {
	if err := d.locks.lock(root); err != nil {
		return err
	}
	if err := launch.KillLeftovers(d.launch, dirs.Records(root), d.kept); err != nil {
		d.log.Warn("cannot end the containers of an earlier run", "error", err)
	}
	kept := maps.Clone(d.kept)
	if kept != nil {
		kept.Add(d.cached(root)...)
	}
	err := d.sweep(root, kept)
	if err == nil {
		err = os.MkdirAll(dirs.Records(root), 0o700)
	}
	if err != nil {
		d.locks.unlock(root)
	}
	return err
}

// sweep moves aside what is not kept in a local directory, and deletes it in the background.
func (d *diskManager) sweep(root string, kept dirs.Kept) error {
	paths, err := kept.Sweep(root)
	d.work.Go(func() { d.deletions.removeNow(paths...) })
	return err
}

// prepareLogDir creates a log directory if need be. Of the logs that an earlier run left in it, those that were to be aggregated
// go to the aggregator. The others expire.
func (d *diskManager) prepareLogDir(root string) error {
	if err := dirs.MakeWritable(root); err != nil {
		return err
	}
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		id, err := yarn.ParseAppID(entry.Name())
		if err != nil {
			continue
		}
		_, err = os.Lstat(filepath.Join(root, entry.Name(), dirs.AggregationRecord))
		if entry.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			d.aggregator.Recover(id)
		}
		d.expireLogs(id, root)
	}
	return err
}

// expireLogs deletes an application's folders one retention period from now, unless the node or the aggregator has it then.
func (d *diskManager) expireLogs(id yarn.AppID, roots ...string) {
	d.deletions.after(d.retention, func() {
		if !d.hasApp(id) && !d.aggregator.HasApp(id) {
			d.deletions.remove(dirs.Roots(roots).Each(id.String())...)
		}
	})
}

// cacheRoots are where resources may be localized. If the last disk has just failed, it returns them all, so that the
// fetch fails with the disk's own error.
func (d *diskManager) cacheRoots() dirs.Roots {
	if local, _, _ := d.health.Usable(); len(local) > 0 {
		return local
	}
	return d.localDirs
}

// readableLogDirs leaves out each failed log directory in which an application's folder cannot be listed, so that it
// does not keep the logs on the other disks from being aggregated. One that is only full, or read-only, is included.
func (d *diskManager) readableLogDirs(app yarn.AppID) dirs.Roots {
	return slices.DeleteFunc(slices.Clone(d.logDirs), func(root string) bool {
		if d.health.Fault(root) == nil {
			return false
		}
		_, err := os.ReadDir(filepath.Join(root, app.String()))
		return err != nil
	})
}
