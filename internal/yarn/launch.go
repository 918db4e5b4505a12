package yarn

// ContainerLaunchContext is all that a node needs to start a process, beside the container's token.
type ContainerLaunchContext struct {
	Resources   map[string]LocalResource // by the name of the link in the working directory
	Credentials []byte                   // Hadoop's token file; may be empty
	ServiceData map[string][]byte        // by auxiliary service
	Env         map[string]string
	Command     []string // words that a shell joins and parses
	ACLs        AppACLs
	Retries     bool // the caller asks the node itself to relaunch a failed process
}

// AppACLs are an application's own access lists, in Hadoop's "users groups" form. Nil means not given.
type AppACLs struct {
	View, Modify *string
}

// LocalResource is a file that a node fetches before a container starts.
type LocalResource struct {
	URL         URL
	Size        int64
	TimestampMS int64 // must equal the source's modification time
	Type        ResourceType
	Visibility  Visibility
	Pattern     string // a Java regular expression, for ResourcePattern
}

// URL locates a LocalResource. Path is not percent-encoded, and Port is -1 when absent.
type URL struct {
	Scheme   string
	UserInfo string
	Host     string
	Port     int32
	Path     string
}

// ResourceType says what a node does with a fetched file.
type ResourceType int32

// The types of LocalResource.
const (
	ResourceArchive ResourceType = iota + 1
	ResourceFile
	ResourcePattern
)

// Visibility says who shares a fetched file.
type Visibility int32

// The visibilities of a LocalResource.
const (
	VisibilityPublic Visibility = iota + 1
	VisibilityPrivate
	VisibilityApplication
)

// StartRequest asks a node to start one container. Its id, user and size are in the token.
type StartRequest struct {
	Launch ContainerLaunchContext
	Token  Token
}

// ContainerFailure is the refusal of one container in a call that names several.
type ContainerFailure struct {
	ID  ContainerID
	Err error
}

// BatchResult says which containers of a call were dealt with.
type BatchResult struct {
	Succeeded []ContainerID
	Failed    []ContainerFailure
}

// StartResult answers startContainers.
type StartResult struct {
	BatchResult
	ServiceMeta map[string][]byte // of every auxiliary service on the node
}

// StatusResult answers getContainerStatuses.
type StatusResult struct {
	Statuses []ContainerStatus
	Failed   []ContainerFailure
}
