package capacity

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// A unit is one way to write a capacity. Outside legacy queue mode, siblings are served from their parent in this
// order.
type unit uint8

const (
	absolute unit = iota
	percent
	weight
)

func (u unit) String() string { return [...]string{"absolute amounts", "percentages", "weights"}[u] }

// A capacityVector is a capacity or a maximum-capacity as it is configured: 30, 2w, or [memory=4096,vcores=2w].
// Hadoop: QueueCapacityVector.
type capacityVector struct {
	values [yarn.Dimensions]float64
	units  [yarn.Dimensions]unit
	text   string // set only if it is written in brackets
}

var hundredPercent = uniform(100, percent)

func uniform(value float64, u unit) (a capacityVector) {
	for i := range a.values {
		a.values[i] = value
		a.units[i] = u
	}
	return a
}

// unit and value are those of memory. They stand for the whole vector if it is the same in every dimension.
func (a capacityVector) unit() unit     { return a.units[yarn.Memory] }
func (a capacityVector) value() float32 { return float32(a.values[yarn.Memory]) }

func (a capacityVector) all(u unit) bool {
	return !slices.ContainsFunc(a.units[:], func(other unit) bool { return other != u })
}

// resource gives the dimensions that are absolute amounts, and 0 in the others.
func (a capacityVector) resource() (r yarn.Resource) {
	for i, value := range a.values {
		if a.units[i] == absolute {
			r[i] = int64(value)
		}
	}
	return r
}

func (a capacityVector) String() string {
	switch {
	case a.text != "":
		return a.text
	case a.unit() == weight:
		return fmt.Sprintf("%gw", a.value())
	}
	return fmt.Sprintf("%g%%", a.value())
}

var quantity = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\+?([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+\.)\s*([a-zA-Z%]*)$`)
})

// mebibytes are the units of memory. Hadoop: UnitsConversionUtil.
var mebibytes = map[string]float64{
	"Ki": 1.0 / (1 << 10), "Mi": 1, "Gi": 1 << 10, "Ti": 1 << 20, "Pi": 1 << 30,
	"k": 1e3 / (1 << 20), "M": 1e6 / (1 << 20), "G": 1e9 / (1 << 20), "T": 1e12 / (1 << 20), "P": 1e15 / (1 << 20),
}

// parseQuantity reads a number and its suffix. A number without % or w has the unit that is passed as bare.
func parseQuantity(text string, bare unit, memory bool) (float64, unit, error) {
	match := quantity().FindStringSubmatch(text)
	if match == nil {
		return 0, bare, fmt.Errorf("%.40q is not a number from 0 up", text)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	switch suffix := match[2]; {
	case suffix == "%":
		bare = percent
	case suffix == "w":
		bare = weight
	case memory && mebibytes[suffix] != 0:
		value *= mebibytes[suffix]
	case suffix != "":
		return 0, bare, fmt.Errorf("%.40q has an unknown unit", text)
	}
	if limit := [...]float64{absolute: 1 << 50, percent: 100, weight: 10000}[bare]; err != nil || value > limit {
		return 0, bare, fmt.Errorf("%.40q is above %g", text, limit)
	}
	return value, bare, nil
}

// vector reads a list of resources and amounts, with or without brackets.
func (l *loader) vector(key string) (a capacityVector, err error) {
	items := conf.SplitList(strings.Trim(l.r.String(key, ""), "[]"))
	a.text = "[" + strings.Join(items, ",") + "]"
	for _, item := range items {
		name, text, ok := strings.Cut(item, "=")
		if !ok {
			return a, fmt.Errorf("%.40q is not a resource and its amount", item)
		}
		i, known := l.settings.Types.Index(strings.TrimSpace(name))
		value, u, err := parseQuantity(strings.TrimSpace(text), absolute, i == yarn.Memory)
		switch {
		case err != nil:
			return a, err
		case known:
			a.values[i] = value
			a.units[i] = u
		default:
			l.warn(key, fmt.Sprintf("%.40q is not in yarn.resource-types, so its amount is ignored", name), "add the type there, or remove it here")
		}
	}
	return a, nil
}

func (l *loader) capacity(key string) capacityVector {
	text := l.r.String(key, "")
	value, u, err := parseQuantity(text, percent, false)
	a := uniform(value, u)
	if strings.HasPrefix(text, "[") {
		a, err = l.vector(key)
	}
	switch {
	case err != nil:
		l.fail(key, err.Error(), "write a percentage such as 30, a weight such as 2w, or amounts such as [memory=4096,vcores=4]")
		l.unreadable = true
	case l.legacy && a.text != "" && !a.all(absolute):
		l.fail(key, "percentages and weights cannot be given by resource in legacy queue mode", "set "+legacyModeKey+" to false")
		l.unreadable = true
	case l.legacy && strings.HasSuffix(text, "%"):
		l.warn(key, "Hadoop would refuse the % sign", "write the number alone")
	}
	return a
}

func (l *loader) maxCapacity(key string) capacityVector {
	if value, err := strconv.ParseFloat(l.r.String(key, ""), 64); err == nil && value == -1 {
		return hundredPercent
	}
	a := l.capacity(key)
	if slices.Contains(a.units[:], weight) {
		l.fail(key, "a maximum capacity cannot be a weight", "write a percentage of the parent's maximum capacity, or -1 for all of it")
	}
	return a
}
