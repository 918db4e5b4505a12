package taskrun

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"heddle/internal/yarnclient"
)

// A logTail reads a growing log in whole lines. It keeps no line in memory: the start of an unfinished one is read again once its
// end has come.
type logTail struct {
	log     yarnclient.LogURL
	taken   int64 // the end of the last line that has been passed on
	scanned int64 // up to here there is no further line end
}

// A nodeError is a failure to read a log. Nothing has been passed on, so the read can be repeated.
type nodeError struct{ error }

func (e nodeError) Unwrap() error { return e.error }

func isNodeError(err error) bool {
	_, is := errors.AsType[nodeError](err)
	return is
}

// read passes on the lines that have been finished since the last call, if there are any. With toEnd, it passes on all that is left.
func (t *logTail) read(ctx context.Context, nodes *yarnclient.Client, toEnd bool, take func(io.Reader) error) error {
	ctx = nodes.OnlyToNodes(ctx) // the URL is the AM's word
	if toEnd {
		t.scanned = t.taken
	}
	size, err := nodes.LogSize(ctx, t.log)
	if err != nil {
		return nodeError{err}
	}
	if size <= t.scanned {
		return nil
	}
	spool, err := newSpool("")
	if err != nil {
		return err
	}
	defer spool.Close()
	for {
		to := &lineFinder{to: io.NewOffsetWriter(spool, 0)}
		if err := nodes.CopyLog(ctx, to, t.log, t.scanned); isDiskError(err) {
			return err
		} else if err != nil {
			return nodeError{err}
		}
		if toEnd {
			to.lineEnd = to.size
		}
		switch {
		case to.lineEnd == 0:
			t.scanned += to.size
			return nil
		case t.scanned == t.taken:
			t.scanned += to.size
			t.taken += to.lineEnd
			return take(io.NewSectionReader(spool, 0, to.lineEnd))
		}
		t.scanned = t.taken
	}
}

// A lineFinder notes where the last whole line ends in what is written through it.
type lineFinder struct {
	to            io.Writer
	size, lineEnd int64
}

func (w *lineFinder) Write(p []byte) (int, error) {
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		w.lineEnd = w.size + int64(i) + 1
	}
	w.size += int64(len(p))
	return w.to.Write(p)
}

// copyLines puts a prefix before each line, of any length. With finish, it ends a last line that has no end.
func copyLines(to io.Writer, from io.Reader, prefix string, finish bool) error {
	in := bufio.NewReader(from)
	out := bufio.NewWriter(to) // it keeps its first error for Flush
	for midLine := false; ; {
		part, err := in.ReadSlice('\n')
		if len(part) > 0 {
			if !midLine {
				_, _ = out.WriteString(prefix)
			}
			_, _ = out.Write(part)
			midLine = part[len(part)-1] != '\n'
		}
		if err == nil || errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		if midLine && finish {
			_ = out.WriteByte('\n')
		}
		return out.Flush()
	}
}
