package yarn

import "sync/atomic"

// Anywhere is the place of the row that holds an ask's total.
const Anywhere = "*"

// DefaultRack holds every host that the topology does not name.
const DefaultRack = "/default-rack"

// ResourceRequest is one row of an AM's ask table. Count is absolute: it replaces the row's earlier count.
type ResourceRequest struct {
	Priority        int32 // lower goes first
	RequestID       int64
	ResourceName    string // a host, a rack or Anywhere
	Size            Resource
	Count           int32
	NoRelaxLocality bool // relaxLocality=false: nothing is granted at this row's level
	Label           string
}

// RegisterAMRequest is what an AM says of itself when it registers.
type RegisterAMRequest struct {
	Host        string
	RPCPort     int32
	TrackingURL string
	Constraints []TaggedConstraint
}

// SameAddress reports whether two AMs are found in the same place.
func (m RegisterAMRequest) SameAddress(o RegisterAMRequest) bool {
	return m.Host == o.Host && m.RPCPort == o.RPCPort && m.TrackingURL == o.TrackingURL
}

// RegisterAMResponse answers registerApplicationMaster.
type RegisterAMResponse struct {
	MaxSize   Resource
	Queue     string
	ACLs      AppACLs
	CountsCPU bool        // whether the scheduler looks at vcores
	Previous  []Container // kept from earlier attempts
	NMTokens  []NMToken   // for Previous
}

// AllocateRequest is an AM's heartbeat. Asks and the blacklist hold only what has changed.
type AllocateRequest struct {
	ResponseID         int32
	Progress           float32
	Asks               []ResourceRequest
	SchedulingRequests []SchedulingRequest
	Releases           []ContainerID
	Blacklist          []string
	Unblacklist        []string
	Resizes            []Resize
	TrackingURL        string // empty leaves it as it is
}

// ResizeKind says how a running container is to change.
type ResizeKind int32

// The changes that an AM may ask for. The last two concern opportunistic containers.
const (
	ResizeIncrease ResizeKind = iota
	ResizeDecrease
	ResizePromote
	ResizeDemote
)

// Resize asks for a running container to take another size.
type Resize struct {
	ID      ContainerID
	Version int32 // the container's, as the AM knows it
	Kind    ResizeKind
	Size    Resource
}

// Resized is a Resize that was granted.
type Resized struct {
	Kind      ResizeKind
	Container Container
}

// ResizeError is a Resize that was refused.
type ResizeError struct {
	Request        Resize
	Reason         string
	CurrentVersion int32
}

// AllocateResponse holds what has happened since the last one.
type AllocateResponse struct {
	ResponseID   int32
	Allocated    []Container
	NMTokens     []NMToken
	Completed    []ContainerStatus
	Previous     []Container // of earlier attempts, found since registration
	Resized      []Resized
	ResizeErrors []ResizeError
	UpdatedNodes []NodeReport
	Headroom     Resource
	ClusterNodes int32
	Priority     int32 // the application's
	AMRMToken    Token // a new one, while the key rolls
	Preemption   *PreemptionMessage

	// Unsent, if not nil, is lowered once the server has encoded the reply. Its lists may be reused from then on.
	Unsent *atomic.Int32
}

// A PreemptionMessage warns an AM of containers that will be taken from it.
type PreemptionMessage struct {
	Containers []ContainerID
	// ResourceRequests, unless its Count is 0, is room that the AM may give back in other containers. Fair offers no such choice.
	ResourceRequests ResourceRequest
}

// FinishAMRequest is what an AM says when it unregisters.
type FinishAMRequest struct {
	Status      FinalStatus
	Diagnostics string
	TrackingURL string
}
