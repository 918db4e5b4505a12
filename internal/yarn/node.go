package yarn

import "time"

// NodeAction tells a node, in the response to its registration or heartbeat, whether to carry on. Hadoop: NodeAction.
type NodeAction int32

// The actions. To resync is to register again, with the containers left running.
const (
	NodeActionNormal NodeAction = iota
	NodeActionResync
	NodeActionShutdown
)

// Health is the result of a node's checks of its own disks and health scripts. Hadoop: NodeHealthStatus.
type Health struct {
	Healthy bool
	Report  string
	Checked time.Time
}

// Utilization is measured use, as opposed to what was granted. Hadoop: ResourceUtilization.
type Utilization struct {
	MemoryMB        int32
	VirtualMemoryMB int32
	CPU             float32 // in cores
}

// RegisterNodeManagerRequest is what a node sends when it starts, and again after NodeActionResync. Hadoop:
// RegisterNodeManagerRequest.
type RegisterNodeManagerRequest struct {
	ID         NodeID
	HTTPPort   int32
	Size       Resource
	Version    string // of Hadoop
	Health     Health // healthy if the node leaves it out
	Containers []NodeContainer
	Apps       []AppID
	Label      *string         // set by a node that knows its own partition
	Attributes *NodeAttributes // set by a node that has a provider of attributes
	Recovery   *bool           // whether its containers outlive its process; Hadoop's nodes do not say
	AsRoot     bool            // it runs every container as root; Hadoop's nodes do not say

	HeddleVersion string // empty from Hadoop's nodes, and from those of Heddle's first release
}

// NodeContainer is a container that a registering node already has. Hadoop: NMContainerStatus.
type NodeContainer struct {
	ContainerStatus
	Priority  int32
	RequestID int64
	Version   int32
	Label     string
	Tags      []string
	Created   time.Time
	Finished  time.Time // zero while it runs, and from Hadoop's nodes
}

// RegisterNodeManagerResponse answers registerNodeManager. It gives the node the current master keys, with which it
// verifies tokens. Hadoop: RegisterNodeManagerResponse.
type RegisterNodeManagerResponse struct {
	Action             NodeAction
	Diagnostics        string
	ContainerTokenKey  MasterKey
	NMTokenKey         MasterKey
	RMIdentifier       int64 // of this start of the ResourceManager; the node refuses container tokens with another
	RMVersion          string
	LabelAccepted      bool
	AttributesAccepted bool
	Size               Resource // if not zero, the size that an operator has given the node
}

// NodeHeartbeatRequest is a node's report. It lists every live container, and the ended ones not yet acknowledged.
// Hadoop: NodeHeartbeatRequest, with its NodeStatus.
type NodeHeartbeatRequest struct {
	ID                  NodeID
	ResponseID          int32 // of the last response that the node received; 0 after it has registered
	Health              Health
	Containers          []ContainerStatus
	ContainerTokenKeyID int32 // the last keys that the node was given
	NMTokenKeyID        int32
	NodeUse             Utilization // Hadoop: nodeUtilization
	ContainersUse       Utilization // Hadoop: containersUtilization
	Logs                []LogReport
	Label               *string         // set by a node that knows its own partition, when it is new or not yet accepted
	Attributes          *NodeAttributes // likewise, by a node that has a provider of attributes
	KeepAlive           []AppID         // ended applications whose tokens the node still needs, for their logs. Hadoop: keepAliveApplications
	TokenSequenceNo     int64           // of the last response
}

// LogReport is one node's progress with one application's logs. Hadoop: LogAggregationReport.
type LogReport struct {
	App         AppID
	Status      LogStatus
	Diagnostics string
}

