package protocol

// The HTTP routes by which `heddle logs` finds the containers that the ResourceManager no longer lists. An application's
// id follows each, and the answer is JSON. Hadoop's daemons have neither.
const (
	LogNodesRoute      = "/ws/heddle/internal/log-nodes/"      // on the ResourceManager; gives a yarn.LogNodes
	LogContainersRoute = "/ws/heddle/internal/log-containers/" // on a node; gives a list of yarn.LoggedContainer
)

// Heddle's additions to a node's routes for logs, for a reader that can read the aggregated files itself.
const (
	// LocalLogsParameter, if true, keeps the node from reading aggregated files for the request.
	LocalLogsParameter = "local"
	// LocalOffsetHeader is then the offset at which the node's part of a rolled log begins. The response has no earlier bytes.
	LocalOffsetHeader = "Heddle-Local-Offset"
)

// Heddle's additions to those routes for a reader of any part of a log. Hadoop's nodes ignore the parameter.
const (
	// LogRangeParameter is FROM-TO. It asks for the bytes from one offset up to another, with no header or trailer.
	LogRangeParameter = "range"
	// LogOffsetHeader is then the offset of the first byte that is sent.
	LogOffsetHeader = "Heddle-Log-Offset"
)
