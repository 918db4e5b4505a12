package nm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/nm/health"
	"heddle/internal/nm/limits"
	"heddle/internal/yarn"
)

// This file has what a container's start or end does about a failed or full disk.

// check returns once the disks have been checked and any full one has been freed, or when ctx ends. Freeing a disk may
// wait for the caller's own container to end, in which case that container's kill ends ctx.
func (d *diskManager) check(ctx context.Context) {
	done := make(chan struct{})
	d.work.Go(func() {
		defer close(done)
		d.health.CheckDisks()
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// awaitFreeSpace delays a container's start or end while a disk is below its minimum of free space. So a new container
// does not begin on a full disk, and one that has filled a disk and exited is still live, and can be blamed.
func (d *diskManager) awaitFreeSpace(ctx context.Context) {
	if ctx.Err() == nil && d.health.AnyBelowFloor() {
		d.check(ctx)
	}
}

// fullDiskTries is how often a step may meet a full disk, which another container may have filled.
const fullDiskTries = 3

// retryFullDisk runs a step of a container's start. If that meets a full disk, it has the disk freed and tries again.
func (d *diskManager) retryFullDisk(ctx context.Context, step func() error) error {
	d.awaitFreeSpace(ctx)
	for tries := 1; ; tries++ {
		err := step()
		if !health.IsFull(err) || tries == fullDiskTries {
			return err
		}
		d.check(ctx)
		if _, _, tooFew := d.health.Usable(); tooFew != nil {
			return err
		}
	}
}

// describeFailedDirs checks the disks after something has failed. It returns a line of diagnostics for each directory
// that is out of use and that text mentions.
func (d *diskManager) describeFailedDirs(ctx context.Context, text string) (diagnostics string) {
	d.check(ctx)
	roots := slices.Concat(d.localDirs, d.logDirs)
	slices.Sort(roots)
	for _, root := range slices.Compact(roots) {
		mentioned := strings.Contains(text, root+"/") || strings.Contains(text, root+":")
		if err := d.health.Fault(root); err != nil && mentioned {
			diagnostics += fmt.Sprintf("The directory %s on node %s is out of use: %v\n", root, d.node, err)
		}
	}
	return diagnostics
}

// startFailure is the exit status and diagnostics of a container that failed before it ran: the given ones, or
// DISKS_FAILED if they mention a directory that has failed.
func (d *diskManager) startFailure(ctx context.Context, status int32, diagnostics string) (int32, string) {
	if failed := d.describeFailedDirs(ctx, diagnostics); failed != "" {
		return yarn.ExitDisksFailed, diagnostics + failed
	}
	return status, diagnostics
}

// tooFewDisks is the exit status and diagnostics of a container that found too few directories usable.
func (d *diskManager) tooFewDisks(err error) (status int32, diagnostics string) {
	return yarn.ExitDisksFailed, "Most of the disks failed on node " + d.node.String() + ": " + truncateDiagnostics(err)
}

// resourceTooLarge is the exit status and diagnostics of a container whose localization has filled a disk at every try.
// The fetch has deleted what it wrote.
func (d *diskManager) resourceTooLarge(err error) (status int32, diagnostics string) {
	if _, _, tooFew := d.health.Usable(); tooFew != nil {
		return d.tooFewDisks(tooFew)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Container has filled the disk with its resources on node %s: %s", d.node, truncateDiagnostics(err))
	for _, disk := range d.health.Spaces() {
		if slices.Contains(d.localDirs, disk.Root) {
			fmt.Fprintf(&text, "Without them, the disk of %s has %s free, and must keep %s (%s).\n",
				disk.Root, limits.FormatBytes(disk.Bytes.Free), limits.FormatBytes(disk.Bytes.Floor), disk.Setting)
		}
	}
	return yarn.ExitExcessLogs, text.String()
}
