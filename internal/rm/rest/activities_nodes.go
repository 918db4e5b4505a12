package rest

import "heddle/internal/sched"

// nodeDiagnostics holds no figures, so that nodes with the same reason can be grouped by it.
var nodeDiagnostics = [...]string{
	sched.NodeInOtherPartition:  "Node is in a partition that the request may not use",
	sched.NodeUnusable:          "Node sends no heartbeats, or is decommissioning",
	sched.NodeTooSmall:          "Node is smaller than the request",
	sched.NodeBlacklisted:       "Node is blacklisted",
	sched.NodeAgainstConstraint: "Node does not meet the placement constraint",
	sched.NodeAgainstLocality:   "Node is not among the request's locations, and locality is not relaxed",
	sched.NodeReserved:          "Node is reserved for another request",
	sched.NodeFull:              "Node has too little free for the request",
	sched.NodeSaved:             "Node's free resources are being saved for another application",
	sched.NodeHasRoom:           "Node has room, and the request waits for another reason",
}

// nodeRows writes what each node has for the request at an index: a row for each node or, if grouped, for each diagnostic.
// Hadoop: ActivitiesUtils.
func (w *writer) nodeRows(nodes []sched.NodeFits, request int, grouped bool) {
	var groups [len(nodeDiagnostics)][]string
	w.List("children")
	for _, n := range nodes {
		fit := n.Fits[request]
		if grouped {
			groups[fit] = append(groups[fit], n.Node.String())
			continue
		}
		w.Item()
		w.Text("allocationState", skipped)
		w.Text("diagnostic", nodeDiagnostics[fit])
		w.Text("nodeId", n.Node.String())
		w.Close()
	}
	for fit, ids := range groups {
		if len(ids) > 0 {
			w.Item()
			w.Text("allocationState", skipped)
			w.Int("count", int64(len(ids)))
			w.Text("diagnostic", nodeDiagnostics[fit])
			w.Texts("nodeIds", ids)
			w.Close()
		}
	}
	w.EndList()
}
