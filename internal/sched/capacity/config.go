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
	source   *conf.Config // gives errors their files and lines
	settings sched.Settings
	rules    sched.Rules

	root     *spec
	defaults []edit              // cluster-wide defaults, applied to every queue
	edits    map[keyOwner][]edit // the keys of one queue, or of one template
	retired  map[string]bool     // paths that are not in the tree, and are marked STOPPED
	mappings mapping.Rules

	labels []string // the labels that the settings name, sorted; none if labels are off

	// These are for Declared.
	texts          map[string]string                // the values of templates and of priority ACLs, by key
	declaredLabels map[string][]sched.DeclaredLabel // by path

	legacy bool // legacy queue mode: siblings must give their capacities in one unit

	maxApps        int                          // maximum-applications, for the whole cluster
	maxAppsPerLeaf int                          // global-queue-max-application
	userParallel   userParallelLimit            // user.max-parallel-apps
	parallelByUser map[string]userParallelLimit // user.NAME.max-parallel-apps
	expiry         time.Duration                // how long an auto-created queue may stay empty

	localityDelay
	heartbeatLimits
	preemption preemptionConfig
}

// A userParallelLimit is a max-parallel-apps for a user across all queues, and the key that sets it.
type userParallelLimit struct {
	limit int
	key   string
}

// Load reads and validates the settings, of which capacity-scheduler.xml must already be a part. The error joins
// every problem, each a *conf.Error. Every key under yarn.scheduler.capacity is either used or warned of.
func Load(c *conf.Config, settings sched.Settings) (config *Config, warnings []*conf.Error, err error) {
	l := &loader{
		Config: &Config{
			source: c, settings: settings,
			edits: map[keyOwner][]edit{}, retired: map[string]bool{}, parallelByUser: map[string]userParallelLimit{},
			texts: map[string]string{}, declaredLabels: map[string][]sched.DeclaredLabel{},
		},
		r: c.Reader(), declared: map[string][]string{}, reported: map[string]bool{}, repeats: map[string]*repeatedWarning{},
	}
	l.readRules()
	l.readLimits()
	l.readLocalityDelay()
	l.readHeartbeatLimits()
	l.readPreemption()
	if !l.readTree() {
		c.Prefix(prefix) // marks the other keys as read: without a tree they cannot be judged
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
	l.declareLabels(t)
	return l.Config, l.r.Warnings(), nil
}

// Rules implements sched.Config.
func (c *Config) Rules() sched.Rules { return c.rules }

// readRules reads the settings that hold until a restart: the resource calculator and the scheduling mode.
func (l *loader) readRules() {
	const async = prefix + "schedule-asynchronously."
	l.rules = sched.Rules{
		Name: sched.CapacityScheduler, Step: l.settings.MinSize, ChargeReserved: true, HoldForLargeAsk: true, InOrder: true,
		AllDimensions: l.readCalculator(l.markKnown(prefix + "resource-calculator")),
		HeartbeatMode: !l.r.Bool(l.markKnown(async+"enable"), true),
		Proposers:     l.integer(l.markKnown(async+"maximum-threads"), 1),
	}
	if l.rules.Proposers > sched.MaxProposers {
		l.warn(async+"maximum-threads", fmt.Sprintf("at most %d threads are used", sched.MaxProposers), "lower it")
	}
	l.integer(l.markKnown(async+"maximum-pending-backlogs"), 100) // each grant is committed at once, so no backlog can exceed it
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

// readLimits reads the cluster-wide limits on applications, and the defaults of every queue's limits.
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
