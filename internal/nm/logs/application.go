package logs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"heddle/internal/logagg"
	"heddle/internal/nm/dirs"
	"heddle/internal/yarn"
)

// An application is one whose logs are not all uploaded yet, or may still grow.
type application struct {
	aggregator *Aggregator
	id         yarn.AppID
	log        *slog.Logger
	wake       chan struct{} // asks for a cycle

	// Aggregator.mu guards these.
	described      *App // nil if only its record knows it
	open           bool // the node may start containers of it
	openings       int  // how often it has become open
	done           func(uploaded bool)
	statuses       map[yarn.ContainerID]containerStatus // of this run's containers, until their logs are freed
	failures       int                                  // cycles in a row that have failed
	refused        bool                                 // the last one has failed for a reason that the application's owner can bring about
	ends           int                                  // how many of its containers have ended; all those of earlier runs count as one
	freedEnds      int                                  // what ends was when the last cycle that succeeded began
	lastReport     yarn.LogReport
	nextCycleEnded chan struct{} // closed by the first cycle that has not begun yet

	// mu guards these.
	mu          sync.Mutex
	record      *record // nil until it is loaded
	selection   selection
	appDirs     []string // its folder in each log directory that has been usable
	hasNewFiles bool     // a scan has found files since the last save
}

func newApplication(a *Aggregator, id yarn.AppID) *application {
	return &application{
		aggregator:     a,
		id:             id,
		log:            a.node.Log.With("application", id),
		wake:           make(chan struct{}, 1),
		statuses:       map[yarn.ContainerID]containerStatus{},
		ends:           1,
		nextCycleEnded: make(chan struct{}),
	}
}

func (app *application) requestCycle() {
	select {
	case app.wake <- struct{}{}:
	default:
	}
}

func (app *application) statusOf(id yarn.ContainerID) (status containerStatus, ofThisRun bool) {
	app.aggregator.mu.Lock()
	defer app.aggregator.mu.Unlock()
	status, ofThisRun = app.statuses[id]
	if !ofThisRun {
		status = unknownContainer
	}
	return status, ofThisRun
}

// folders returns the application's folders. One whose disk has failed stays in the list, since it may have logs. The caller
// holds mu.
func (app *application) folders() []string {
	for _, dir := range app.aggregator.node.LogDirs(app.id).Each(app.id.String()) {
		if !slices.Contains(app.appDirs, dir) {
			app.appDirs = append(app.appDirs, dir)
		}
	}
	return app.appDirs
}

// load reads the record of an earlier run or makes a new one, unless that has been done. The owner and ACLs that the node knows
// replace the record's, which a container can have written. The caller holds mu.
func (app *application) load() error {
	a := app.aggregator
	a.mu.Lock()
	described := app.described
	a.mu.Unlock()
	if app.record == nil {
		if err := app.readOrMakeRecord(described); err != nil {
			return err
		}
	}
	if described != nil {
		app.record.User = described.User
		app.record.ViewACL = described.ACLs.View
		app.record.ModifyACL = described.ACLs.Modify
	}
	return nil
}

func (app *application) readOrMakeRecord(described *App) error {
	a := app.aggregator
	node := logagg.FileName(a.node.ID)
	r, err := readNewestRecord(app.folders())
	switch {
	case r == nil && described == nil:
		return cmp.Or(err, fmt.Errorf("its file %s has been deleted, so its owner is not known", dirs.AggregationRecord))
	case r == nil:
		if err != nil {
			app.log.Warn("some rolled logs may be uploaded twice", "error", err)
		}
		r = newRecord(*described, node)
	case r.Node != node:
		app.claimContainersFor(r)
		r.Node = node
	}
	app.selection, err = newSelection(a.settings, r.context(), a.settings.interval > 0 || r.Rolls)
	if err != nil {
		app.log.Warn("a part of an application's LogAggregationContext is not honoured", "error", err)
	}
	r.Rolls = app.selection.rolled != nil
	app.record = r
	return nil
}

