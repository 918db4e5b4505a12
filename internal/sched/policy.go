package sched

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// Config is a policy's settings, parsed and valid. It is immutable, so it can be passed to the event loop as a plain value.
type Config interface {
	Rules() Rules
	// NewPolicy builds the queue tree under s.Root(), with AddQueue. It must not yet change anything else.
	NewPolicy(s *Scheduler) Policy
	// Describe lists the configured queues, parents first, with their effective limits on a cluster of the given size.
	// For a zero size it gives them as parts of the cluster.
	Describe(cluster yarn.Resource) []QueueSummary
}

// QueueSummary is a queue's effective limits, in words.
type QueueSummary struct {
	Path   string
	Leaf   bool
	Limits []Limit
}

// Limit is one effective limit: its name, and a value such as "60% of the cluster".
type Limit struct{ Name, Value string }

// Rules are the traits of a policy that hold from start-up on.
type Rules struct {
	Name          string        // Hadoop's: CapacityScheduler, FairScheduler or FifoScheduler
	AllDimensions bool          // else only memory is counted, and every container has one vcore
	Step          yarn.Resource // sizes round up to a multiple of it; a zero dimension is not rounded

	ChargeReserved    bool // a reservation counts as used
	HoldForLargeAsk   bool // an ask too large for its queues' headroom keeps that headroom from the asks after it
	InOrder           bool // an ask that waits for locality, or for a larger node, holds back its application's later asks
	UnmanagedAMExempt bool // an unmanaged AM counts for nothing against the AM limit

	HeartbeatMode bool // else global mode
	Proposers     int  // threads that search for nodes in global mode
}

// A Policy gives order, limits and locality rules. It reads the engine's exported fields, and changes the engine only
// through AddQueue, RemoveQueue, Activate, InvalidateLimits, Account.MaxCapacity, Ask.HeartbeatDelay and the Policy fields.
// It may be a Partitioner, a Preemptor, a UsagePolicy, an Adviser, a Declarer, a TickTimer and PlacementRules too.
type Policy interface {
	AdmissionPolicy
	SharingPolicy
	PlacementPolicy
	ReportingPolicy

	// Compatible reports why the running tree cannot become the one in config, if it cannot. It changes nothing.
	Compatible(config Config, lock ReadLock) error
	// Reconfigure applies a config that is Compatible.
	Reconfigure(config Config)
	// Tick does housekeeping, such as removing idle queues. It is called about once a second.
	Tick(now time.Time)
	// Queue finds a queue by any name that clients may use for it, or returns nil.
	Queue(name string) *Queue
}

// AdmissionPolicy is the part of a Policy that deals with whole applications.
type AdmissionPolicy interface {
	// Place chooses the leaf for a submission, making it if need be, and checks ACLs, queue states and application counts.
	// A *Rejection means that the application exists and has failed; any other error refuses the call.
	Place(r AppSubmission) (QueuePlacement, error)
	// AppAdded is called when an application has arrived in app.Queue, by submission or by a move. The application gets
	// nothing until the policy calls Activate, which may be in AppAdded or at any time after.
	AppAdded(app *App)
	// AppRemoved is called when an application has ended, or is being moved. Its resource usage is already out of its queues,
	// but app.Queue and app.User are still the old ones.
	AppRemoved(app *App)
	// CheckMove checks a move, on behalf of a user who may modify the application, and returns the new leaf.
	CheckMove(app *App, queue string, by acl.User) (*Queue, error)
	// Priority checks a new priority, and returns the one that is to hold.
	Priority(app *App, wanted int32, by acl.User) (int32, error)
	// Rights gives what the queue's ACLs allow, inheritance included.
	Rights(q *Queue, user acl.User) (submit, administer bool)
	// MaxSize is the queue's maximum allocation.
	MaxSize(q *Queue) yarn.Resource
	// MaxLifetime is the queue's maximum application lifetime, 0 for none.
	MaxLifetime(q *Queue) time.Duration
}

// AppSubmission is a submission, as far as a policy cares.
type AppSubmission struct {
	ID          yarn.AppID
	User        acl.User
	Name        string
	Queue       string
	Priority    int32
	HasPriority bool
	Lifetime    time.Duration
	Unmanaged   bool
	AMSize      yarn.Resource // as asked for
	Label       string        // for its asks
	AMLabel     string
	Tags        []string
	Rack        yarn.RackRule // for each of its gangs
	TimeLimit   time.Duration // of each container but the AM, from its grant; 0 for none

	// Recovered means that the application was accepted before a restart. Queue is then the path that it had, which is
	// made again if it was made on demand, and no placement rule, ACL, queue state or count may turn it away.
	Recovered bool
	Started   bool // its AM was running or on its way, so it is active whatever the limits say
}

