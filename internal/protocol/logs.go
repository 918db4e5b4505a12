package protocol

// The HTTP routes by which `heddle logs` finds the containers that the ResourceManager no longer lists. An application's
// id follows each, and the answer is JSON. Hadoop's daemons have neither.
const (
	LogNodesRoute      = "/ws/heddle/internal/log-nodes/"      // on the ResourceManager; gives a yarn.LogNodes
	LogContainersRoute = "/ws/heddle/internal/log-containers/" // on a node; gives a list of yarn.LoggedContainer
)
