package yarnclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

// A visitError is an error of the visitor, and ends the read. After any other error, the read goes on with the next log.
type visitError struct{ error }

// CopyAggregatedLog copies all of a log that its node has aggregated, and so has deleted.
func (c *Client) CopyAggregatedLog(ctx context.Context, to io.Writer, log LogURL, store logagg.Settings) error {
	container, err := log.Container()
	if err != nil {
		return err
	}
	wants := func(name string) bool { return name == path.Base(string(log)) }
	reader := c.NewLogReader(store, LogQuery{App: container.Attempt.App, Container: container, Wants: wants})
	reader.WithoutRM(ErrNoLog)
	found := false
	_, err = reader.Read(ctx, func(file LogFile) error {
		if found { // a node that restarts may aggregate a log twice
			return nil
		}
		found = true
		_, err := file.Copy(to, 0, file.Size)
		if err == nil && len(reader.gaps) > 0 {
			err = fmt.Errorf("the aggregated copy of %s is cut short: %w", log, reader.gaps[0])
		}
		return err
	})
	if err == nil && !found {
		return ErrNoLog
	}
	return err
}

// needsAggregated reports whether the aggregated files may have logs that the nodes have not served.
func (p *logPass) needsAggregated(app yarn.AppReport, ended bool) bool {
	begun := app.LogStatus > yarn.LogsNotStarted
	switch {
	case ended:
		return true
	case !p.query.Following:
		return begun || len(p.missing)+len(p.unsearched) > 0
	case !begun:
		return false
	}
	// A follower reads them at its start, and when it loses a container or that ends.
	needed := p.lookedUp == nil
	if needed {
		p.lookedUp = map[yarn.ContainerID]yarn.ContainerState{}
	}
	for id := range p.missing {
		state, lookedUp := p.lookedUp[id]
		needed = needed || !lookedUp || state != p.containers[id].State
		p.lookedUp[id] = p.containers[id].State
	}
	return needed
}

// readAggregated visits the aggregated logs that no node has served.
func (p *logPass) readAggregated(ctx context.Context) error {
	err := p.readFolder(ctx)
	if stop, ok := errors.AsType[visitError](err); ok {
		return stop.error
	}
	rolledAreUnread := p.store.Enabled && !p.app.State.Ended() && p.app.LogStatus > yarn.LogsNotStarted && p.folderErr != nil
	if err != nil && (len(p.missing) > 0 || len(p.served)+len(p.finalLogs) == 0 || rolledAreUnread) {
		p.notes = append(p.notes, err)
	}
	return nil
}

// openFolder opens the application's folder once in a pass. After an error it is not tried again, since that can take long.
func (p *logPass) openFolder(ctx context.Context) (*logagg.Folder, error) {
	if !p.store.Enabled {
		return nil, errors.New("logs are not aggregated, so only the nodes have them; the setting is yarn.log-aggregation-enable")
	}
	if p.folder != nil || p.folderErr != nil {
		return p.folder, p.folderErr
	}
	files, err := dfs.NewPool(p.store.Files).Open(ctx, p.store.Root, p.client.settings.Credentials())
	if err != nil {
		p.folderErr = err
		return nil, err
	}
	owner := cmp.Or(p.query.Owner, p.app.User)
	if owner == "" {
		owner = p.findOwner(files)
	}
	var dir string
	dir, p.folderErr = p.store.AppDir(owner, p.query.App)
	p.folder = logagg.NewFolder(files, dir)
	return p.folder, p.folderErr
}

func (p *logPass) closeFolder() {
	if p.folder != nil {
		p.folder.Close()
	}
}

func (p *logPass) readFolder(ctx context.Context) error {
	folder, err := p.openFolder(ctx)
	if err != nil {
		return err
	}
	files, unfinished, err := folder.List(logagg.OfNode(p.query.Node))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist: the logs are not aggregated yet, have expired, or are another user's (-appOwner)", folder.Dir())
	}
	if err != nil {
		p.folderErr = err
		return err
	}
	unreadable, err := folder.Visit(files, p.visitStored)
	if err != nil {
		return visitError{err}
	}
	for _, err := range unreadable {
		p.notes = append(p.notes, fmt.Errorf("missing: the rest of %w", err))
	}
	if len(p.missing) > 0 || len(p.served) == 0 {
		for _, name := range unfinished {
			p.notes = append(p.notes, fmt.Errorf("%s is still being written", name))
		}
	}
	return nil
}

// findOwner returns the user whose folder of aggregated logs has the application, or else the caller's short name.
func (p *logPass) findOwner(files storage.FS) string {
	users, _ := files.ReadDir(p.store.Root.Path) // one who may not list it can still read their own
	for _, user := range users {
		if dir, err := p.store.AppDir(user.Name(), p.query.App); err == nil {
			if _, err := files.Stat(dir); err == nil {
				return user.Name()
			}
		}
	}
	return p.client.settings.names.ShortOrWhole(p.client.settings.User)
}

func (p *logPass) visitStored(log logagg.StoredLog) error {
	id := log.Container
	if !p.selects(id) || slices.Contains(p.finalLogs[id], log.Name) || p.served[logName{id, log.Name}] {
		return nil
	}
	if why := p.missing[id]; why != nil {
		delete(p.missing, id)
		if log.File.Time != 0 && !errors.Is(why, errNoLogs) && p.app.LogStatus != yarn.LogsSucceeded {
			p.notes = append(p.notes, fmt.Errorf("may be missing: what %v has written since its logs last rolled: %w", id, why))
		}
	}
	report := p.containers[id]
	p.containers[id] = report // so that idGaps does not report it
	return p.visitIfWanted(LogFile{
		Container: id, Node: path.Base(log.File.Path), Name: log.Name, Size: log.Size,
		Modified: log.File.Modified.Format(time.RubyDate), Aggregated: true,
		Running: report.State == yarn.ContainerRunning && !p.app.State.Ended(),
		Copy: func(w io.Writer, from, to int64) (int64, error) {
			err := p.copyStored(w, log, from, to)
			return to - from, err
		},
	})
}

// copyStored copies a range of a log, and notes what it cannot read of it. It returns only an error of w.
func (p *logPass) copyStored(w io.Writer, log logagg.StoredLog, from, to int64) error {
	part := &limitedWriter{to: w, left: to - from}
	_, err := log.Copy(part, from, to)
	if part.err == nil && part.left > 0 {
		p.noteGap(logName{log.Container, log.Name}, part.left, err)
	}
	return part.err
}

// noteGap records bytes that have been passed over. why is nil if no aggregated file has them.
func (p *logPass) noteGap(log logName, size int64, why error) {
	if why == nil {
		why = errors.New("no aggregated file has them: the oldest files are deleted as " +
			"yarn.nodemanager.log-aggregation.num-log-files-per-app says, and a container may delete a log before it rolls")
	}
	p.gaps = append(p.gaps, fmt.Errorf("missing: %d bytes of %q of %v: %w", size, log.name, log.container, why))
}
