package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"heddle/internal/yarn"
)

var containerCommand = command{
	name:     "container",
	synopsis: "-list ATTEMPT | -status CONTAINER | -signal CONTAINER [SIGNAL]",
	summary:  "List, show or signal containers",
	about:    "Lists, shows or signals containers, as Hadoop's `yarn container` does.",
	examples: []string{
		"heddle container -list application_1700000000000_0042",
		"heddle container -signal container_1700000000000_0042_01_000002 GRACEFUL_SHUTDOWN",
	},
	options: []option{
		{
			name:   "-list",
			values: "ATTEMPT",
			usage:  "list the containers of an attempt, or of an application's latest",
			verb:   connected(listContainers),
		},
		{name: "-status", values: "CONTAINER", usage: "show a container", verb: connected(showContainer)},
		{
			name:   "-signal",
			values: "CONTAINER [SIGNAL]",
			usage:  "send one of " + yarn.SignalNames() + " (default the first)",
			verb:   connected(signalContainer),
		},
	},
	hadoop: &hadoopRules{
		unsupported: map[string][]string{
			federation: {"-clusterId"}, services: {"-appTypes", "-components", "-states", "-version"}, "shells in containers": {"-shell"},
		},
		unknownStatus: statusThrown,
	},
}

func listContainers(ctx context.Context, c *commandLine) error {
	id, err := latestAttempt(ctx, c, c.value("-list"))
	if err != nil {
		return err
	}
	containers, err := c.RM.Containers(ctx, id)
	if err != nil {
		return err
	}
	slices.SortFunc(containers, func(a, b yarn.ContainerReport) int { return a.ID.Compare(b.ID) })
	const row = "%30s\t%20s\t%20s\t%20s\t%20s\t%20s\t%35s"
	var p plainText
	p.linef("Total number of containers :%s", len(containers))
	p.linef(row, "Container-Id", "Start Time", "Finish Time", "State", "Host", "Node Http Address", "LOG-URL")
	for _, r := range containers {
		p.linef(row, r.ID, date(r.Created), date(r.Finished), r.State, r.Node, cmp.Or(r.NodeHTTP, yarn.NotAvailable), r.LogURL)
	}
	return c.show(p.String(), each(containers, c.containerJSON))
}

// latestAttempt parses the id of an attempt. Given the id of an application, it returns that application's latest attempt.
func latestAttempt(ctx context.Context, c *commandLine, text string) (yarn.AttemptID, error) {
	if id, err := yarn.ParseAppID(text); err == nil {
		app, err := c.RM.App(ctx, id)
		return app.Attempt, err
	}
	id, err := yarn.ParseAttemptID(text)
	if err != nil {
		return id, returnedf("%w", err)
	}
	return id, nil
}

func showContainer(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseContainerID(c.value("-status"))
	if err != nil {
		return err
	}
	r, err := c.RM.Container(ctx, id)
	if err != nil {
		return c.reportNotFound(err, id, map[error]string{
			yarn.ErrAppNotFound:       "Application for Container",
			yarn.ErrAttemptNotFound:   "Application Attempt for Container",
			yarn.ErrContainerNotFound: "Container",
		}, "container -list "+id.Attempt.String())
	}
	var p plainText
	p.linef("Container Report : ")
	p.field("Container-Id", r.ID)
	p.field("Start-Time", yarn.EpochMillis(r.Created))
	p.field("Finish-Time", yarn.EpochMillis(r.Finished))
	p.field("State", r.State)
	p.field("Execution-Type", executionType(r))
	p.field("LOG-URL", r.LogURL)
	p.field("Host", r.Node)
	p.field("NodeHttpAddress", cmp.Or(r.NodeHTTP, yarn.NotAvailable))
	p.field("ExposedPorts", r.ExposedPorts)
	diagnostics := r.Diagnostics
	if diagnostics == yarn.NotAvailable { // the protocol's default, for a field that is not set
		diagnostics = "null"
	}
	p.field("Diagnostics", paragraph(diagnostics))
	return c.show(p.String(), c.containerJSON(r))
}

func executionType(r yarn.ContainerReport) string {
	if r.Opportunistic {
		return "OPPORTUNISTIC"
	}
	return "GUARANTEED"
}

func signalContainer(ctx context.Context, c *commandLine) error {
	words := slices.Concat(c.given["-signal"], []string{yarn.SignalThreadDump.String()})
	id, err := yarn.ParseContainerID(words[0])
	if err != nil {
		return err
	}
	signal, err := yarn.ParseSignal(words[1])
	if err != nil {
		return err
	}
	c.printLine("Signalling container %v", id)
	if err := c.RM.Signal(ctx, yarn.ContainerSignal{ID: id, Signal: signal}); err != nil {
		return err
	}
	return c.done()
}

type containerJSON struct {
	ID          string           `json:"id"`
	State       string           `json:"state"`
	Node        string           `json:"node"`
	Size        map[string]int64 `json:"size"`
	Started     time.Time        `json:"started,omitzero"`
	Finished    time.Time        `json:"finished,omitzero"`
	ExitStatus  *int32           `json:"exitStatus,omitzero"`
	LogURL      string           `json:"logUrl"`
	Diagnostics string           `json:"diagnostics"`
}

func (c *commandLine) containerJSON(r yarn.ContainerReport) containerJSON {
	j := containerJSON{
		ID: r.ID.String(), State: r.State.String(), Node: r.Node.String(), Size: amounts(c.Settings().Types, r.Size),
		Started: r.Created.UTC(), Finished: r.Finished.UTC(), LogURL: r.LogURL, Diagnostics: blankIfNA(r.Diagnostics),
	}
	if r.State == yarn.ContainerComplete {
		j.ExitStatus = &r.ExitStatus
	}
	return j
}