// claimContainersFor gives the containers of an earlier run the name that the node had then, by which readers look for their logs.
func (app *application) claimContainersFor(r *record) {
	folders, _ := listContainers(app.id, app.folders()) // a scan reports what cannot be listed
	for id := range folders {
		if _, ofThisRun := app.statusOf(id); !ofThisRun && r.Containers[id.String()] == nil {
			r.Containers[id.String()] = &container{Node: r.Node}
		}
	}
}

// save writes the record to every folder. A failure stops nothing, since an upload is what frees a full disk. The caller holds mu.
func (app *application) save() {
	app.record.Sequence++
	app.hasNewFiles = false
	encoded, err := json.Marshal(app.record)
	saved := false
	if err == nil {
		for _, dir := range app.folders() {
			writeErr := writeRecord(dir, encoded)
			saved = saved || writeErr == nil
			err = cmp.Or(err, writeErr)
		}
	}
	if !saved {
		app.log.Warn("cannot save the state of log aggregation, so a restart may repeat or miss an upload", "error", err)
	}
}

// scan brings the record up to date: for all containers, or only for the live ones. It returns an error if one of the
// application's folders cannot be listed. The caller holds mu, and has loaded the record.
func (app *application) scan(onlyLive bool) (first error) {
	folders, failed := listContainers(app.id, app.folders())
	for _, dir := range app.appDirs {
		first = cmp.Or(first, failed[dir])
	}
	for name, c := range app.record.Containers {
		id, _ := yarn.ParseContainerID(name) // readRecord has checked it
		status, _ := app.statusOf(id)
		if folders[id] == nil && first == nil && !status.live {
			delete(app.record.Containers, name)
		} else if folders[id] == nil {
			c.dirs = nil
			c.ended = false
		}
	}
	for id, containerDirs := range folders {
		// The status is read after the folders are listed, so that a new container is known. It is read before the files are
		// scanned, so that an ended container's are final.
		if status, _ := app.statusOf(id); status.live || !onlyLive {
			app.scanContainer(id, status, containerDirs, first)
		}
	}
	return first
}

func (app *application) scanContainer(id yarn.ContainerID, status containerStatus, containerDirs []string, folderErr error) {
	c := app.record.Containers[id.String()]
	if c == nil {
		c = &container{Node: app.record.Node}
		app.record.Containers[id.String()] = c
	}
	if c.Done {
		return
	}
	c.dirs = containerDirs
	c.ended = !status.live
	wanted := app.selection.policy(id, status)
	filesBefore := c.NextFile
	c.scan(func(name string) bool { return wanted && app.selection.wants(name, c.ended) }, folderErr)
	if c.NextFile != filesBefore {
		app.hasNewFiles = true
		app.record.ClosedAt = 0 // a new log must not expire with those of an earlier run
	}
}

// saveNewFiles follows a scan between cycles, so that a file stays in its log if it is rotated and the node then crashes. The
// caller holds mu.
func (app *application) saveNewFiles() {
	if app.hasNewFiles {
		app.save()
	}
}

// free deletes what the store has, and returns the first log that could not be read. The caller holds mu.
func (app *application) free() (unreadable error) {
	a := app.aggregator
	for name, c := range app.record.Containers {
		unreadable = cmp.Or(unreadable, c.unreadable)
		switch {
		case c.Done:
		case c.ended:
			paths := c.freeEnded()
			if c.Done || !a.node.KeepsFiles {
				a.node.Remove(paths...)
			}
			if c.Done {
				id, _ := yarn.ParseContainerID(name) // readRecord has checked it
				a.mu.Lock()
				delete(app.statuses, id)
				a.mu.Unlock()
			}
		case !a.node.KeepsFiles:
			if err := c.freeLive(); err != nil {
				app.log.Warn("cannot free the disk space of a rolled log", "error", err)
			}
		}
	}
	return unreadable
}
