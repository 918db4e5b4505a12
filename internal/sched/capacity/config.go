// Package capacity is Hadoop's CapacityScheduler as a policy: a tree of queues, each with a guarantee and a ceiling,
// in which the queue that has used least of its guarantee is served first.
//
// Load visits every key under yarn.scheduler.capacity once. A queue's key becomes an edit, and a queue's spec is what
// it inherits plus its edits; a queue made on demand takes its template's edits too, so nothing is parsed later.
// Whenever the cluster or the tree changes, the specs are resolved into shares, in Hadoop's float32 arithmetic.
// Between such changes the policy keeps running sums, so a grant or a release takes constant time.
//
// Each label has a mirror of the tree, whose specs hold that label's capacities, so one body of code serves every
// partition. Preemption works out each queue's ideal share afresh in every round, and gives the engine its grounds.
//
// But for one file of mapping rules that Load may read, the package is pure.
package capacity

import (
	"fmt"
	"math"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity/mapping"
)

const prefix = "yarn.scheduler.capacity."

// The keys that explanations and refusals name.
const (
	clusterAppsKey  = prefix + maxAppsKey
	legacyModeKey   = prefix + "legacy-queue-mode.enabled"
	nodeDelayKey    = prefix + "node-locality-delay"
	rackDelayKey    = prefix + "rack-locality-additional-delay"
	userParallelKey = prefix + "user." + parallelKey
)

const unlimited = math.MaxInt32

// Config is the Capacity scheduler's settings. It is immutable.
type Config struct {
	source   *conf.Config // for the places of errors
	settings sched.Settings
	rules    sched.Rules

	root     *spec
	defaults []edit              // for every queue
	edits    map[keyOwner][]edit // for one queue, or one template
	retired  map[string]bool     // paths that are not in the tree, and are marked STOPPED
	mappings mapping.Rules

	labels []string // those that the settings name, in order, if labels are on

	legacy bool // siblings give their capacities in one way

	maxApps, maxAppsPerLeaf int
	userParallel            userParallelLimit            // for every user,
	parallelByUser          map[string]userParallelLimit // but for these
	expiry                  time.Duration                // of an idle queue that was made on demand

	localityDelay
	heartbeatLimits
	preemption preemptionConfig
}

// A userParallelLimit limits the applications that a user runs at once, across all queues.
type userParallelLimit struct {
	limit int
	key   string
}

// loader is the state of one Load.
type loader struct {
	*Config
	r        *conf.Reader
	declared map[string][]string // the names of each configured queue's children
	paths    []string            // of those queues, parents first
	known    []string            // the cluster-wide keys that have been read
	reported map[string]bool
	repeats  map[string]*repeatedWarning // by kind

	unreadable bool // some capacity is, so sums of them mean nothing
}

// Load reads and validates the settings, of which capacity-scheduler.xml must already be a part. The error joins
// every problem, each a *conf.Error. Every key under yarn.scheduler.capacity is either used or warned of.
func Load(c *conf.Config, settings sched.Settings) (config *Config, warnings []*conf.Error, err error) {
	l := &loader{
		Config: &Config{
			source: c, settings: settings,
			edits: map[keyOwner][]edit{}, retired: map[string]bool{}, parallelByUser: map[string]userParallelLimit{},
		},
		r: c.Reader(), declared: map[string][]string{}, reported: map[string]bool{}, repeats: map[string]*repeatedWarning{},
	}
	l.readRules()
	l.readLimits()
	l.readNodeSelection()
	l.readPreemption()
	if !l.readTree() {
		c.Prefix(prefix) // without a tree there is nothing to say of the other keys
		return nil, l.r.Warnings(), l.r.Err()
	}
	l.readKeys()
	l.root = l.build(nil, sched.RootName)
	t := newTree(l.Config)
	t.buildLabelTrees(l.labels)
	l.mappings = mapping.Read(c, l.r, t.classify)
	l.validate(t)
	if err := l.r.Err(); err != nil {
		return nil, l.r.Warnings(), err
	}
	l.lint(t)
	return l.Config, l.r.Warnings(), nil
}

