package fair

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A resourceBound is a minimum or a maximum as the file gives it, in amounts or in percentages of the cluster.
// Hadoop: ConfigurableResource.
type resourceBound [yarn.Dimensions]quantity

// A quantity is an amount of one resource, or a percentage of what the cluster has.
type quantity struct {
	value   float64
	percent bool
}

var (
	infinite  = quantity{value: float64(sched.Unlimited[yarn.Memory])}
	unbounded = uniform(infinite)
)

func uniform(q quantity) (b resourceBound) {
	for i := range b {
		b[i] = q
	}
	return b
}

// resolve gives the amounts in a cluster of the given size.
func (b resourceBound) resolve(cluster yarn.Resource) (r yarn.Resource) {
	for i, q := range b {
		if q.percent {
			q.value = float64(cluster[i]) * (q.value / 100)
		}
		r[i] = int64(min(q.value, infinite.value))
	}
	return r
}

func (b resourceBound) hasPercent() bool {
	for _, q := range b {
		if q.percent {
			return true
		}
	}
	return false
}

// exceeds reports whether q is above o in a cluster of any size.
func (q quantity) exceeds(o quantity) bool { return q.percent == o.percent && q.value > o.value }

const numberPattern = `(\d+(?:\.\d*)?)\s*`

var (
	quantityForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + numberPattern + `(%?)$`) })
	pairForm     = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + numberPattern + `(%?)\s*([a-z]+)[\s,]+` + numberPattern + `(%?)\s*([a-z]+)[\s,]*$`)
	})
	pairUnits = map[string]int{"mb": yarn.Memory, "vcores": yarn.VCores, "%memory": yarn.Memory, "%cpu": yarn.VCores}

	errNoForm = errors.New("is not an amount of resources")
)

func parseQuantity(text string) (q quantity, ok bool) {
	m := quantityForm().FindStringSubmatch(text)
	if m == nil {
		return q, false
	}
	q.value, _ = strconv.ParseFloat(m[1], 64) // it can only overflow
	return quantity{min(q.value, infinite.value), m[2] != ""}, true
}

// parseResourceBound reads any of Hadoop's forms. A resource type that the form name=value leaves out gets the quantity
// missing. The older forms, which give memory and vcores, leave every other type at 0.
// Hadoop: FairSchedulerConfiguration.parseResourceConfigValue.
func parseResourceBound(text string, types yarn.ResourceTypes, missing quantity) (resourceBound, error) {
	b := uniform(missing)
	if strings.Contains(text, "=") {
		return b, b.setNamed(text, types)
	}
	all, isSingle := parseQuantity(text)
	for i := range types.Len() {
		b[i] = all
	}
	if isSingle && all.percent {
		return b, nil
	}
	m := pairForm().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return b, errNoForm
	}
	first, ok1 := pairUnits[m[2]+m[3]]
	second, ok2 := pairUnits[m[5]+m[6]]
	if !ok1 || !ok2 || first == second {
		return b, errNoForm
	}
	b[first], _ = parseQuantity(m[1] + m[2])
	b[second], _ = parseQuantity(m[4] + m[5])
	return b, nil
}

func (b *resourceBound) setNamed(text string, types yarn.ResourceTypes) error {
	for _, item := range conf.SplitList(text) {
		name, value, _ := strings.Cut(item, "=")
		q, ok := parseQuantity(strings.TrimSpace(value))
		if !ok {
			return errNoForm
		}
		i, known := types.Index(strings.TrimSpace(name))
		if !known {
			return fmt.Errorf("names %.40q, which is not memory-mb, vcores or one of yarn.resource-types", strings.TrimSpace(name))
		}
		b[i] = q
	}
	return nil
}

func (l *loader) bound(e element, missing quantity) resourceBound {
	b, err := parseResourceBound(e.text(), l.settings.Types, missing)
	if err != nil {
		l.fail(e, fmt.Sprintf("%.80q %v", e.text(), err), `write it as "4096 mb, 4 vcores", "memory-mb=4096, vcores=4" or "50%"`)
		return uniform(missing)
	}
	if types := l.settings.Types; missing == infinite && len(types) > 0 && pairForm().MatchString(strings.ToLower(e.text())) {
		l.warnOnce(e, "this form allows no "+strings.Join(types, " or "), `write it as "memory-mb=4096, vcores=4"`)
	}
	return b
}

// amount reads a bound that must not be a percentage.
func (l *loader) amount(e element, missing quantity) (r yarn.Resource, ok bool) {
	b := l.bound(e, missing)
	if b.hasPercent() {
		l.warnOnce(e, "cannot be a percentage, ignored", `write it as "4096 mb, 4 vcores"`)
		return r, false
	}
	return b.resolve(yarn.Resource{}), true
}

// describe gives a bound as text, such as "4096 MB, 50% of vcores". It leaves out the resources that are unlimited.
func (b resourceBound) describe(types yarn.ResourceTypes) string {
	var parts []string
	samePercent := true
	for i, q := range b[:types.Len()] {
		samePercent = samePercent && q.percent && q == b[0]
		if q != infinite {
			parts = append(parts, q.describe(types, i))
		}
	}
	switch {
	case samePercent:
		return fmt.Sprintf("%g%% of the cluster", b[0].value)
	case len(parts) == 0:
		return "none"
	}
	return strings.Join(parts, ", ")
}

func (q quantity) describe(types yarn.ResourceTypes, dimension int) string {
	unit := types.Name(dimension)
	of := types.Name(dimension)
	if dimension == yarn.Memory {
		unit = "MB"
		of = "memory"
	}
	if q.percent {
		return fmt.Sprintf("%g%% of %s", q.value, of)
	}
	return fmt.Sprintf("%d %s", int64(q.value), unit)
}

func exactly(r yarn.Resource) (b resourceBound) {
	for i, amount := range r {
		b[i].value = float64(amount)
	}
	return b
}
