package yarn

import "time"

// NodeAction is the ResourceManager's order to a node.
type NodeAction int32

// The orders. To resync is to register again, with the containers left running.
const (
	NodeActionNormal NodeAction = iota
	NodeActionResync
	NodeActionShutdown
)

// Health is a node's opinion of itself.
type Health struct {
	Healthy bool
	Report  string
	Checked time.Time
}

// Utilization is measured use, as opposed to what was granted.
type Utilization struct {
	MemoryMB        int32
	VirtualMemoryMB int32
	CPU             float32 // in cores
}

// RegisterNodeManagerRequest is what a node says when it joins, or joins again.
type RegisterNodeManagerRequest struct {
	ID         NodeID
	HTTPPort   int32
	Size       Resource
	Version    string
	Health     Health // healthy if the node leaves it out
	Containers []NodeContainer
	Apps       []AppID
	Label      *string // set by a node that knows its own partition
	Recovery   *bool   // whether its containers outlive its process; Hadoop's nodes do not say
	AsRoot     bool    // it runs every container as root; Hadoop's nodes do not say
}

// NodeContainer is a container that a registering node already has.
type NodeContainer struct {
	ContainerStatus
	Priority  int32
	RequestID int64
	Version   int32
	Label     string
	Tags      []string
	Created   time.Time
}

// RegisterNodeManagerResponse answers registerNodeManager.
type RegisterNodeManagerResponse struct {
	Action            NodeAction
	Diagnostics       string
	ContainerTokenKey MasterKey
	NMTokenKey        MasterKey
	RMIdentifier      int64
	RMVersion         string
	LabelAccepted     bool
	Size              Resource // if not zero, the size that an operator has given the node
}

// NodeHeartbeatRequest is a node's report. It lists every live container, and the ended ones not yet acknowledged.
type NodeHeartbeatRequest struct {
	ID                  NodeID
	ResponseID          int32
	Health              Health
	Containers          []ContainerStatus
	ContainerTokenKeyID int32 // the last keys that the node was given
	NMTokenKeyID        int32
	NodeUse             Utilization
	ContainersUse       Utilization
	Logs                []LogReport
	Label               *string // set by a node that knows its own partition, when it is new or not yet accepted
}

// LogReport is one node's progress with one application's logs.
type LogReport struct {
	App         AppID
	Status      LogStatus
	Diagnostics string
}

// NodeHeartbeatResponse carries the ResourceManager's orders.
type NodeHeartbeatResponse struct {
	ResponseID                  int32
	Action                      NodeAction
	Diagnostics                 string
	Interval                    time.Duration // until the next heartbeat
	ContainersToCleanup         []ContainerID
	ContainersToBeRemovedFromNM []ContainerID // the AM has seen these end
	ApplicationsToCleanup       []AppID
	Signals                     []ContainerSignal
	Resized                     []Container
	ContainerTokenKey           MasterKey // the next keys, while they roll
	NMTokenKey                  MasterKey
	LabelAccepted               bool
	Size                        Resource // if not zero, the size that an operator has given the node
}

// NodeReport describes a node to a client or an AM.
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
	NodeUse       Utilization
	ContainersUse Utilization
}

// ClusterMetrics counts nodes by state. Nodes counts those that are running, unhealthy or decommissioning.
type ClusterMetrics struct {
	Nodes, Active, Decommissioning, Decommissioned, Lost, Unhealthy, Rebooted, Shutdown int32
}

// NodeRefresh says how the nodes that the host lists now rule out are to leave.
type NodeRefresh struct {
	Graceful bool // each stays until its containers, and the applications that left files on it, have ended
	// Timeout bounds that stay, unless it is negative. Without HasTimeout, the cluster's setting does.
	Timeout    time.Duration
	HasTimeout bool
}

// NodeResize gives a node another size.
type NodeResize struct {
	ID   NodeID
	Size Resource
	// Grace is how long containers that no longer fit may stay. If it is negative, they stay to their end.
	Grace time.Duration
}
