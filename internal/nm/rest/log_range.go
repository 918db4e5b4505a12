package rest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A logRange is the format for the ResourceManager's pages: the bytes from one offset up to another, and nothing else.
type logRange struct{ from, to int64 }

func (n Node) serveLogRange(w http.ResponseWriter, r *http.Request, id yarn.ContainerID) {
	text := r.URL.Query().Get(protocol.LogRangeParameter)
	first, last, _ := strings.Cut(text, "-")
	from, fromErr := strconv.ParseInt(first, 10, 64)
	to, toErr := strconv.ParseInt(last, 10, 64)
	if fromErr != nil || toErr != nil || to < from {
		message := fmt.Sprintf("%s is %.80q; give two offsets in bytes, as in 0-4096", protocol.LogRangeParameter, text)
		http.Error(w, message, http.StatusBadRequest)
		return
	}
	n.sendLog(w, r, id, r.PathValue("file"), logRange{from, to})
}

func (l logRange) window(logSize int64) (from, to int64) {
	return min(l.from, logSize), min(l.to, logSize)
}

func (l logRange) begin(w http.ResponseWriter, log sentLog) (content io.Writer, end func()) {
	from, _ := l.window(log.size)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set(protocol.LogOffsetHeader, strconv.FormatInt(from, 10))
	return deadlineWriter{w}, func() {}
}

// startLater moves the start of a range past bytes that the store does not give, and says so in the header. It reports false for
// the other formats, which keep their start and get a note in their text. Nothing may have been sent yet.
func startLater(w http.ResponseWriter, format logFormat, offset int64) bool {
	_, isRange := format.(logRange)
	if isRange {
		w.Header().Set(protocol.LogOffsetHeader, strconv.FormatInt(offset, 10))
	}
	return isRange
}

// skipPruned gives the offset from which to send a stored log whose start may have been deleted.
func skipPruned(w http.ResponseWriter, format logFormat, from, firstKept int64) int64 {
	if firstKept > from && startLater(w, format, firstKept) {
		return firstKept
	}
	return from
}