// QueuePlacement is a policy's answer to an AppSubmission.
type QueuePlacement struct {
	Queue    *Queue
	Priority int32
	Lifetime time.Duration // 0 for none
}

// Rejection is the reason why a submitted application fails at once.
type Rejection struct {
	Reason string
	Queue  string // the path that a placement rule chose, if one did
}

func (r *Rejection) Error() string { return r.Reason }

// Rank orders the members of an account. Ranks are compared element by element, and the lowest is served first. Ties
// go to the lower Queue.Order, or to the older application.
type Rank [4]float64

// SharingPolicy is the part of a Policy that says who is next and who has enough. Rank, UserChanged and OverUserLimit run for
// every grant and release, so they must take constant time.
type SharingPolicy interface {
	// UpdateLimits sets the MaxCapacity of every queue's account in every partition, after InvalidateLimits. A new
	// queue's is Unlimited.
	UpdateLimits()
	// Rank ranks a queue among its siblings, or an application within its leaf. It also ranks the users who are over the
	// user limit, so that the lowest is the first to be under it again. It may depend only on the account's own
	// ResourceUsage, the application's Priority, and what stays the same from one UpdateLimits to the next.
	// Hadoop: OrderingPolicy, and Fair's SchedulingPolicy.
	Rank(a *Account) Rank
	// UserChanged follows every change in the ResourceUsage of a user's account.
	UserChanged(user *Account)
	// OverUserLimit reports whether a user already holds more than their user limit, and whether that limit is the common one
	// of the leaf. The limit may depend only on the leaf, what is in it, and what stays the same from one UpdateLimits to
	// the next. See user_limit.go.
	OverUserLimit(user *Account) (over, common bool)
	// MaxUserLimit is the most that a user's limit can grow to, or Unlimited, and the setting that says so. A gang must fit
	// within it. It may change only with UpdateLimits.
	MaxUserLimit(user *Account) (most yarn.Resource, setting string)
	// MayStartAM is asked just before an active application's AM is placed. See am_limit.go.
	MayStartAM(app *App) bool
	// Headroom is what an application might still get.
	Headroom(app *App) yarn.Resource
}

// PlacementPolicy is the part of a Policy that matches asks to nodes.
type PlacementPolicy interface {
	// ReserveLimit is how many nodes an ask may have reserved at once. It may depend only on the ask, its application's
	// reservations, and what stays the same from one UpdateLimits to the next.
	ReserveLimit(k *Ask) int

	// LocalityThresholds says how long an ask that names hosts or racks waits for them. Global mode and explanations use it.
	LocalityThresholds(k *Ask) LocalityThresholds
	// MayReserve says whether an application may reserve a node now. The engine asks in global mode; in heartbeat mode
	// Offer decides.
	MayReserve(app *App) bool

	// ContinueHeartbeat says, in heartbeat mode, whether the node is offered to the queues once more. It is asked before the
	// first time too.
	ContinueHeartbeat(progress HeartbeatProgress) bool
	// Offer decides, in heartbeat mode, what an ask does with the reporting node, and keeps k.HeartbeatDelay for delay scheduling.
	// The node is not blacklisted, and the ask fits its queues' headroom. With Take the ask must fit n.Free(), and with
	// Reserve it must fit n.Size.
	Offer(k *Ask, n *Node, now time.Time) (Verdict, Locality)
}

// ReportingPolicy is the part of a Policy that explains and reports. No grant depends on its answers.
type ReportingPolicy interface {
	QueueViewPolicy

	// WhyInactive says why an application is not active, or why its AM may not start.
	WhyInactive(app *App) Wait
	// WhyOverUserLimit explains a user who is over the user limit.
	WhyOverUserLimit(user *Account) Wait
	// MaxCapacitySetting names the setting that gives a queue its maximum capacity.
	MaxCapacitySetting(queue *Account) string
}

// HeartbeatProgress is what one heartbeat has been granted so far.
type HeartbeatProgress struct {
	Node        *Node
	FreeAtStart yarn.Resource
	WasReserved bool          // the node had a reservation, which has just been given up
	Granted     int           // containers
	OffSwitch   int           // those of them that are neither node-local nor rack-local
	Amount      yarn.Resource // their sum
}

// Verdict is an ask's answer to a node.
type Verdict uint8

// The answers.
const (
	NextAsk Verdict = iota // no, but the application's later asks may try
	NextApp                // no, and the application's later asks may not try either
	Take                   // grant a container on the node
	Reserve                // reserve the node
)

// Locality is how near a grant is to what was asked for. Hadoop: NodeType.
type Locality uint8

// The three levels, best first.
const (
	NodeLocal Locality = iota
	RackLocal
	OffSwitch
)

func (l Locality) String() string { return [...]string{"NODE_LOCAL", "RACK_LOCAL", "OFF_SWITCH"}[l] }
