package yarn

// Anywhere is the ResourceName of the request that holds an ask's total count. Hadoop: ResourceRequest.ANY.
const Anywhere = "*"

// DefaultRack holds every host that the topology does not name.
const DefaultRack = "/default-rack"

// ResourceRequest says how many containers of one priority and size an AM wants on one host, on one rack, or anywhere.
// Count is absolute: it replaces the count of the earlier request with the same key. Hadoop: ResourceRequest.
type ResourceRequest struct {
	Priority        int32 // lower goes first
	RequestID       int64
	ResourceName    string // a host, a rack or Anywhere
	Size            Resource
	Count           int32
	NoRelaxLocality bool // relaxLocality=false: nothing is granted at this request's level of locality
	Label           string
}

// RegisterAMRequest is what an AM says of itself when it registers. Hadoop: RegisterApplicationMasterRequest.
type RegisterAMRequest struct {
	Host        string
	RPCPort     int32
	TrackingURL string
	Constraints []TaggedConstraint
}

// SameAddress reports whether two registrations give the same host, port and tracking URL.
func (m RegisterAMRequest) SameAddress(o RegisterAMRequest) bool {
	return m.Host == o.Host && m.RPCPort == o.RPCPort && m.TrackingURL == o.TrackingURL
}

// RegisterAMResponse answers registerApplicationMaster. Hadoop: RegisterApplicationMasterResponse.
type RegisterAMResponse struct {
	MaxSize   Resource
	Queue     string
	ACLs      AppACLs
	CountsCPU bool             // whether the scheduler looks at vcores
	Previous  []Container      // kept from earlier attempts
	NMTokens  []NMToken        // for Previous
	Profiles  ResourceProfiles // nil if they are switched off

	ClientToAMKey []byte // with Kerberos: the master key with which the AM checks its clients' tokens

	SchedulesGangs bool // a field of Heddle's own, so false from Hadoop
}

// AllocateRequest is an AM's heartbeat. Asks and the blacklist hold only what has changed. Hadoop: AllocateRequest.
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

// ResizeKind says how a running container is to change. Hadoop: ContainerUpdateType.
type ResizeKind int32

// The changes that an AM may ask for. The last two concern opportunistic containers.
const (
	ResizeIncrease ResizeKind = iota
	ResizeDecrease
	ResizePromote
	ResizeDemote
)

// Resize asks for a running container to take another size. Hadoop: UpdateContainerRequest.
type Resize struct {
	ID      ContainerID
	Version int32 // the container's, as the AM knows it
	Kind    ResizeKind
	Size    Resource
}

// Resized is a Resize that was granted. Hadoop: UpdatedContainer.
type Resized struct {
	Kind      ResizeKind
	Container Container
}

// ResizeError is a Resize that was refused. Hadoop: UpdateContainerError.
type ResizeError struct {
	Request        Resize
	Reason         string
	CurrentVersion int32
}

// AllocateResponse answers an AM's heartbeat with what has happened since the last one. Hadoop: AllocateResponse.
type AllocateResponse struct {
	ResponseID   int32
	Allocated    []Container
	NMTokens     []NMToken // for those nodes of Allocated and Previous for which the AM has no current NM token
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

	// Release, if not nil, is called once the server has encoded the response. The ResourceManager may reuse the memory of
	// its lists from then on: see rm/replybuf.
	Release func()
}

// A PreemptionMessage tells an AM which of its containers are marked for preemption. Hadoop: PreemptionMessage.
type PreemptionMessage struct {
	Containers []ContainerID
	// ResourceRequests, unless its Count is 0, is the resources that the AM may release in other containers instead
	// (Hadoop: PreemptionContract). Otherwise the AM has no choice (StrictPreemptionContract), as always under Fair.
	ResourceRequests ResourceRequest
}

// FinishAMRequest is what an AM says when it unregisters. Hadoop: FinishApplicationMasterRequest.
type FinishAMRequest struct {
	Status      FinalStatus
	Diagnostics string
	TrackingURL string
}
