package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"heddle/internal/yarn"
)

var attemptCommand = command{
	name:     "applicationattempt",
	synopsis: "-list APP | -status ATTEMPT | -fail ATTEMPT",
	summary:  "List, show or fail an application's attempts",
	about:    "An attempt is one run of an application's ApplicationMaster. This is Hadoop's `yarn applicationattempt`.",
	examples: []string{
		"heddle applicationattempt -list application_1700000000000_0042",
		"heddle applicationattempt -fail appattempt_1700000000000_0042_000001",
	},
	options: []option{
		{name: "-list", values: "APP", usage: "list an application's attempts", verb: connected(listAttempts)},
		{name: "-status", values: "ATTEMPT", usage: "show an attempt", verb: connected(showAttempt)},
		{
			name:   "-fail",
			values: "ATTEMPT",
			usage:  "fail an attempt; another follows if the application has one left",
			verb:   connected(failAttempt),
		},
	},
	hadoop: &hadoopRules{
		unsupported:   map[string][]string{federation: {"-clusterId"}},
		unknownStatus: statusThrown,
	},
}

func listAttempts(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAppID(c.value("-list"))
	if err != nil {
		return err
	}
	attempts, err := c.RM.Attempts(ctx, id)
	if err != nil {
		return err
	}
	slices.SortFunc(attempts, func(a, b yarn.AttemptReport) int { return cmp.Compare(a.ID.Number, b.ID.Number) })
	const row = "%30s\t%20s\t%35s\t%35s"
	var p plainText
	p.linef("Total number of application attempts :%s", len(attempts))
	p.linef(row, "ApplicationAttempt-Id", "State", "AM-Container-Id", "Tracking-URL")
	for _, a := range attempts {
		p.linef(row, a.ID, a.State, amContainer(a), a.TrackingURL)
	}
	return c.show(p.String(), each(attempts, newAttemptJSON))
}

func showAttempt(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAttemptID(c.value("-status"))
	if err != nil {
		return err
	}
	a, err := c.RM.Attempt(ctx, id)
	if err != nil {
		subjects := map[error]string{yarn.ErrAppNotFound: "Application for AppAttempt", yarn.ErrAttemptNotFound: "Application Attempt"}
		return c.reportNotFound(err, id, subjects, "applicationattempt -list "+id.App.String())
	}
	var p plainText
	p.linef("Application Attempt Report : ")
	p.field("ApplicationAttempt-Id", a.ID)
	p.field("State", a.State)
	p.field("AMContainer", amContainer(a))
	p.field("Tracking-URL", a.TrackingURL)
	p.field("RPC Port", a.RPCPort)
	p.field("AM Host", a.Host)
	p.field("Diagnostics", paragraph(a.Diagnostics))
	return c.show(p.String(), newAttemptJSON(a))
}

func failAttempt(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAttemptID(c.value("-fail"))
	if err != nil {
		return err
	}
	c.printLine("Failing attempt %v of application %v", id, id.App)
	if err := c.RM.FailAttempt(ctx, id); err != nil {
		return err
	}
	return c.done()
}

func amContainer(a yarn.AttemptReport) string {
	if a.AM == (yarn.ContainerID{}) {
		return yarn.NotAvailable
	}
	return a.AM.String()
}

type attemptJSON struct {
	ID          string    `json:"id"`
	State       string    `json:"state"`
	AM          string    `json:"master"`
	Started     time.Time `json:"started,omitzero"`
	Finished    time.Time `json:"finished,omitzero"`
	TrackingURL string    `json:"trackingUrl"`
	Diagnostics string    `json:"diagnostics"`
}

func newAttemptJSON(a yarn.AttemptReport) attemptJSON {
	return attemptJSON{
		ID: a.ID.String(), State: a.State.String(), AM: blankIfNA(amContainer(a)), Started: a.Started.UTC(), Finished: a.Finished.UTC(),
		TrackingURL: blankIfNA(a.TrackingURL), Diagnostics: blankIfNA(a.Diagnostics),
	}
}
