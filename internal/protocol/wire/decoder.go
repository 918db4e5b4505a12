package wire

import (
	"math"
	"strings"
	"time"
	"unicode/utf8"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// A decoder keeps the first refusal and carries on, so that conversions read as plain struct literals.
type decoder struct {
	types yarn.ResourceTypes
	kind  yarn.Kind // of any refusal in the part being read
	err   error
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = d.kind.Errorf(format, args...)
	}
}

// refuseAs sets the kind of refusal until the returned function is called.
func (d *decoder) refuseAs(kind yarn.Kind) (restore func()) {
	outer := d.kind
	d.kind = kind
	return func() { d.kind = outer }
}

func (d *decoder) need(field string, present bool) {
	if !present {
		d.fail("%s is missing", field)
	}
}

// text refuses what is too long, or what JSON and Java could not carry unchanged.
func (d *decoder) text(field, s string, limit int) string {
	if len(s) > limit {
		d.fail("%s is %d bytes long; the limit is %d", field, len(s), limit)
	} else if !utf8.ValidString(s) {
		d.fail("%s is not valid UTF-8", field)
	}
	return s
}

// name is text that may not be empty.
func (d *decoder) name(field, s string, limit int) string {
	d.need(field, s != "")
	return d.text(field, s, limit)
}

func (d *decoder) inRange(field string, n, lo, hi int64) {
	if n < lo || n > hi {
		d.fail("%s is %d; it must be from %d to %d", field, n, lo, hi)
	}
}

// enum checks a number that Go's protobuf lets through whether or not the schema has it.
func enum[E, P ~int32](d *decoder, field string, p *P, first, last E) E {
	d.need(field, p != nil)
	n := deref(p)
	d.inRange(field, int64(n), int64(first), int64(last))
	return E(n)
}

// decodeAll converts a repeated field, and stops at the first refusal.
func decodeAll[P, T any](d *decoder, list []P, decode func(*decoder, P) T) []T {
	if len(list) == 0 {
		return nil
	}
	values := make([]T, len(list))
	for i, p := range list {
		values[i] = decode(d, p)
		if d.err != nil {
			return nil
		}
	}
	return values
}

// deref reads a field without its schema's default, such as the "N/A" of absent diagnostics.
func deref[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// shorten makes a peer's text valid UTF-8 of at most limit bytes.
func shorten(s string, limit int) string {
	return yarn.Shorten(strings.ToValidUTF8(s, "\uFFFD"), limit, "\n[...]\n")
}

func diagnostics(p *string) string { return shorten(deref(p), maxDiagnostics) }

// clamp brings a measurement into 0..hi, and takes NaN for 0.
func clamp(f, hi float32) float32 {
	if f > 0 {
		return min(f, hi)
	}
	return 0
}

// duration reads a count of units. Less than 0 is 0, and Java's Long.MAX_VALUE for "never" does not overflow.
func duration(n int64, unit time.Duration) time.Duration {
	const longest = math.MaxInt64 / 2 // 146 years, which can still be added to the present
	return time.Duration(max(0, min(n, longest/int64(unit)))) * unit
}

func (d *decoder) priority(field string, p *pb.PriorityProto) int32 {
	d.need(field, p != nil)
	return p.GetPriority()
}
