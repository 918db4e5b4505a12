package sched

import (
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/yarn"
)

// Config is a policy's settings, parsed and valid. It is immutable, so it can be passed to the loop as a plain value.
type Config interface {
	Rules() Rules
	// NewPolicy builds the queue tree under s.Root().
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

// Limit is one effective limit, such as {"ceiling", "60% of the cluster"}.
type Limit struct{ Name, Value string }

// Rules are the traits of a policy that hold from start-up on.
type Rules struct {
	Name          string        // Hadoop's: CapacityScheduler, FairScheduler or FifoScheduler
	AllDimensions bool          // else only memory is counted, and every container has one vcore
	Step          yarn.Resource // sizes round up to a multiple of it; a zero dimension is not rounded

	ChargeReserved  bool // a reservation counts as used
	HoldForLargeAsk bool // an ask too large for a queue's room keeps that room from those after it
	InOrder         bool // an ask that waits for locality, or for a larger node, holds back its application's later asks
	UnmanagedFree   bool // an unmanaged AM counts for nothing against the limit on AMs

	HeartbeatMode bool // else global mode
	Proposers     int  // threads that search for nodes in global mode
	Backlog       int  // requests that they may search for in one round
}

// A Policy gives order, limits and locality rules. It reads the engine's exported fields, and changes the engine only
// through AddQueue, RemoveQueue, Activate, Reshape, Account.Ceiling, Ask.Delay and the Policy fields.
// It may be a Partitioner, a Preemptor and an Inspector too.
type Policy interface {
	AdmissionPolicy
	SharingPolicy
	PlacementPolicy

	// Compatible reports why the running tree cannot become the one in config, if it cannot. It changes nothing.
	Compatible(config Config, lock ReadLock) error
	// Reconfigure applies a config that is Compatible.
	Reconfigure(config Config)
	// Tick does housekeeping, such as removing idle queues. It is called about once a second.
	Tick(now time.Time)
	// Queue finds a queue by any name that clients may use for it, or returns nil.
	Queue(name string) *Queue
	// Report fills in a queue's Name, State, Weight and MaxParallelApps, and its capacities in the account's partition.
	// It is asked for the report of each application too, so it must be quick.
	Report(queue *Account) yarn.QueueReport
}

// AdmissionPolicy is the part of a Policy that deals with whole applications.
type AdmissionPolicy interface {
	// Place chooses the leaf for a submission, making it if need be, and checks rights, states and counts.
	// A *Rejection means that the application exists and has failed; any other error refuses the call.
	Place(r AppSubmission) (QueuePlacement, error)
	// Joined and Left follow an application's arrival in app.Queue, and its departure, by submission, move or end.
	// An application gets nothing until the policy calls Activate, which may be in Joined or at any time after.
	// Left is called once the application is off the ledger, while app.Queue and app.User are still the old ones.
	Joined(app *App)
	Left(app *App)
	// WhyInactive says why an application is not active, or why its AM may not start.
	WhyInactive(app *App) Wait
	// Destination checks a move, on behalf of a user who may modify the application, and returns the new leaf.
	Destination(app *App, queue string, by acl.User) (*Queue, error)
	// Priority checks a new priority, and returns the one that is to hold.
	Priority(app *App, wanted int32, by acl.User) (int32, error)
	// Rights gives what the queue's ACLs allow, inheritance included.
	Rights(q *Queue, user acl.User) (submit, administer bool)
	// MaxSize is the queue's largest container, and MaxLifetime its longest lifetime, 0 for none.
	MaxSize(q *Queue) yarn.Resource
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

	// Recovered means that the application was accepted before a restart. Queue is then the path that it had, which is
	// made again if it was made on demand, and no placement rule, right, state or count may turn it away.
	Recovered bool
	Started   bool // its AM was running or on its way, so it is active whatever the limits say
}

// QueuePlacement is a policy's answer to a Request.
type QueuePlacement struct {
	Queue    *Queue
	Priority int32
	Lifetime time.Duration // 0 for none
}

// Rejection is the reason why a submitted application fails at once.
type Rejection struct{ Reason string }

func (r *Rejection) Error() string { return r.Reason }

// Rank orders the members of an account: the lowest is served first. Ties go to the lower Queue.Order, or to the
// older application.
type Rank [4]float64

// SharingPolicy is the part of a Policy that says who is next and who has enough. Rank, UserChanged and OverLimit run for
// every grant and release, so they must take constant time.
type SharingPolicy interface {
	// UpdateLimits sets the Ceiling of every queue's account in every partition, after a Reshape. Ceilings start out as Unlimited.
	UpdateLimits()
	// Rank ranks a queue among its siblings, or an application within its leaf; or a user who is over the limit, so
	// that the lowest is the first to be under it again. It may depend only on the account's own Totals, the
	// application's Priority, and what holds from one Resized to the next.
	Rank(a *Account) Rank
	// UserChanged follows every change in the Totals of a user's account.
	UserChanged(user *Account)
	// OverLimit reports whether a user already holds more than they may, and whether their limit is the common one
	// of the leaf. The limit may depend only on the leaf, what is in it, and what holds from one Resized to the next.
	OverLimit(user *Account) (over, common bool)
	// UserWait and CeilingSetting explain a user who is over the limit, and a queue at its ceiling.
	UserWait(user *Account) Wait
	MaxCapacitySetting(queue *Account) string
	// MayStartAM is asked just before an active application's AM is placed.
	MayStartAM(app *App) bool
	// Headroom is what an application might still get.
	Headroom(app *App) yarn.Resource
}

// PlacementPolicy is the part of a Policy that matches asks to nodes.
type PlacementPolicy interface {
	// ReserveLimit is how many nodes an ask may hold reserved at once. It may depend only on the ask, its
	// application's reservations, and what holds from one Resized to the next.
	ReserveLimit(k *Ask) int

	// LocalityThresholds says how long an ask that names places waits for them, for global mode and for explanations.
	LocalityThresholds(k *Ask) LocalityThresholds
	// Starved says, in global mode, whether an application deserves a reservation now.
	Starved(app *App) bool

	// Continue says, in heartbeat mode, whether the node is offered down the tree once more. It is asked before the
	// first time too.
	Continue(b HeartbeatProgress) bool
	// Offer puts a node that is not blacklisted to an ask that fits its queues' room, in heartbeat mode. It keeps
	// k.Delay. With Take the ask must fit n.Free(), and with Reserve n.Size.
	Offer(k *Ask, n *Node, now time.Time) (Verdict, Locality)
}

// LocalityThresholds is what an ask must exceed before it accepts its rack, and before it accepts any node. Both count from the
// start of the wait, and a negative figure means no wait.
type LocalityThresholds struct {
	Rack, Anywhere float64 // missed offers
	ByClock        bool    // the figures are milliseconds instead
	ResetOnRack    bool    // a grant on the rack starts the wait again, as one on the host always does
	Setting        string  // the one that sets the wait
}

// NoLocalityDelay accepts any node at once.
var NoLocalityDelay = LocalityThresholds{Rack: -1, Anywhere: -1}

// HeartbeatProgress is what one heartbeat has brought so far.
type HeartbeatProgress struct {
	Node        *Node
	FreeAtStart yarn.Resource
	WasReserved bool // the node held a reservation, which has just been given up
	Granted     int
	OffSwitch   int
	Amount      yarn.Resource
}

// Verdict is an ask's answer to a node.
type Verdict uint8

// The answers.
const (
	NextAsk Verdict = iota // no; the application's later asks may try
	NextApp                // no; and so ends the application's turn
	Take
	Reserve
)

// Locality is how near a grant is to what was asked for.
type Locality uint8

// The three levels, best first.
const (
	NodeLocal Locality = iota
	RackLocal
	OffSwitch
)

func (l Locality) String() string { return [...]string{"NODE_LOCAL", "RACK_LOCAL", "OFF_SWITCH"}[l] }
