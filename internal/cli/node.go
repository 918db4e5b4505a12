package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/yarn"
)

var nodeCommand = command{
	name:     "node",
	synopsis: "-list [-all | -states STATE,...] [-showDetails] | -status NODE",
	summary:  "List or show nodes",
	about:    "Lists or shows the cluster's nodes, as Hadoop's `yarn node` does.",
	examples: []string{"heddle node -list -states UNHEALTHY,LOST", "heddle node -status worker7:45454 --json"},
	options: []option{
		{name: "-list", usage: "list nodes", verb: connected(listNodes), takes: []string{"-all", "-states", "-showDetails"}},
		{name: "-all", usage: "with -list: in any state"},
		{name: "-states", values: "STATE,...", usage: "with -list: in these states (default RUNNING)"},
		{name: "-showDetails", usage: "with -list: also their sizes and use"},
		{name: "-status", values: "NODE", usage: "show a node, given as host:port", verb: connected(showNode)},
	},
	hadoop: &hadoopRules{
		unknownStatus: statusThrown,
	},
}

func parseNodeID(text string) (yarn.NodeID, error) {
	if colon := strings.LastIndexByte(text, ':'); colon > 0 {
		if port, err := strconv.ParseUint(text[colon+1:], 10, 16); err == nil {
			return yarn.NodeID{Host: strings.TrimSpace(text[:colon]), Port: int32(port)}, nil
		}
	}
	return yarn.NodeID{}, fmt.Errorf("%q is not a node id; write host:port, as '%s node -list -all' does", text, program())
}

func listNodes(ctx context.Context, c *commandLine) error {
	all := upTo(yarn.NodeShutdown)
	states, bad := parseEnums(c.list("-states"), all)
	switch {
	case c.has("-all"):
		states = all
	case bad != "":
		c.printLine("The node state %s is invalid.", bad)
		c.printLine("The valid node state can be one of the following: %s.", strings.Join(names(all), ","))
		return exitStatus(statusReturned)
	case !c.has("-states"):
		states = []yarn.NodeState{yarn.NodeRunning}
	}
	nodes, err := c.RM.Nodes(ctx, states)
	if err != nil {
		return err
	}
	slices.SortFunc(nodes, func(a, b yarn.NodeReport) int { return a.ID.Compare(b.ID) })
	const row = "%16s\t%15s\t%17s\t%28s"
	var p plainText
	p.linef("Total Nodes:%s", len(nodes))
	p.linef(row, "Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers")
	for _, n := range nodes {
		p.linef(row, n.ID, n.State, n.HTTPAddress, n.Containers)
		if c.has("-showDetails") {
			p.linef("Detailed Node Information :")
			p.field("Configured Resources", c.Settings().Types.Format(n.Size))
			p.field("Allocated Resources", c.Settings().Types.Format(n.Used))
			p.utilization(n)
			p.field("Node-Labels", labelList(n.Labels))
		}
	}
	return c.show(p.String(), each(nodes, c.nodeJSON))
}

func showNode(ctx context.Context, c *commandLine) error {
	id, err := parseNodeID(c.value("-status"))
	if err != nil {
		return err
	}
	nodes, err := c.RM.Nodes(ctx, nil)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(nodes, func(n yarn.NodeReport) bool { return n.ID == id })
	if at >= 0 {
		return c.show(formatNodeReport(nodes[at], c.Settings().Types), c.nodeJSON(nodes[at]))
	}
	c.printLine("Could not find the node report for node id : %v", id)
	if c.has("--json") {
		return c.suggestList("node -list -all")
	}
	return statusError{c.suggestList("node -list -all"), 0} // Hadoop counts this a success
}

func formatNodeReport(n yarn.NodeReport, types yarn.ResourceTypes) string {
	var p plainText
	p.linef("Node Report : ")
	p.field("Node-Id", n.ID)
	p.field("Rack", n.Rack)
	p.field("Node-State", n.State)
	p.field("Node-Http-Address", n.HTTPAddress)
	p.field("Last-Health-Update", healthDate(n.HealthChecked))
	p.field("Health-Report", paragraph(n.HealthReport))
	p.field("Containers", n.Containers)
	p.field("Memory-Used", fmt.Sprint(n.Used[yarn.Memory], "MB"))
	p.field("Memory-Capacity", fmt.Sprint(n.Size[yarn.Memory], "MB"))
	p.field("CPU-Used", fmt.Sprint(n.Used[yarn.VCores], " vcores"))
	p.field("CPU-Capacity", fmt.Sprint(n.Size[yarn.VCores], " vcores"))
	p.field("Node-Labels", labelList(n.Labels))
	p.attributes(n.Attributes)
	p.utilization(n)
	for i, name := range types { // Hadoop prints no custom resource types, so they follow its lines
		p.field(name+"-Used", n.Used[yarn.FirstCustom+i])
		p.field(name+"-Capacity", n.Size[yarn.FirstCustom+i])
	}
	p.linef("")
	return p.String()
}

// healthDate formats a time as Hadoop's NodeCLI does, with its milliseconds after a colon. The zero time is the epoch.
func healthDate(t time.Time) string {
	t = time.UnixMilli(yarn.EpochMillis(t))
	return fmt.Sprintf("%s:%02d%s", t.Format("Mon 02/Jan/06 03:04:05"), t.Nanosecond()/1e6, t.Format("MST"))
}

func (p *plainText) utilization(n yarn.NodeReport) {
	describe := func(u yarn.Utilization) string {
		return fmt.Sprintf("PMem:%d MB, VMem:%d MB, VCores:%s", u.MemoryMB, u.VirtualMemoryMB, decimal(u.CPU))
	}
	p.field("Resource Utilization by Node", describe(n.NodeUse))
	p.field("Resource Utilization by Containers", describe(n.ContainersUse))
}

func labelList(labels []string) string {
	return strings.Join(slices.Sorted(slices.Values(labels)), ",")
}

type nodeJSON struct {
	ID           string            `json:"id"`
	State        string            `json:"state"`
	Rack         string            `json:"rack"`
	HTTPAddress  string            `json:"httpAddress"`
	Containers   int32             `json:"containers"`
	Size         map[string]int64  `json:"size"`
	Allocated    map[string]int64  `json:"allocated"`
	HealthReport string            `json:"healthReport"`
	Labels       []string          `json:"labels"`
	Attributes   map[string]string `json:"attributes"`

	// These are empty under Hadoop's ResourceManager, which does not report them.
	Implementation string `json:"implementation"`
	Version        string `json:"version"`
}

func (c *commandLine) nodeJSON(n yarn.NodeReport) nodeJSON {
	types := c.Settings().Types
	return nodeJSON{
		ID: n.ID.String(), State: n.State.String(), Rack: n.Rack, HTTPAddress: n.HTTPAddress, Containers: n.Containers,
		Size: amounts(types, n.Size), Allocated: amounts(types, n.Used), HealthReport: n.HealthReport,
		Labels: append([]string{}, n.Labels...), Attributes: attributesJSON(n.Attributes),
		Implementation: n.Software.Implementation, Version: n.Software.Version,
	}
}
