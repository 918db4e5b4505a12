package yarn

import "time"

// ContainerLaunchContext is all that a node needs to start a process, beside the container's token. Hadoop:
// ContainerLaunchContext.
type ContainerLaunchContext struct {
	Resources   map[string]LocalResource // by the name of the link in the working directory
	Credentials []byte                   // Hadoop's token file; may be empty
	ServiceData map[string][]byte        // by auxiliary service
	Env         map[string]string
	Command     []string // words that a shell joins and parses
	ACLs        AppACLs
	Retry       *ContainerRetryContext // nil for NEVER_RETRY
	TokensConf  []byte                 // only for an AM: a Hadoop Configuration that says how to reach the issuers of its tokens
}

// ContainerRetryContext asks the node itself to launch a container again when its command fails. Hadoop: ContainerRetryContext.
type ContainerRetryContext struct {
	Policy           RetryPolicy
	ErrorCodes       []int32 // for RetryOnSpecificErrorCodes
	MaxRetries       int32   // or RetryForever
	Interval         time.Duration
	FailuresValidity time.Duration // an older retry does not count towards MaxRetries; 0 if all count
}

// RetryPolicy says after which exit codes a container is launched again. Hadoop: ContainerRetryPolicy.
type RetryPolicy int32

// The policies that retry.
const (
	RetryOnAllErrors RetryPolicy = iota + 1
	RetryOnSpecificErrorCodes
)

// RetryForever is the MaxRetries that sets no limit.
const RetryForever = -1

// AppACLs are an application's own access lists, in Hadoop's "users groups" form. Nil means not given. Hadoop: a map by
// ApplicationAccessType.
type AppACLs struct {
	View, Modify *string
}

// LocalResource is a file that a node localizes: it fetches it before the container starts, and links it into the
// working directory. Hadoop: LocalResource.
type LocalResource struct {
	URL         URL
	Size        int64
	TimestampMS int64 // must equal the source's modification time
	Type        ResourceType
	Visibility  Visibility
	Pattern     string // a Java regular expression, for ResourcePattern

	UploadToSharedCache bool // only Hadoop's nodes do
}

// URL locates a LocalResource. Path is not percent-encoded, and Port is -1 when absent. Hadoop: URL.
type URL struct {
	Scheme   string
	UserInfo string
	Host     string
	Port     int32
	Path     string
}

// ResourceType says what a node does with a fetched file. Hadoop: LocalResourceType.
type ResourceType int32

// The types of LocalResource.
const (
	ResourceArchive ResourceType = iota + 1
	ResourceFile
	ResourcePattern
)

// Visibility says who shares a fetched file. Hadoop: LocalResourceVisibility.
type Visibility int32

// The visibilities of a LocalResource.
const (
	VisibilityPublic Visibility = iota + 1
	VisibilityPrivate
	VisibilityApplication
)

// StartRequest asks a node to start one container. Its id, user and size are in the token. Hadoop:
// StartContainerRequest.
type StartRequest struct {
	Launch ContainerLaunchContext
	Token  Token
}

// ContainerFailure is the refusal of one container in a call that names several. Hadoop: a ContainerId with its
// SerializedException.
type ContainerFailure struct {
	ID  ContainerID
	Err error
}

// BatchResult says for which of its containers a call succeeded. Hadoop: StopContainersResponse and
// ContainerUpdateResponse.
type BatchResult struct {
	Succeeded []ContainerID
	Failed    []ContainerFailure
}

// StartResult answers startContainers. Hadoop: StartContainersResponse.
type StartResult struct {
	BatchResult
	ServiceMeta map[string][]byte // of every auxiliary service on the node
}

// StatusResult answers getContainerStatuses. Hadoop: GetContainerStatusesResponse.
type StatusResult struct {
	Statuses []ContainerStatus
	Failed   []ContainerFailure
	// Addresses has those of the containers that run. Hadoop keeps them in each status, but they would make every heartbeat longer.
	Addresses map[ContainerID]ContainerAddress
}

// A ContainerAddress is where a container's processes can be reached. Hadoop: ContainerStatus.getIPs and getHost.
type ContainerAddress struct {
	IPs  []string
	Host string
}

// ReInitializeRequest asks a node to give a running container a new launch context. Hadoop: ReInitializeContainerRequest.
type ReInitializeRequest struct {
	ID         ContainerID
	Launch     ContainerLaunchContext
	AutoCommit bool // there is no rollback to the present launch context
}

// LocalizationRequest asks a node to fetch more resources for a running container. Hadoop: ResourceLocalizationRequest.
type LocalizationRequest struct {
	ID        ContainerID
	Resources map[string]LocalResource // by the name of the link in the working directory
}

// LocalizationState says how far one resource has come. Hadoop: LocalizationState.
type LocalizationState int32

// The states of a resource.
const (
	LocalizationPending LocalizationState = iota + 1
	LocalizationCompleted
	LocalizationFailed
)

// LocalizationStatus describes one of a container's resources. Hadoop: LocalizationStatus.
type LocalizationStatus struct {
	Link        string
	State       LocalizationState
	Diagnostics string
}

// ContainerLocalization describes all of a container's resources.
type ContainerLocalization struct {
	ID        ContainerID
	Resources []LocalizationStatus
}

// LocalizationResult answers getLocalizationStatuses. Hadoop: GetLocalizationStatusesResponse.
type LocalizationResult struct {
	Containers []ContainerLocalization
	Failed     []ContainerFailure
}