// Rules implements sched.Config.
func (c *Config) Rules() sched.Rules { return c.rules }

// markKnown returns a cluster-wide key, and notes that it is in use.
func (l *loader) markKnown(key string) string {
	l.known = append(l.known, key)
	return key
}

// fail and warn say each thing once, though many queues may inherit the setting.
func (l *loader) fail(key, problem, fix string) {
	if l.firstReport(key + problem) {
		l.r.Fail(key, problem, fix)
	}
}

func (l *loader) warn(key, problem, fix string) {
	if l.firstReport(key + problem) {
		l.r.Warn(key, problem, fix)
	}
}

func (l *loader) firstReport(text string) bool {
	said := l.reported[text]
	l.reported[text] = true
	return !said
}

func (l *loader) readRules() {
	const async = prefix + "schedule-asynchronously."
	l.rules = sched.Rules{
		Name: "CapacityScheduler", Step: l.settings.MinSize, ChargeReserved: true, HoldForLargeAsk: true, InOrder: true,
		AllDimensions: l.readCalculator(l.markKnown(prefix + "resource-calculator")),
		HeartbeatMode: !l.r.Bool(l.markKnown(async+"enable"), true),
		Proposers:     l.integer(l.markKnown(async+"maximum-threads"), 1),
		Backlog:       l.integer(l.markKnown(async+"maximum-pending-backlogs"), 100),
	}
	if l.rules.Proposers > sched.MaxProposers {
		l.warn(async+"maximum-threads", fmt.Sprintf("at most %d threads are used", sched.MaxProposers), "lower it")
	}
	if key := l.markKnown(async + "scheduling-interval-ms"); l.r.String(key, "") != "" {
		l.r.Ignore(key, "ignored: there is no sweep, since every change is scheduled at once")
	}
	l.r.Bool(l.markKnown(prefix+"multi-node-placement-enabled"), false) // global mode always lets the request pick its node
	l.legacy = l.r.Bool(l.markKnown(legacyModeKey), true)
}

func (l *loader) readCalculator(key string) (dominant bool) {
	const memory, all = "DefaultResourceCalculator", "DominantResourceCalculator"
	name := className(l.r.String(key, ""))
	if name == "" || name == memory || name == all {
		return name == all
	}
	meant := conf.Nearest(name, []string{memory, all})
	if meant == "" {
		l.fail(key, fmt.Sprintf("%.80q is not a calculator", name), "name Hadoop's "+memory+" or "+all)
	} else {
		l.warn(key, fmt.Sprintf("%q is taken to mean %s", name, meant), "correct the spelling")
	}
	return meant == all
}

func className(class string) string { return class[strings.LastIndex(class, ".")+1:] }

func (l *loader) readLimits() {
	l.maxApps = l.count(l.markKnown(clusterAppsKey), 10000)
	l.maxAppsPerLeaf = l.integer(l.markKnown(prefix+"global-queue-max-application"), -1)
	l.userParallel = userParallelLimit{l.count(l.markKnown(userParallelKey), unlimited), userParallelKey}
	l.expiry = l.r.Seconds(l.markKnown(prefix+flexiblePrefix+"queue-expiration-time"), 300*time.Second, 0)
	for _, name := range []string{userLimitFactorKey, minUserLimitKey, maxAMPercentKey, parallelKey} {
		if key := l.markKnown(prefix + name); l.r.String(key, "") != "" {
			l.defaults = append(l.defaults, edit{name, key, queueSettings[name].parse(l, key)})
		}
	}
}

// integer reads a Java int, and count one that is not negative.
func (l *loader) integer(key string, def int) int {
	return l.r.Int(key, def, math.MinInt32, math.MaxInt32)
}
func (l *loader) count(key string, def int) int { return l.r.Int(key, def, 0, math.MaxInt32) }
