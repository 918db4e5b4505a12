package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/yarn"
)

const expiryLayout = "2006-01-02T15:04:05.000-0700"

// formatAppList lays out `application -list`. Hadoop: ApplicationCLI.listApplications.
func formatAppList(f yarn.AppFilter, apps []yarn.AppReport) string {
	const row = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s"
	var p plainText
	p.linef("Total number of applications (application-types: [%s], states: [%s] and tags: [%s]):%s",
		strings.Join(f.Types, ", "), strings.Join(names(f.States), ", "), strings.Join(f.Tags, ", "), len(apps))
	p.linef(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
	for _, a := range apps {
		p.linef(row, a.ID, a.Name, a.Type, a.User, a.Queue, a.State, a.FinalStatus, shortPercent(a.Progress), a.OriginalTrackingURL)
	}
	return p.String()
}

// formatAppReport lays out `application -status`. Hadoop: ApplicationCLI.printApplicationReport.
func formatAppReport(a yarn.AppReport) string {
	const seconds = "%d MB-seconds, %d vcore-seconds"
	var p plainText
	p.linef("Application Report : ")
	p.field("Application-Id", a.ID)
	p.field("Application-Name", a.Name)
	p.field("Application-Type", a.Type)
	p.field("User", a.User)
	p.field("Queue", a.Queue)
	p.field("Application Priority", a.Priority)
	p.field("Start-Time", yarn.EpochMillis(a.Submitted))
	p.field("Finish-Time", yarn.EpochMillis(a.Finished))
	p.field("Progress", shortPercent(a.Progress))
	p.field("State", a.State)
	p.field("Final-State", a.FinalStatus)
	p.field("Tracking-URL", a.OriginalTrackingURL)
	p.field("RPC Port", a.RPCPort)
	p.field("AM Host", a.Host)
	p.field("Aggregate Resource Allocation", fmt.Sprintf(seconds, a.Usage.MemorySeconds, a.Usage.VCoreSeconds))
	p.field("Aggregate Resource Preempted", fmt.Sprintf(seconds, a.Usage.Preempted.MemorySeconds, a.Usage.Preempted.VCoreSeconds))
	p.field("Log Aggregation Status", a.LogStatus)
	p.field("Diagnostics", paragraph(a.Diagnostics))
	p.field("Unmanaged Application", a.Unmanaged)
	p.field("Application Node Label Expression", a.LabelExpression())
	p.field("AM container Node Label Expression", cmp.Or(a.AMLabel, yarn.DefaultPartition))
	expiry := "UNLIMITED"
	remaining := int64(-1)
	if !a.Expires.IsZero() {
		expiry = a.Expires.Format(expiryLayout)
		remaining = 0
		if !a.State.Ended() {
			remaining = max(0, int64(time.Until(a.Expires).Seconds()))
		}
	}
	p.linef("\tTimeoutType : LIFETIME\tExpiryTime : %s\tRemainingTime : %sseconds\n", expiry, remaining)
	return p.String()
}

type appJSON struct {
	ID            string           `json:"id"`
	Name          string           `json:"name"`
	Type          string           `json:"type"`
	User          string           `json:"user"`
	Queue         string           `json:"queue"`
	Tags          []string         `json:"tags"`
	Priority      int32            `json:"priority"`
	State         string           `json:"state"`
	FinalStatus   string           `json:"finalStatus"`
	Progress      float32          `json:"progress"`
	Started       time.Time        `json:"started,omitzero"`
	Finished      time.Time        `json:"finished,omitzero"`
	Expires       time.Time        `json:"expires,omitzero"`
	Containers    int32            `json:"containers"`
	Allocated     map[string]int64 `json:"allocated"`
	MemorySeconds int64            `json:"memorySeconds"`
	VCoreSeconds  int64            `json:"vcoreSeconds"`
	TrackingURL   string           `json:"trackingUrl"`
	Diagnostics   string           `json:"diagnostics"`

	Label                  string `json:"label"`
	AMLabel                string `json:"masterLabel"`
	PreemptedMemorySeconds int64  `json:"preemptedMemorySeconds"`
	PreemptedVCoreSeconds  int64  `json:"preemptedVcoreSeconds"`
}

// appJSON converts a report for --json. It gives 0 where Hadoop reports -1, as for the usage of an application that has ended.
func (c *commandLine) appJSON(a yarn.AppReport) appJSON {
	return appJSON{
		ID: a.ID.String(), Name: a.Name, Type: a.Type, User: a.User, Queue: a.Queue,
		Tags: append([]string{}, slices.Sorted(slices.Values(a.Tags))...), Priority: a.Priority,
		State: a.State.String(), FinalStatus: a.FinalStatus.String(), Progress: finite(a.Progress),
		Started: a.Submitted.UTC(), Finished: a.Finished.UTC(), Expires: a.Expires.UTC(),
		Containers: max(0, a.Usage.Containers), Allocated: amounts(c.Settings().Types, a.Usage.Used.Max(yarn.Resource{})),
		MemorySeconds: max(0, a.Usage.MemorySeconds), VCoreSeconds: max(0, a.Usage.VCoreSeconds),
		TrackingURL: blankIfNA(a.TrackingURL), Diagnostics: blankIfNA(a.Diagnostics), Label: a.Label, AMLabel: a.AMLabel,
		PreemptedMemorySeconds: max(0, a.Usage.Preempted.MemorySeconds), PreemptedVCoreSeconds: max(0, a.Usage.Preempted.VCoreSeconds),
	}
}
