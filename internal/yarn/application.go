package yarn

import "time"

// DefaultQueue is the queue of a submission that names none.
const DefaultQueue = "default"

// What Hadoop's reports show in place of an empty label.
const (
	LabelNotSet      = "<Not set>"           // of an application that names none
	DefaultPartition = "<DEFAULT_PARTITION>" // of anything else
)

// NewApplication is a fresh id, and the maximum allocation. Hadoop: GetNewApplicationResponse.
type NewApplication struct {
	ID      AppID
	MaxSize Resource
}

// Submission is an application as its client describes it. Hadoop: ApplicationSubmissionContext.
type Submission struct {
	ID          AppID
	Name        string
	Type        string
	Queue       string
	Tags        []string
	Priority    int32
	HasPriority bool // else the queue's default applies
	Label       string
	EmptyLabel  bool // the label expression is given, and empty; only reports tell that from none

	Unmanaged bool              // the client runs the AM itself
	AMAsks    []ResourceRequest // exactly one is for Anywhere, and gives the size; empty only if Unmanaged
	AM        ContainerLaunchContext

	MaxAttempts     int32         // 0 leaves it to the cluster
	FailureValidity time.Duration // older failures do not count toward MaxAttempts; 0 counts them all
	KeepContainers  bool          // across attempts
	Lifetime        time.Duration // 0 leaves it to the queue
	LogAggregation  LogAggregationContext
	KeepTokens      bool // its delegation tokens are not cancelled at its end: cancelTokensWhenComplete=false
}

// LogAggregationContext says which of an application's log files are aggregated. Container tokens carry it to the
// nodes. Hadoop: LogAggregationContext.
type LogAggregationContext struct {
	Include, Exclude             string // Java regular expressions over file names
	RolledInclude, RolledExclude string
	PolicyClass, PolicyParams    string
}

// LogStatus says how far an application's logs have been aggregated. Hadoop: LogAggregationStatus.
type LogStatus int32

// The stages of log aggregation.
const (
	LogsDisabled LogStatus = iota + 1
	LogsNotStarted
	LogsRunning
	LogsSucceeded
	LogsFailed
	LogsTimedOut
	LogsRunningWithFailure
)

var logStatuses = []string{NotAvailable, "DISABLED", "NOT_START", "RUNNING", "SUCCEEDED", "FAILED", "TIME_OUT", "RUNNING_WITH_FAILURE"}

func (s LogStatus) String() string { return enumName(logStatuses, int32(s)) }

// AppReport describes an application to a client. Hadoop: ApplicationReport.
type AppReport struct {
	ID          AppID
	User        string
	Queue       string
	Name        string
	Type        string
	Tags        []string
	Priority    int32
	Label       string // as submitted
	EmptyLabel  bool   // see Submission
	AMLabel     string
	Unmanaged   bool
	State       AppState
	FinalStatus FinalStatus
	Progress    float32
	Diagnostics string

	Submitted, Launched, Finished time.Time
	Expires                       time.Time // the end of its lifetime, if it has one

	Attempt             AttemptID // the current one; its Number is 0 before the first
	Host                string    // as the AM registered
	RPCPort             int32
	TrackingURL         string
	OriginalTrackingURL string
	AMRMToken           Token // for the owner of an unmanaged AM, until it registers
	ClientToAMToken     Token // with Kerberos: lets the caller who asked for this report call the current attempt's AM

	Usage     Usage
	LogStatus LogStatus
}

// Usage is the resources that an application holds now, and its totals over time. Hadoop:
// ApplicationResourceUsageReport.
type Usage struct {
	Containers         int32 // -1, like the other figures, for a caller who may not view the application
	ReservedContainers int32
	Used, Reserved     Resource
	MemorySeconds      int64
	VCoreSeconds       int64
	QueuePercent       float32
	ClusterPercent     float32
	Preempted          Preempted
}

// Preempted totals the containers that an application has lost to preemption. Hadoop: the preemption figures of
// RMAppMetrics.
type Preempted struct {
	Size                        Resource
	Containers, AMs             int32 // an AM is not counted among the containers
	MemorySeconds, VCoreSeconds int64 // what they had held, and so the work that was lost
}

// AppFilter selects applications. An empty field selects all. Hadoop: GetApplicationsRequest.
type AppFilter struct {
	Types, Users, Queues, Tags []string
	States                     []AppState
	Name                       string
	Scope                      Scope
	Limit                      int64

	StartedFrom, StartedTo   time.Time // inclusive
	FinishedFrom, FinishedTo time.Time
}

// Scope limits a listing to the applications that the caller may view, or owns. Hadoop: ApplicationsRequestScope.
type Scope int32

// The scopes of a listing.
const (
	ScopeAll Scope = iota
	ScopeViewable
	ScopeOwn
)

// AttemptReport describes an attempt to a client. Hadoop: ApplicationAttemptReport.
type AttemptReport struct {
	ID                  AttemptID
	State               AttemptState
	Host                string
	RPCPort             int32
	TrackingURL         string
	OriginalTrackingURL string
	Diagnostics         string
	AM                  ContainerID // the AM's container; zero until it is granted
	Started, Finished   time.Time
}

// LabelExpression is the application's label as Hadoop's reports spell it. Hadoop: RMAppImpl.getAppNodeLabelExpression.
func (r *AppReport) LabelExpression() string {
	switch {
	case r.Label != "":
		return r.Label
	case r.EmptyLabel:
		return DefaultPartition
	}
	return LabelNotSet
}
