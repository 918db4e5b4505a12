package workload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

// The Standard Workload Format (SWF) is that of the Parallel Workloads Archive. A semicolon starts a comment, and each
// other line is one job, in 18 numbers. A number of -1 means unknown.

// The bounds of a log, which hold after it is decompressed.
const (
	maxLogBytes = 256 << 20
	maxLogLines = 2 * maxArrivals
	maxLogLine  = 64 << 10 // bytes
)

// The columns that are played, from 0.
const (
	numberColumn    = 0
	submitColumn    = 1
	runColumn       = 3
	givenColumn     = 4
	requestedColumn = 7
	estimateColumn  = 8
	userColumn      = 11
	groupColumn     = 12
	queueColumn     = 14
	columns         = 18
)

// maxLogNumber is far above any time or count in a log, and is still a valid Duration as seconds.
const maxLogNumber = 1 << 32

// An swfLog is what a log says, before it is cleaned.
type swfLog struct {
	file     string
	header   map[string]headerLine // by the name in lower case
	records  []record
	lastLine int
}

type headerLine struct {
	line  int
	value string
}

// A record is one job of a log.
type record struct {
	line                       int
	number, user, group, queue int64
	processors                 int64
	submit, run, estimate      time.Duration
}

func (l *swfLog) errorf(line int, fix, format string, args ...any) error {
	return errorAt(l.file, line, fix, format, args...)
}

// readSWF reads a log from plain text.
func readSWF(file string, text io.Reader) (*swfLog, error) {
	l := &swfLog{file: file, header: map[string]headerLine{}}
	source := &errorKeeper{Reader: text}
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, maxLogLine)
	lines.Split(scanAnyLines)
	size := 0
	for lines.Scan() && source.err == nil { // after an error, the last line may be cut anywhere
		l.lastLine++
		size += len(lines.Bytes())
		if size > maxLogBytes || l.lastLine > maxLogLines || len(l.records) > maxArrivals {
			return nil, l.errorf(l.lastLine, "simulate a part of it", "the log goes past its limit of %d jobs, %d lines or %d MiB",
				maxArrivals, maxLogLines, maxLogBytes>>20)
		}
		numbers, comment, _ := strings.Cut(lines.Text(), ";")
		if fields := strings.Fields(strings.TrimPrefix(numbers, "\ufeff")); len(fields) > 0 { // joined files keep their byte-order marks
			if err := l.addRecord(fields); err != nil {
				return nil, err
			}
		} else {
			l.addComment(comment)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, l.errorf(l.lastLine+1, "give each job a line of its own", "this line is longer than %d KiB", maxLogLine>>10)
	case err != nil:
		return nil, l.errorf(l.lastLine+1, "copy or download the file again", "it is damaged or cut short, at this line or soon after: %v", err)
	}
	return l, nil
}

// An errorKeeper remembers why its Reader has failed.
type errorKeeper struct {
	io.Reader
	err error
}

func (r *errorKeeper) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// scanAnyLines is bufio.ScanLines, except that a lone carriage return ends a line too.
func scanAnyLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, _ = bytes.Cut(data, []byte("\n"))
	if end := bytes.IndexByte(line, '\r'); end >= 0 && end+1 < len(line) {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// addComment keeps the lines of the header that are used.
func (l *swfLog) addComment(comment string) {
	const longest = 200
	name, value, found := strings.Cut(comment[:min(len(comment), longest)], ":")
	if !found {
		return
	}
	name = strings.ToLower(strings.Trim(name, "; \t"))
	switch name {
	case "maxprocs", "maxnodes", "installation", "acknowledge":
		l.header[name] = headerLine{l.lastLine, strings.ToValidUTF8(strings.TrimSpace(value), "?")}
	}
}

func (l *swfLog) addRecord(fields []string) error {
	if len(fields) != columns {
		return l.errorf(l.lastLine, "separate them with blanks, write -1 for one that is unknown, and begin a comment with a semicolon",
			"a job in the Standard Workload Format has %d numbers, and this line has %d: %.60q", columns, len(fields), strings.Join(fields, " "))
	}
	var values [columns]int64
	for i, field := range fields {
		value, err := strconv.ParseFloat(field, 64) // some logs have fractions
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return l.errorf(l.lastLine, "write a number, or -1 if it is unknown", "column %d is %.40q", i+1, field)
		}
		if (i == submitColumn || i == runColumn) && value > maxLogNumber {
			return l.errorf(l.lastLine, "give it in seconds", "the time in column %d, %.40s, is over a century", i+1, field)
		}
		values[i] = int64(math.Ceil(max(min(value, maxLogNumber), -1)))
	}
	r := record{
		line: l.lastLine, number: values[numberColumn], user: values[userColumn], group: values[groupColumn], queue: values[queueColumn],
		processors: values[requestedColumn], submit: time.Duration(values[submitColumn]) * time.Second,
		run: time.Duration(values[runColumn]) * time.Second, estimate: time.Duration(values[estimateColumn]) * time.Second,
	}
	if r.processors <= 0 {
		r.processors = values[givenColumn]
	}
	if r.estimate <= 0 {
		r.estimate = r.run
	}
	l.records = append(l.records, r)
	return nil
}

// machineSize is MaxProcs, or else MaxNodes, with its line. It is 0 if the header gives neither.
func (l *swfLog) machineSize() (processors int64, line int, err error) {
	for _, name := range []string{"maxprocs", "maxnodes"} {
		h, given := l.header[name]
		if !given {
			continue
		}
		word := strings.Fields(h.value + " -1")[0]
		processors, err = strconv.ParseInt(word, 10, 64)
		if err != nil {
			return 0, 0, l.errorf(h.line, "write it in digits alone, as in \"; MaxProcs: 128\"", "the machine's size is %.40q", word)
		}
		if processors > 0 {
			return processors, h.line, nil
		}
	}
	return 0, 0, nil
}
