package yarnclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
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
		size, err := file.Copy(to, 0, file.Size)
		if err == nil && size < file.Size {
			err = fmt.Errorf("the aggregated copy of %s is cut short, after %d of %d bytes", log, size, file.Size)
		}
		return err
	})
	if err == nil && !found {
		return ErrNoLog
	}
	return err
}

// readAggregated visits the aggregated logs that no node has served. owner is empty if it is not known.
func (p *logPass) readAggregated(ctx context.Context, owner string) error {
	err := errors.New("logs are not aggregated, so only the nodes have them; the setting is yarn.log-aggregation-enable")
	if p.store.Enabled {
		err = p.readFolder(ctx, owner)
	}
	if stop, ok := errors.AsType[visitError](err); ok {
		return stop.error
	}
	if err != nil && (len(p.missing) > 0 || len(p.served)+len(p.finalLogs) == 0) {
		p.notes = append(p.notes, err)
	}
	return nil
}

func (p *logPass) readFolder(ctx context.Context, owner string) error {
	files, err := dfs.NewPool(p.store.Files).Open(ctx, p.store.Root, storage.Credentials{User: p.client.settings.User})
	if err != nil {
		return err
	}
	defer files.Close()
	if owner == "" {
		owner = p.findOwner(files)
	}
	dir, err := p.store.AppDir(owner, p.query.App)
	if err != nil {
		return err
	}
	entries, err := files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist: the logs are not aggregated yet, have expired, or are another user's (-appOwner)", dir)
	}
	for _, entry := range entries {
		name := entry.Name()
		node := logagg.FileName(p.query.Node)
		if p.query.Node != (yarn.NodeID{}) && name != node && !strings.HasPrefix(name, node+"_") {
			continue
		}
		if strings.HasSuffix(name, logagg.TempSuffix) {
			if len(p.missing) > 0 || len(p.served) == 0 {
				p.notes = append(p.notes, fmt.Errorf("%s is still being written", path.Join(dir, name)))
			}
			continue
		}
		err := p.readFile(files, path.Join(dir, name), entry.ModTime())
		if _, stop := errors.AsType[visitError](err); stop {
			return err
		} else if err != nil {
			p.notes = append(p.notes, fmt.Errorf("missing: the rest of %s: %w", path.Join(dir, name), err))
		}
	}
	return err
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

func (p *logPass) readFile(files storage.FS, name string, modified time.Time) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return logagg.Read(file, func(_ logagg.Header, log logagg.Log) error {
		if !p.selects(log.Container) || slices.Contains(p.finalLogs[log.Container], log.Name) || p.served[logName{log.Container, log.Name}] {
			return nil
		}
		delete(p.missing, log.Container)
		p.containers[log.Container] = yarn.ContainerReport{} // so that idGaps does not report it
		var failed error
		err := p.visitIfWanted(LogFile{
			Container: log.Container, Node: path.Base(name), Name: log.Name, Size: log.Size,
			Modified: modified.Format(time.RubyDate), Aggregated: true,
			Copy: func(w io.Writer, from, to int64) (int64, error) {
				part := &limitedWriter{to: w, left: to - from}
				_, failed = io.CopyN(io.Discard, log.Content, from)
				if failed == nil {
					_, failed = io.CopyN(part, log.Content, part.left)
				}
				return to - from - part.left, part.err
			},
		})
		if err != nil {
			return visitError{err}
		}
		return failed
	})
}
