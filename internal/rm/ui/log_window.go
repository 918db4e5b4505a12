package ui

import (
	"bytes"
	"html/template"
	"unicode/utf8"
)

const (
	// windowSize is how much of a log one page shows.
	windowSize = 64 << 10
	// lineReach is how far back an edge of a window moves to lie between two lines. A longer line is split.
	lineReach = 4 << 10
	// maxBehind is how far a follower may fall behind a log, before it jumps to the end.
	maxBehind = 1 << 20
)

// An anchor says how a place relates to the window that is shown.
type anchor int

const (
	atEnd      anchor = iota // the log's end, which is followed
	startingAt               // exactly there
	endingAt                 // exactly there
	around                   // with some lines before it
	following                // what has been written since
)

// A logPlace chooses a part of a log.
type logPlace struct {
	anchor
	offset   int64
	fraction float64 // of the log's size, in place of the offset if it is not zero
}

// A logWindow is the part of a log that a page shows. Its text is Before, Target, Lines and Partial, in that order.
type logWindow struct {
	Start, End, Size int64
	Before, Target   template.HTML // the line that was asked for, and those above it
	Lines            template.HTML
	Partial          template.HTML // an unfinished last line, which a follower reads again
	Continues        bool          // it goes on from what the follower has
	Pruned           bool          // the bytes before Start are no longer kept

	next int64 // where Partial starts
}

// A logBuffer is a sink that holds its part of a log.
type logBuffer struct {
	offset int64
	bytes.Buffer
}

func (b *logBuffer) begin(offset int64) { b.offset = offset }

func (b *logBuffer) end() int64 { return b.offset + int64(b.Len()) }

func (b *logBuffer) clamp(offset int64) int64 { return min(max(offset, b.offset), b.end()) }

func (b *logBuffer) between(from, to int64) []byte { return b.Bytes()[from-b.offset : to-b.offset] }

// lineStart moves an offset back to the start of its line, and not below floor. Within a line that is too long for that, it
// moves only out of a character or an escape sequence.
func (b *logBuffer) lineStart(offset, floor int64) int64 {
	from := max(offset-lineReach, floor)
	before := b.between(from, offset)
	if i := bytes.LastIndexByte(before, '\n'); i >= 0 || len(before) < lineReach {
		return from + int64(i+1)
	}
	if i := bytes.LastIndexByte(before, escape); i >= 0 {
		if _, complete := escapeLength(before[i:]); !complete {
			return from + int64(i)
		}
	}
	for i := len(before) - 1; i > len(before)-utf8.UTFMax; i-- {
		if utf8.RuneStart(before[i]) && !utf8.FullRune(before[i:]) {
			return from + int64(i)
		}
	}
	return offset
}

// bounds places a window in a log of a size. A follower that is far behind, or whose log has shrunk, starts again at the end.
func (p *logPlace) bounds(size int64) (start, end int64) {
	if p.fraction > 0 {
		p.offset = int64(p.fraction * float64(size))
	}
	if p.anchor == following && (p.offset > size || size-p.offset > maxBehind) {
		p.anchor = atEnd
	}
	p.offset = min(p.offset, size)
	switch p.anchor {
	case startingAt, following:
		start = p.offset
	case around:
		start = max(min(p.offset-windowSize/8, size-windowSize), 0)
	case endingAt:
		return max(p.offset-windowSize, 0), p.offset
	case atEnd:
		start = max(size-windowSize, 0)
	}
	return start, start + min(windowSize, size-start)
}

// readWindow reads a window, with enough before it to find the start of its first line and the colour there.
// An edge that the place gives exactly is not moved, so that paging passes over no byte.
func readWindow(file logFile, place logPlace, marked string) (logWindow, error) {
	start, end := place.bounds(file.Size)
	from := max(start-2*lineReach, 0)
	var b logBuffer
	if err := file.read(from, end, &b); err != nil {
		return logWindow{}, err
	}
	w := logWindow{
		Start: b.clamp(start), End: b.clamp(end), Size: file.Size, Continues: place.anchor == following, Pruned: b.offset > start,
	}
	if place.anchor != startingAt && place.anchor != following {
		w.Start = b.lineStart(w.Start, b.offset)
	}
	w.next = w.End
	if place.anchor != endingAt {
		w.next = b.lineStart(w.End, w.Start)
	}
	if end < file.Size {
		w.End = w.next
	}
	r := logRenderer{marked: marked}
	r.skip(b.between(b.offset, w.Start))
	rest := w.Start
	if place.anchor == around {
		target := b.lineStart(min(max(place.offset, w.Start), w.End), w.Start)
		line, _, _ := bytes.Cut(b.between(target, w.End), []byte("\n"))
		rest = target + int64(len(line))
		w.Before = r.render(b.between(w.Start, target))
		w.Target = r.render(line)
		w.next = max(w.next, rest)
	}
	w.Lines = r.render(b.between(rest, w.next))
	w.Partial = r.render(b.between(w.next, w.End))
	return w, nil
}
