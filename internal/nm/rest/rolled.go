package rest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"heddle/internal/logagg"
	"heddle/internal/nm/logs"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// This file serves logs that are partly or wholly aggregated while their application runs. Hadoop's `yarn logs` asks the node
// for those too. Hadoop's node sends each aggregated part under its own header; this one joins them in order.

type logRequest struct {
	id      yarn.ContainerID
	name    string
	format  logFormat
	running bool
}

func wantsOnlyLocal(r *http.Request) bool {
	return r.URL.Query().Get(protocol.LocalLogsParameter) == "true"
}

func serveRolled(w http.ResponseWriter, r *http.Request, q logRequest, view logs.View) {
	log, found := view.Find(q.name)
	switch {
	case view.Freed() && !wantsOnlyLocal(r):
		serveStored(w, r, q, view)
		return
	case !found:
		noSuchLog(w, q.id, q.name)
		return
	case wantsOnlyLocal(r):
		w.Header().Set(protocol.LocalOffsetHeader, strconv.FormatInt(log.LocalOffset, 10))
	}
	out, end := q.format.begin(w, sentLog{id: q.id, name: q.name, source: "LOCAL", modified: log.Modified, size: log.Size, running: q.running})
	from, to := q.format.window(log.Size)
	local := min(max(from, log.LocalOffset), to)
	if from < local && !wantsOnlyLocal(r) {
		var written int64
		err := view.ReadStored(r.Context(), func(stored []logagg.StoredLog) (err error) {
			if log, found := findStored(stored, q.name); found {
				from = skipPruned(w, q.format, from, min(log.Start, local))
				written, err = log.Copy(out, from, local)
			}
			return err
		})
		if written > 0 || !startLater(w, q.format, local) {
			noteMissing(out, local-from-written, err)
		}
	}
	if err := log.CopyLocal(out, local, to); err != nil {
		panic(http.ErrAbortHandler) // so that the client sees that the body was cut short
	}
	end()
}

// serveStored sends a log of an ended container that the node has already deleted.
func serveStored(w http.ResponseWriter, r *http.Request, q logRequest, view logs.View) {
	err := view.ReadStored(r.Context(), func(stored []logagg.StoredLog) error {
		log, found := findStored(stored, q.name)
		if !found {
			noSuchLog(w, q.id, q.name)
			return nil
		}
		out, end := q.format.begin(w, sentLog{id: q.id, name: q.name, source: "AGGREGATED", modified: log.File.Modified, size: log.Size})
		from, to := q.format.window(log.Size)
		from = skipPruned(w, q.format, from, min(log.Start, to))
		written, err := log.Copy(out, from, to)
		noteMissing(out, to-from-written, err)
		end()
		return nil
	})
	if err != nil {
		storeFailed(w, err)
	}
}

func findStored(stored []logagg.StoredLog, name string) (log logagg.StoredLog, found bool) {
	i := slices.IndexFunc(stored, func(log logagg.StoredLog) bool { return log.Name == name })
	if i < 0 {
		return log, false
	}
	return stored[i], true
}

func noteMissing(out io.Writer, missing int64, err error) {
	switch {
	case err != nil:
		fmt.Fprintf(out, "\n[heddle: %d aggregated bytes before this line cannot be read: %v]\n", missing, err)
	case missing > 0:
		fmt.Fprintf(out, "\n[heddle: %d bytes before this line are not in the aggregated files]\n", missing)
	}
}

func storeFailed(w http.ResponseWriter, err error) {
	http.Error(w, "cannot read the aggregated logs: "+err.Error(), http.StatusBadGateway)
}

func listStored(r *http.Request, view logs.View) (files []listedLog, err error) {
	err = view.ReadStored(r.Context(), func(stored []logagg.StoredLog) error {
		for _, log := range stored {
			files = append(files, listedLog{Name: log.Name, Size: log.Size, Modified: log.File.Modified.Format(time.RubyDate)})
		}
		return nil
	})
	return files, err
}
