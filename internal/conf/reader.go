package conf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Reader parses typed settings. A getter that meets a bad value notes an
// error and returns the default, so a package reads all its settings and then
// asks for Err and Warnings once. A Reader is for one goroutine.
type Reader struct {
	config   *Config
	errs     []error
	warnings []*Error

	failed, warned map[Error]bool
}

// Reader returns a new Reader of c.
func (c *Config) Reader() *Reader {
	return &Reader{config: c, failed: map[Error]bool{}, warned: map[Error]bool{}}
}

// Err joins every error so far, each an *Error. It is nil if there was none.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Warnings returns the warnings so far.
func (r *Reader) Warnings() []*Error { return r.warnings }

// Fail notes an error at the named setting, once however many packages read it.
func (r *Reader) Fail(name, problem, fix string) { r.addError(r.problem(name, problem, fix)) }

func (r *Reader) addError(e *Error) {
	if !r.failed[*e] {
		r.failed[*e] = true
		r.errs = append(r.errs, e)
	}
}

// Include takes over the errors and warnings of a Reader of another Config, such as one with a further file.
func (r *Reader) Include(other *Reader) {
	for _, err := range other.errs {
		if problem, ok := errors.AsType[*Error](err); ok {
			r.addError(problem)
		}
	}
	for _, w := range other.warnings {
		r.addWarning(w)
	}
}

// Warn notes a warning at the named setting, once however many packages read it.
func (r *Reader) Warn(name, problem, fix string) { r.addWarning(r.problem(name, problem, fix)) }

// WarnOfLoss is Warn for something that works on Hadoop and not here. affects says who would miss it, and follows "For".
func (r *Reader) WarnOfLoss(name, affects, problem, fix string) {
	w := r.problem(name, problem, fix)
	w.Affects = affects
	r.addWarning(w)
}

func (r *Reader) addWarning(w *Error) {
	if !r.warned[*w] {
		r.warned[*w] = true
		r.warnings = append(r.warnings, w)
	}
}

func (r *Reader) problem(name, problem, fix string) *Error {
	p, _ := r.config.Lookup(name)
	return &Error{At: p, Problem: problem, Fix: fix}
}

// Has reports whether the name is set.
func (r *Reader) Has(name string) bool {
	_, ok := r.config.unexpanded(name)
	return ok
}

// Raw returns the value untrimmed, as ACLs need it. Variables are expanded in def too.
func (r *Reader) Raw(name, def string) string {
	text := def
	if p, ok := r.config.unexpanded(name); ok {
		text = p.Value
	}
	value, err := r.config.expand(text)
	if err != nil {
		r.Fail(name, err.Error(), "look for settings that refer to each other")
	}
	return value
}

// String returns the value, trimmed.
func (r *Reader) String(name, def string) string { return strings.TrimSpace(r.Raw(name, def)) }

// Names is Config.Names, for settings whose names the user chooses.
func (r *Reader) Names(prefix string) []string { return r.config.Names(prefix) }

// List reads a list with SplitList. The default is written as in a file.
func (r *Reader) List(name, def string) []string { return SplitList(r.Raw(name, def)) }

// SplitList splits text at commas and line breaks, trims the items and drops the empty ones.
func SplitList(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == '\n' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool reads true or false, in any case. Anything else means the default, as
// in Hadoop, and gets a warning.
func (r *Reader) Bool(name string, def bool) bool {
	text := r.String(name, "")
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		r.Warn(name, fmt.Sprintf("%.40q is neither true nor false, so the default, %t, applies", text, def), "write true or false")
	}
	return def
}

// Int reads a decimal or 0x hexadecimal integer from lo to hi.
func (r *Reader) Int(name string, def, lo, hi int) int {
	return int(r.Int64(name, int64(def), int64(lo), int64(hi)))
}

// Int64 is Int for an int64.
func (r *Reader) Int64(name string, def, lo, hi int64) int64 {
	return number(r, name, def, lo, hi, "a whole number", parseInt)
}

// Float reads a number from lo to hi.
func (r *Reader) Float(name string, def, lo, hi float64) float64 {
	return number(r, name, def, lo, hi, "a number", parseFloat)
}

// Millis reads a whole number of milliseconds, lo or more. Where -1 has a
// meaning, pass -time.Millisecond. Values beyond some 146 years, such as the
// largest Java long that people write for "never", are capped there.
func (r *Reader) Millis(name string, def, lo time.Duration) time.Duration {
	return r.duration(name, def, lo, time.Millisecond, "milliseconds")
}

// Seconds is Millis for a setting in seconds.
func (r *Reader) Seconds(name string, def, lo time.Duration) time.Duration {
	return r.duration(name, def, lo, time.Second, "seconds")
}

func (r *Reader) duration(name string, def, lo, unit time.Duration, units string) time.Duration {
	const forever = time.Duration(math.MaxInt64 / 2) // can be added to without overflow
	least := int64(lo / unit)
	if lo%unit > 0 {
		least++
	}
	n := number(r, name, math.MinInt64, least, math.MaxInt64, "a whole number of "+units, parseInt)
	if n == math.MinInt64 {
		return def
	}
	return time.Duration(min(n, int64(forever/unit))) * unit
}

func number[N int64 | float64](r *Reader, name string, def, lo, hi N, kind string, parse func(string) (N, error)) N {
	text := r.String(name, "")
	if text == "" {
		return def
	}
	n, err := parse(text)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		r.Fail(name, fmt.Sprintf("%.40q is not %s", text, kind), "write the number alone, without a unit")
	case n < lo:
		r.Fail(name, fmt.Sprintf("%.40s is too small", text), fmt.Sprintf("use %v or more", lo))
	case n > hi || err != nil:
		r.Fail(name, fmt.Sprintf("%.40s is too large", text), fmt.Sprintf("use %v or less", hi))
	default:
		return n
	}
	return def
}

// parseInt differs from base 0 in that 010 is ten, as in Java.
func parseInt(text string) (int64, error) {
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "-")), "0x") {
		return strconv.ParseInt(text, 0, 64)
	}
	return strconv.ParseInt(text, 10, 64)
}

// parseFloat takes Java's suffixes, as in the 0.8f of Hadoop's own defaults.
func parseFloat(text string) (float64, error) {
	if strings.ContainsAny(text[len(text)-1:], "fFdD") {
		text = text[:len(text)-1]
	}
	n, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(n) {
		return 0, strconv.ErrSyntax
	}
	return n, err
}
