package yarn

// The records in this file are Heddle's own, and have no counterpart in Hadoop. `heddle logs` reads them as JSON.

// LogNodes says where to look for the logs of containers that the ResourceManager no longer lists.
type LogNodes struct {
	Nodes    []LogNode
	Complete bool // no other node has such logs
}

// A LogNode is a node that may have logs.
type LogNode struct {
	ID   NodeID
	HTTP string // host:port
}

// A LoggedContainer has logs on a node.
type LoggedContainer struct {
	ID      ContainerID
	Running bool
}
