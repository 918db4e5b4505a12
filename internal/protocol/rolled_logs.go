package protocol

// Heddle's additions to a node's routes for logs, for a reader that can read the aggregated files itself.
const (
	// LocalLogsParameter, if true, keeps the node from reading aggregated files for the request.
	LocalLogsParameter = "local"
	// LocalOffsetHeader is then the offset at which the node's part of a rolled log begins. The response has no earlier bytes.
	LocalOffsetHeader = "Heddle-Local-Offset"
)