// NodeHeartbeatResponse is the ResourceManager's answer to a node's heartbeat, and the way in which it makes a node kill
// or clean up anything. It never starts a container: AMs do that with startContainers, as the ResourceManager does for AMs.
//
// The core (package rm/core) decides what a node has to do, and those entries wait in the node's session (package rm/session)
// until the next heartbeat takes them all. The session then keeps only the response itself. If that is lost, the node
// repeats its old ResponseID, and gets the same response again. Package nm carries it out.
//
// Hadoop: NodeHeartbeatResponse, made by ResourceTrackerService.nodeHeartbeat and
// RMNodeImpl.setAndUpdateNodeHeartbeatResponse, and carried out by NodeStatusUpdaterImpl.
type NodeHeartbeatResponse struct {
	// ResponseID is NextResponseID of the request's. The node sends it back in its next heartbeat. A heartbeat with
	// neither the latest id nor the one before it is answered with NodeActionResync.
	ResponseID int32
	// Action is NodeActionResync also if the ResourceManager does not know the node, as after a restart or a failover.
	// It is NodeActionShutdown for a node that has been decommissioned.
	Action NodeAction
	// Diagnostics gives the reason for an Action, or for refusing the node's label or attributes.
	Diagnostics string
	// Interval is the time until the next heartbeat. Hadoop: nextHeartBeatInterval.
	Interval time.Duration

	// ContainersToCleanup are to be killed: the ResourceManager has ended them, as on a release or a preemption, or
	// does not know them.
	ContainersToCleanup []ContainerID
	// ContainersToBeRemovedFromNM have ended, and no AM still needs to hear of that. Until it is told this, the node
	// keeps reporting an ended container, so that its exit status survives a restart of the ResourceManager. Heddle's node
	// also drops one that it has reported once its application has ended, or when it keeps more than 1,000.
	ContainersToBeRemovedFromNM []ContainerID
	// ApplicationsToCleanup have ended, so the node deletes their local files and aggregates their logs.
	ApplicationsToCleanup []AppID
	// Signals are those that clients have sent with signalToContainer. Hadoop: containersToSignal.
	Signals []ContainerSignal
	// Resized are running containers with their new sizes and versions. Hadoop: containersToUpdate.
	Resized []Container

	// ContainerTokenKey and NMTokenKey are the newest master keys, and are set only if the request names others. That
	// is how a key roll reaches the nodes; see package auth.
	ContainerTokenKey MasterKey
	NMTokenKey        MasterKey

	// TokenSequenceNo changes whenever there are new system credentials. SystemCredentials are all that exist, and are
	// sent only if the request names another number.
	TokenSequenceNo   int64
	SystemCredentials []SystemCredentials

	// LabelAccepted answers the request's Label. Hadoop: areNodeLabelsAcceptedByRM.
	LabelAccepted bool
	// AttributesAccepted answers the request's Attributes. Hadoop: areNodeAttributesAcceptedByRM.
	AttributesAccepted bool
	// Size, if not zero, is the size that an operator has given the node.
	Size Resource
}

// SystemCredentials are the tokens that the ResourceManager has got on behalf of an application's user. Nodes localize
// and aggregate logs with them, and containers never see them. Hadoop: SystemCredentialsForAppsProto.
type SystemCredentials struct {
	App         AppID
	Credentials []byte // Hadoop's token file
}

// NodeReport describes a node to a client or an AM. Hadoop: NodeReport.
type NodeReport struct {
	ID            NodeID
	HTTPAddress   string
	Rack          string
	State         NodeState
	Size          Resource
	Used          Resource
	Containers    int32
	HealthReport  string
	HealthChecked time.Time
	Labels        []string
	Attributes    NodeAttributes
	NodeUse       Utilization
	ContainersUse Utilization
	Software      NodeSoftware     // zero from Hadoop's ResourceManager
	Tags          map[string]int32 // its containers, counted by allocation tag; RPC does not carry them
	Reserved      Resource         // the size of the container for which it is reserved; not in Used, and RPC does not carry it
}

// ClusterMetrics counts nodes by state. Nodes counts those that are running, unhealthy or decommissioning. Hadoop:
// YarnClusterMetrics.
type ClusterMetrics struct {
	Nodes, Active, Decommissioning, Decommissioned, Lost, Unhealthy, Rebooted, Shutdown int32
}

// NodeRefresh says how to decommission the nodes that the include and exclude lists rule out. Hadoop:
// RefreshNodesRequest.
type NodeRefresh struct {
	Graceful bool // each stays until its containers, and the applications that left files on it, have ended
	// Timeout bounds a graceful decommissioning, unless it is negative. Without HasTimeout, the cluster's setting does.
	Timeout    time.Duration
	HasTimeout bool
}

// NodeResize gives a node another size. Hadoop: one entry of UpdateNodeResourceRequest.
type NodeResize struct {
	ID   NodeID
	Size Resource
	// OverCommitTimeout is how long containers that no longer fit may stay. If it is negative, they stay to their end. Hadoop: the
	// overCommitTimeout of ResourceOption.
	OverCommitTimeout time.Duration
}
