package ui

import (
	"bytes"
	"errors"
	"html/template"
	"time"
	"unicode/utf8"
)

const (
	maxMatches    = 100
	maxSearchText = 500 // bytes
	// searchTime is how long one request reads. Its page then offers to go on.
	searchTime = 5 * time.Second
	// A longer line is searched in pieces, which overlap by more than any search text.
	searchPiece   = 64 << 10
	searchOverlap = 2 * maxSearchText
	excerptReach  = 160 // bytes on each side of a match
)

// A logMatch is a line that has the search text.
type logMatch struct {
	Offset  int64
	Excerpt template.HTML
}

// A logSearch is a sink that finds the lines with a text, in any case and whatever their colours.
type logSearch struct {
	From, To, Size int64 // it has searched from From up to To
	Matches        []logMatch

	text     string
	folded   []byte
	deadline time.Time
	line     []byte // the unfinished line, which starts at To
	scratch  []byte
}

// searchLog reads from an offset until it has a page of matches, or has used up its time.
func searchLog(file logFile, text string, from int64) (*logSearch, error) {
	s := &logSearch{text: text, folded: foldCase([]byte(text)), Size: file.Size}
	err := file.read(min(from, file.Size), file.Size, s)
	if errors.Is(err, errEnough) {
		return s, nil
	}
	s.look(s.line)
	s.To = file.Size
	return s, err
}

func (s *logSearch) begin(offset int64) {
	s.From = offset
	s.To = offset
}

func (s *logSearch) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		part := rest[:min(len(rest), searchPiece-len(s.line))]
		newline := bytes.IndexByte(part, '\n')
		if newline >= 0 {
			part = part[:newline+1]
		}
		rest = rest[len(part):]
		s.line = append(s.line, part...)
		if newline < 0 && len(s.line) < searchPiece {
			break
		}
		done := len(s.line)
		found := s.look(s.line)
		if newline < 0 {
			done = max(done-searchOverlap, found)
		}
		s.To += int64(done)
		s.line = append(s.line[:0], s.line[done:]...)
		if len(s.Matches) == maxMatches {
			return 0, errEnough
		}
	}
	// The time starts with the first step, since a compressed log must be read from its start to get there.
	if s.deadline.IsZero() && s.To > s.From {
		s.deadline = time.Now().Add(searchTime)
	}
	if !s.deadline.IsZero() && time.Now().After(s.deadline) {
		return 0, errEnough
	}
	return len(p), nil
}

// look records a line's first match. It returns where the last one ends, or 0.
func (s *logSearch) look(line []byte) (end int) {
	s.scratch = foldCase(stripEscapes(s.scratch[:0], line, nil))
	at := bytes.Index(s.scratch, s.folded)
	if at < 0 {
		return 0
	}
	end = bytes.LastIndex(s.scratch, s.folded) + len(s.folded)
	s.scratch = stripEscapes(s.scratch[:0], line, nil)
	s.Matches = append(s.Matches, logMatch{Offset: s.To + int64(at), Excerpt: s.excerpt(bytes.TrimRight(s.scratch, "\r\n"), at)})
	return end
}

func (s *logSearch) excerpt(plain []byte, at int) template.HTML {
	from := min(max(at-excerptReach, 0), len(plain))
	to := min(at+len(s.folded)+excerptReach, len(plain))
	for from < min(at, to) && !utf8.RuneStart(plain[from]) {
		from++
	}
	for to > from && to < len(plain) && !utf8.RuneStart(plain[to]) {
		to--
	}
	r := logRenderer{marked: s.text}
	text := r.render(plain[from:to])
	if from > 0 {
		text = "…" + text
	}
	if to < len(plain) {
		text += "…"
	}
	return text
}
