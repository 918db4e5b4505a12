package s3

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"heddle/internal/conf"
)

const (
	keyPrefix       = "fs.s3a."
	bucketKeyPrefix = "fs.s3a.bucket."
)

// options reads the settings as one bucket sees them. An option is a setting's name without "fs.s3a.".
// Hadoop: S3AUtils.propagateBucketOptions.
type options struct {
	*conf.Reader
	bucket string
	asked  []string // the options that have been looked up
}

// key returns the name of the setting that decides an option, which may also go by older names.
func (o *options) key(option ...string) string {
	o.asked = append(o.asked, option...)
	for _, prefix := range []string{o.bucketPrefix(), keyPrefix} {
		for _, name := range option {
			if o.Has(prefix + name) {
				return prefix + name
			}
		}
	}
	return keyPrefix + option[0]
}

// secretKey is key for a secret, which can also be set as fs.s3a.bucket.BUCKET.fs.s3a.OPTION. Hadoop: S3AUtils.lookupPassword.
func (o *options) secretKey(option ...string) string {
	for _, name := range option {
		if long := o.bucketPrefix() + keyPrefix + name; o.Has(long) {
			return long
		}
	}
	return o.key(option...)
}

func (o *options) bucketPrefix() string { return bucketKeyPrefix + o.bucket + "." }

func (o *options) text(option string) string { return o.String(o.key(option), "") }

func (o *options) secret(option string) string { return o.String(o.secretKey(option), "") }

func (o *options) flag(option string, def bool) bool { return o.Protection(o.key(option), def) }

func (o *options) count(option string, def, least int) int {
	return o.Int(o.key(option), def, least, math.MaxInt32)
}

// under returns the options that are set and start with prefix.
func (o *options) under(prefix string) (found []string) {
	for _, scope := range []string{o.bucketPrefix(), keyPrefix} {
		for _, name := range o.Names(scope + prefix) {
			found = append(found, strings.TrimPrefix(name, scope))
		}
	}
	return found
}

// choice returns the one of allowed that the option names, in any case, or the first if it is not set.
func (o *options) choice(key string, allowed ...string) string {
	text := o.String(key, "")
	i := slices.IndexFunc(allowed, func(a string) bool { return strings.EqualFold(a, text) })
	if i < 0 && text != "" {
		o.Fail(key, "its value is unknown", "use one of "+strings.Trim(strings.Join(allowed, ", "), ", "))
	}
	return allowed[max(i, 0)]
}

// duration reads a time, in milliseconds unless it has a unit. Hadoop: Configuration.getTimeDuration.
func (o *options) duration(option string, def time.Duration) time.Duration {
	units := map[string]time.Duration{
		"": time.Millisecond, "ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	return quantity(o, option, def, units, "a time such as 500ms, 30s or 5m")
}

// size reads a number of bytes. Hadoop: Configuration.getLongBytes.
func (o *options) size(option string, def int64) int64 {
	return quantity(o, option, def, map[string]int64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}, "a size such as 64K or 128M")
}

func quantity[N ~int64](o *options, option string, def N, units map[string]N, example string) N {
	text := o.text(option)
	if text == "" {
		return def
	}
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := units[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 63)
	if !known || err != nil {
		o.Fail(o.key(option), fmt.Sprintf("%.40q is not valid", text), "write "+example)
		return def
	}
	return min(N(n), math.MaxInt64/2/unit) * unit // the result can be doubled without overflow
}
