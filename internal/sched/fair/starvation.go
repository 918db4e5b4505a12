package fair

import (
	"math"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
)

const (
	preemptionKey = prefix + "preemption"
	mastersKey    = prefix + "am.preemption"

	never = time.Duration(math.MaxInt64)
)

// preemption is what yarn-site.xml says of it.
type preemption struct {
	on             bool
	interval, wait time.Duration
	utilization    float64         // of the cluster, at or below which nothing is taken
	ams            bool            // may be taken
	amsIn          map[string]bool // by queue, where that differs
}

func readPreemption(r *conf.Reader) preemption {
	r.String(prefix+"waitTimeBeforeNextStarvationCheck", "") // room on its way counts as held, so there is no need to pause
	p := preemption{
		on:          r.Bool(preemptionKey, false),
		interval:    r.Millis(prefix+"update-interval-ms", 500*time.Millisecond, -never),
		wait:        r.Millis(prefix+"waitTimeBeforeKill", 15*time.Second, 0),
		utilization: r.Float(preemptionKey+".cluster-utilization-threshold", 0.8, -math.MaxFloat32, math.MaxFloat32),
		ams:         r.Bool(mastersKey, true),
		amsIn:       map[string]bool{},
	}
	if p.interval <= 0 { // as Hadoop does
		p.interval = 500 * time.Millisecond
	}
	for _, key := range r.Names(mastersKey + ".") {
		p.amsIn[fullPath(strings.TrimPrefix(key, mastersKey+"."))] = r.Bool(key, p.ams)
	}
	return p
}

func (p *preemption) takesAMsOf(path string) bool {
	if takes, set := p.amsIn[path]; set {
		return takes
	}
	return p.ams
}

// starvation is when a queue takes room back, and whether it gives any. Each part is inherited.
type starvation struct {
	minTimeout, fairTimeout time.Duration
	threshold               float64 // the part of its share below which an application is starved
	shielded                bool
}

func (s starvation) takes() bool { return s.minTimeout != never || s.fairTimeout != never }

// applyStarvation takes an element of a queue, or the file's default for the root.
func (l *loader) applyStarvation(s *starvation, name string, e element) {
	switch name {
	case "minSharePreemptionTimeout", "defaultMinSharePreemptionTimeout":
		l.readTimeout(&s.minTimeout, e)
	case "fairSharePreemptionTimeout", "defaultFairSharePreemptionTimeout":
		l.readTimeout(&s.fairTimeout, e)
	case "fairSharePreemptionThreshold", "defaultFairSharePreemptionThreshold":
		part, _ := l.number(e)
		if s.threshold = min(max(part, 0), 1); s.threshold != part {
			l.warnOnce(e, "is a fraction, and counts as "+strconv.Itoa(int(s.threshold)), "for 50%, write 0.5")
		}
	case "allowPreemptionFrom":
		allowed := strings.EqualFold(e.text(), "true")
		if !allowed && !strings.EqualFold(e.text(), "false") {
			l.warn(e, "is not true, and so counts as false", "write true or false")
		} else if allowed && s.shielded {
			l.warnOnce(e, "has no effect beneath a queue that does not allow it", "allow it there too")
		}
		s.shielded = s.shielded || !allowed
	}
}

// readTimeout leaves the inherited one in place of a negative one, as Hadoop does.
func (l *loader) readTimeout(timeout *time.Duration, e element) {
	switch seconds, err := strconv.ParseInt(e.text(), 10, 64); {
	case err != nil:
		l.fail(e, strconv.Quote(e.text()[:min(len(e.text()), 40)])+" is not a number of seconds", "write a whole number, such as 60")
	case seconds >= int64(never/time.Second):
		*timeout = never
	case seconds >= 0:
		*timeout = time.Duration(seconds) * time.Second
		if !l.config.preemption.on {
			l.warnOnce(e, "has no effect while preemption is off", "set "+preemptionKey+" to true")
		}
	}
}

// lintPreemption warns of the switch alone.
func (c *Config) lintPreemption(r *conf.Reader) {
	for _, s := range c.declared {
		if s.starvation.takes() {
			return
		}
	}
	if c.preemption.on {
		r.Warn(preemptionKey, "has no effect, since no queue has a timeout", "put defaultFairSharePreemptionTimeout in "+c.file)
	}
}

func (s starvation) words() string {
	var parts []string
	if s.minTimeout != never {
		parts = append(parts, "takes its minimum after "+s.minTimeout.String())
	}
	if s.fairTimeout != never {
		parts = append(parts, "takes "+percentWords(s.threshold)+" of its share after "+s.fairTimeout.String())
	}
	if s.shielded {
		return strings.Join(append(parts, "is protected"), ", ")
	}
	return strings.Join(append(parts, "may lose containers"), ", ")
}
