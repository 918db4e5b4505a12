package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var queueCommand = command{
	name:     "queue",
	synopsis: "-list all|PARENT | -status QUEUE",
	summary:  "List or show queues",
	about:    "Lists or shows the scheduler's queues, as Hadoop's `yarn queue` does. Capacities are shares of the parent's.",
	examples: []string{"heddle queue -list all", "heddle queue -status root.etl --json"},
	options: []option{
		{name: "-list", values: "all|PARENT", usage: "list every queue, or the children of one", verb: connected(listQueues)},
		{name: "-status", values: "QUEUE", usage: "show a queue", verb: connected(showQueue)},
	},
	hadoop: &hadoopRules{
		unsupported:   map[string][]string{federation: {"-subClusterId"}},
		unknownStatus: statusThrown,
		noVerbStatus:  statusReturned,
	},
}

// findQueue returns a queue's report, or an error if there is no such queue.
func findQueue(ctx context.Context, c *commandLine, query yarn.QueueQuery) (*yarn.QueueReport, error) {
	q, err := c.RM.Queue(ctx, query)
	if err == nil && q == nil {
		err = fmt.Errorf("there is no queue %q; '%s queue -list all' lists them", query.Name, program())
	}
	return q, err
}

func listQueues(ctx context.Context, c *commandLine) error {
	query := yarn.QueueQuery{Name: c.value("-list"), Children: true}
	if strings.EqualFold(query.Name, "all") {
		query.Name = sched.RootName
		query.Recursive = true
	}
	parent, err := findQueue(ctx, c, query)
	if err != nil {
		return err
	}
	queues := descendants(*parent)
	rows := [][]string{
		{"Queue Name", "Queue Path", "State", "Capacity", "Current Capacity", "Maximum Capacity", "Weight", "Maximum Parallel Apps"},
	}
	for _, q := range queues {
		rows = append(rows, []string{
			q.Name, q.Path, q.State.String(), share(q.Capacity), share(q.CurrentCapacity), share(q.MaxCapacity),
			hundredths(q.Weight), fmt.Sprint(q.MaxParallelApps),
		})
	}
	var p plainText
	p.box(fmt.Sprintf("%d queues were found", len(queues)), rows)
	return c.show(p.String(), each(queues, newQueueJSON))
}

func descendants(q yarn.QueueReport) (list []yarn.QueueReport) {
	for _, child := range q.Children {
		list = append(append(list, child), descendants(child)...)
	}
	return list
}

func share(fraction float32) string { return hundredths(fraction*100) + "%" }

func showQueue(ctx context.Context, c *commandLine) error {
	name := c.value("-status")
	q, err := c.RM.Queue(ctx, yarn.QueueQuery{Name: name})
	if err != nil {
		return err
	}
	if q == nil {
		c.printLine("Cannot get queue from RM by queueName = %s, please check.", name)
		return c.suggestList("queue -list all")
	}
	return c.show(formatQueueInfo(*q), newQueueJSON(*q))
}

func formatQueueInfo(q yarn.QueueReport) string {
	var p plainText
	p.linef("Queue Information : ")
	if q.Policy != "" {
		p.linef("Scheduler Name : %s", q.Policy)
	}
	p.linef("Queue Name : %s", q.Name)
	if q.Policy == "FairScheduler" {
		p.fairQueue(q)
		return p.String()
	}
	p.linef("Queue Path : %s", q.Path)
	p.field("State", q.State)
	p.field("Capacity", share(q.Capacity))
	p.field("Current Capacity", share(q.CurrentCapacity))
	p.field("Maximum Capacity", share(q.MaxCapacity))
	p.field("Weight", hundredths(q.Weight))
	p.field("Maximum Parallel Apps", q.MaxParallelApps)
	p.field("Default Node Label expression", cmp.Or(q.DefaultLabel, yarn.DefaultPartition))
	p.field("Accessible Node Labels", labelList(q.Labels))
	p.either("Preemption", q.PreemptionDisabled, "disabled", "enabled")
	p.either("Intra-queue Preemption", q.IntraQueuePreemptionDisabled, "disabled", "enabled")
	return p.String()
}

func (p *plainText) fairQueue(q yarn.QueueReport) {
	amount := func(label string, r yarn.Resource) {
		p.field(label, fmt.Sprintf("<memory : %d, vCores:%d>", r[yarn.Memory], r[yarn.VCores]))
	}
	shares := cmp.Or(q.Shares, &yarn.QueueShares{})
	p.field("Weight", fmt.Sprintf("%.2f", q.Weight))
	p.field("State", q.State)
	amount("MinResource", shares.Min)
	amount("MaxResource", shares.Max)
	amount("ReservedResource", q.Stats.Reserved)
	amount("SteadyFairShare", shares.Steady)
	p.either("Queue Preemption", q.PreemptionDisabled, "enabled", "disabled") // Fair gives this flag the opposite meaning
}

// either adds a field with one of two words, depending on a flag. A flag that the scheduler does not report is left out.
func (p *plainText) either(label string, flag *bool, set, unset string) {
	if flag != nil && *flag {
		p.field(label, set)
	} else if flag != nil {
		p.field(label, unset)
	}
}

type queueJSON struct {
	Path         string           `json:"path"`
	State        string           `json:"state"`
	Capacity     float32          `json:"capacity"`
	MaxCapacity  float32          `json:"maxCapacity"`
	Used         float32          `json:"usedCapacity"`
	Running      int64            `json:"runningApplications"`
	Waiting      int64            `json:"pendingApplications"`
	Allocated    map[string]int64 `json:"allocated"`
	Pending      map[string]int64 `json:"pending"`
	Labels       []string         `json:"labels"`
	DefaultLabel string           `json:"defaultLabel"`
}

func newQueueJSON(q yarn.QueueReport) queueJSON {
	return queueJSON{
		Path: cmp.Or(q.Path, q.Name), State: q.State.String(),
		Capacity: finite(q.Capacity), MaxCapacity: finite(q.MaxCapacity), Used: finite(q.CurrentCapacity),
		Running: q.Stats.AppsRunning, Waiting: q.Stats.AppsPending,
		Allocated: amounts(nil, q.Stats.Allocated), Pending: amounts(nil, q.Stats.Pending), // the protocol has no custom types here
		Labels: append([]string{}, q.Labels...), DefaultLabel: q.DefaultLabel,
	}
}
