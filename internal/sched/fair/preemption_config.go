package fair

import (
	"math"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
)

const (
	preemptionKey   = prefix + "preemption"
	amPreemptionKey = prefix + "am.preemption"

	never = time.Duration(math.MaxInt64)
)

// preemptionConfig is the settings of preemption in yarn-site.xml.
type preemptionConfig struct {
	enabled              bool
	interval             time.Duration   // update-interval-ms, between rounds
	waitBeforeKill       time.Duration   // waitTimeBeforeKill
	utilizationThreshold float64         // cluster-utilization-threshold: at or below it, nothing is preempted
	preemptAMs           bool            // am.preemption
	preemptAMsByQueue    map[string]bool // am.preemption.QUEUE
}

func readPreemption(r *conf.Reader) preemptionConfig {
	// This one has no effect. What is being preempted for an application counts as held by it, so no pause is needed.
	r.String(prefix+"waitTimeBeforeNextStarvationCheck", "")
	p := preemptionConfig{
		enabled:              r.Bool(preemptionKey, false),
		interval:             r.Millis(prefix+"update-interval-ms", 500*time.Millisecond, -never),
		waitBeforeKill:       r.Millis(prefix+"waitTimeBeforeKill", 15*time.Second, 0),
		utilizationThreshold: r.Float(preemptionKey+".cluster-utilization-threshold", 0.8, -math.MaxFloat32, math.MaxFloat32),
		preemptAMs:           r.Bool(amPreemptionKey, true),
		preemptAMsByQueue:    map[string]bool{},
	}
	if p.interval <= 0 { // as Hadoop does
		p.interval = 500 * time.Millisecond
	}
	for _, key := range r.Names(amPreemptionKey + ".") {
		p.preemptAMsByQueue[fullPath(strings.TrimPrefix(key, amPreemptionKey+"."))] = r.Bool(key, p.preemptAMs)
	}
	return p
}

func (p *preemptionConfig) preemptsAMsOf(path string) bool {
	if preempts, set := p.preemptAMsByQueue[path]; set {
		return preempts
	}
	return p.preemptAMs
}

// queuePreemption is a queue's settings of preemption in the allocation file. Each is inherited.
type queuePreemption struct {
	minShareTimeout    time.Duration // minSharePreemptionTimeout
	fairShareTimeout   time.Duration // fairSharePreemptionTimeout
	fairShareThreshold float64       // fairSharePreemptionThreshold
	notPreemptable     bool          // allowPreemptionFrom is false, here or on an ancestor
	refusesHere        bool          // it is false here; this alone is not inherited
}

func (s queuePreemption) hasTimeout() bool {
	return s.minShareTimeout != never || s.fairShareTimeout != never
}

// applyPreemption reads one element of a queue, or one of the file's defaults, which root inherits.
func (l *loader) applyPreemption(s *queuePreemption, name string, e element) {
	switch name {
	case "minSharePreemptionTimeout", "defaultMinSharePreemptionTimeout":
		l.readTimeout(&s.minShareTimeout, e)
	case "fairSharePreemptionTimeout", "defaultFairSharePreemptionTimeout":
		l.readTimeout(&s.fairShareTimeout, e)
	case "fairSharePreemptionThreshold", "defaultFairSharePreemptionThreshold":
		part, _ := l.number(e)
		s.fairShareThreshold = min(max(part, 0), 1)
		if s.fairShareThreshold != part {
			l.warnOnce(e, "is a fraction, and counts as "+strconv.Itoa(int(s.fairShareThreshold)), "for 50%, write 0.5")
		}
	case "allowPreemptionFrom":
		allowed := strings.EqualFold(e.text(), "true")
		if !allowed && !strings.EqualFold(e.text(), "false") {
			l.warn(e, "is not true, and so counts as false", "write true or false")
		} else if allowed && s.notPreemptable {
			l.warnOnce(e, "has no effect beneath a queue that does not allow it", "allow it there too")
		}
		s.notPreemptable = s.notPreemptable || !allowed
		s.refusesHere = !allowed
	}
}

// readTimeout reads seconds. A negative value leaves the inherited timeout in place, as in Hadoop.
func (l *loader) readTimeout(timeout *time.Duration, e element) {
	switch seconds, err := strconv.ParseInt(e.text(), 10, 64); {
	case err != nil:
		l.fail(e, strconv.Quote(e.text()[:min(len(e.text()), 40)])+" is not a number of seconds", "write a whole number, such as 60")
	case seconds >= int64(never/time.Second):
		*timeout = never
	case seconds >= 0:
		*timeout = time.Duration(seconds) * time.Second
		if !l.config.preemption.enabled {
			l.warnOnce(e, "has no effect while preemption is off", "set "+preemptionKey+" to true")
		}
	}
}

// lintPreemption warns if preemption is on while no queue has a timeout.
func (c *Config) lintPreemption(r *conf.Reader) {
	for _, s := range c.declared {
		if s.preemption.hasTimeout() {
			return
		}
	}
	if c.preemption.enabled {
		r.Warn(preemptionKey, "has no effect, since no queue has a timeout", "put defaultFairSharePreemptionTimeout in "+c.file)
	}
}

func (s queuePreemption) describe() string {
	var parts []string
	if s.minShareTimeout != never {
		parts = append(parts, "preempts for its minimum share after "+s.minShareTimeout.String())
	}
	if s.fairShareTimeout != never {
		parts = append(parts, "preempts for "+percentWords(s.fairShareThreshold)+" of its fair share after "+s.fairShareTimeout.String())
	}
	if s.notPreemptable {
		return strings.Join(append(parts, "cannot be preempted"), ", ")
	}
	return strings.Join(append(parts, "can be preempted"), ", ")
}
