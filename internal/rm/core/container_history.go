package core

import (
	"net/url"
	"slices"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// What an application remembers of its ended containers is bounded, since it is held in memory and then stored.
const (
	keptContainers  = 200 // the last to end
	keptFailures    = 200 // of those before them: half are the first to fail, and half the last
	keptSizes       = 8
	keptDiagnostics = 400 // bytes
)

// A ContainerRecord describes a container, live or ended. The Size of an ended one has memory and vcores only.
type ContainerRecord struct {
	ID           yarn.ContainerID
	Node         yarn.NodeID
	NodeHTTP     string // host:port
	Size         yarn.Resource
	Priority     int32
	Locality     sched.Locality
	AM           bool
	Created      time.Time
	Finished     time.Time // zero while it lives
	ExitStatus   int32
	Diagnostics  string
	PeakMemoryMB int64 // 0 if its node has not said
	// FirstPeak is when its node first said, which may be long after Created. It is set only while the container lives.
	FirstPeak time.Time
}

// ContainerHistory is an application's last containers and earlier ones that have failed, and figures over all that it has had.
type ContainerHistory struct {
	Records []ContainerRecord
	Totals  ContainerTotals
	// LogNodes are the nodes of the containers that are not in Records. It is set only for an application that has ended.
	LogNodes yarn.LogNodes
}

// ContainerTotals counts containers.
type ContainerTotals struct {
	ByLocality [sched.OffSwitch + 1]int64
	Failed     int64
	Sizes      []SizeUse // of those whose memory was measured
}

// SizeUse is how much memory the containers of one size really took.
type SizeUse struct {
	MemoryMB int64
	AM       bool
	Count    int64
	PeakMB   int64 // the highest
	SumMB    int64 // of the peaks
	Killed   int64 // for taking more than MemoryMB
}

// Count is the number of containers.
func (t ContainerTotals) Count() int64 {
	return t.ByLocality[sched.NodeLocal] + t.ByLocality[sched.RackLocal] + t.ByLocality[sched.OffSwitch]
}

// ExitFailed reports whether an exit status means that a container went wrong, and not that it succeeded or was no longer wanted.
func ExitFailed(status int32) bool {
	switch status {
	case 0, yarn.ExitAborted, yarn.ExitPreempted, yarn.ExitKilledByAM, yarn.ExitKilledByRM, yarn.ExitAppFinished:
		return false
	}
	return true
}

func (t *ContainerTotals) add(ct *container, exit int32) {
	t.ByLocality[ct.Locality]++
	if ExitFailed(exit) {
		t.Failed++
	}
	if ct.peakMB == 0 && exit != yarn.ExitPhysicalMemory {
		return
	}
	i := slices.IndexFunc(t.Sizes, func(u SizeUse) bool { return u.MemoryMB == ct.Size[yarn.Memory] && u.AM == ct.AM })
	if i < 0 {
		i = len(t.Sizes)
		if i == keptSizes {
			return
		}
		t.Sizes = append(t.Sizes, SizeUse{MemoryMB: ct.Size[yarn.Memory], AM: ct.AM})
	}
	u := &t.Sizes[i]
	u.Count++
	u.PeakMB = max(u.PeakMB, int64(ct.peakMB))
	u.SumMB += int64(ct.peakMB)
	if exit == yarn.ExitPhysicalMemory {
		u.Killed++
	}
}

// endedContainer is a ContainerRecord in a third of the memory. It is written for every container, and seldom read.
type endedContainer struct {
	node                     *node
	diagnostics              string
	id, created, finished    int64
	attempt, priority, exit  int32
	memoryMB, vcores, peakMB int32
	locality                 sched.Locality
	am                       bool
	failure                  bool // it has failed, or its AM has timed it out
}

// A containerRing holds an application's last ended containers, and failed ones that those have pushed out.
type containerRing struct {
	ring     []endedContainer
	oldest   int
	failures []endedContainer // oldest first
	totals   ContainerTotals

	firstEnds   []firstEnd // one for each node on which a container has ended, oldest first
	nodeSerials bitset     // the serials of those nodes, for a quick test of membership
}

func (l *containerRing) add(ct *container, exit int32, diagnostics string) {
	l.noteNode(ct.node)
	l.totals.add(ct, exit)
	diagnostics = yarn.Shorten(diagnostics, keptDiagnostics, "\n…\n")
	ended := endedContainer{
		node: ct.node, diagnostics: diagnostics, id: ct.ID.ID, created: ct.created, finished: ct.app.core.now.UnixMilli(),
		attempt: ct.ID.Attempt.Number, priority: ct.Priority, exit: exit,
		memoryMB: int32(ct.Size[yarn.Memory]), vcores: int32(ct.Size[yarn.VCores]), peakMB: ct.peakMB,
		locality: ct.Locality, am: ct.AM, failure: ExitFailed(exit) || exit == yarn.ExitKilledByAM && ct.nearsTimeLimit(),
	}
	if n := len(l.ring); n < keptContainers {
		if n == cap(l.ring) && 2*n > keptContainers { // append would leave a quarter of it unused for good
			l.ring = append(make([]endedContainer, 0, keptContainers), l.ring...)
		}
		l.ring = append(l.ring, ended)
		return
	}
	if leaving := &l.ring[l.oldest]; leaving.failure {
		if len(l.failures) == keptFailures { // the first failures often explain the rest
			l.failures = slices.Delete(l.failures, keptFailures/2, keptFailures/2+1)
		}
		l.failures = append(l.failures, *leaving)
	}
	l.ring[l.oldest] = ended
	l.oldest = (l.oldest + 1) % keptContainers
}

// history lists the containers in the order of their ends.
func (l *containerRing) history(app yarn.AppID) ContainerHistory {
	h := ContainerHistory{Records: slices.Grow([]ContainerRecord(nil), len(l.failures)+len(l.ring)), Totals: l.totals}
	h.Totals.Sizes = slices.Clone(h.Totals.Sizes)
	for _, part := range [][]endedContainer{l.failures, l.ring[l.oldest:], l.ring[:l.oldest]} {
		for i := range part {
			h.Records = append(h.Records, part[i].record(app))
		}
	}
	return h
}

func (e *endedContainer) record(app yarn.AppID) ContainerRecord {
	return ContainerRecord{
		ID:   yarn.ContainerID{Attempt: yarn.AttemptID{App: app, Number: e.attempt}, ID: e.id},
		Node: e.node.id, NodeHTTP: e.node.http, Size: yarn.Size(int64(e.memoryMB), int64(e.vcores)),
		Priority: e.priority, Locality: e.locality, AM: e.am,
		Created: time.UnixMilli(e.created), Finished: time.UnixMilli(e.finished),
		ExitStatus: e.exit, Diagnostics: e.diagnostics, PeakMemoryMB: int64(e.peakMB),
	}
}

func (ct *container) noteMeasurements(status *yarn.ContainerStatus) {
	if status.Use != nil {
		ct.chargeUse(status.Use)
	}
	if ct.peakMB == 0 && status.PeakMemoryMB > 0 {
		ct.firstPeak = ct.app.core.now.UnixMilli()
	}
	ct.peakMB = max(ct.peakMB, int32(min(status.PeakMemoryMB, yarn.MaxAmount)))
}

func (ct *container) record() ContainerRecord {
	return ContainerRecord{
		ID: ct.ID, Node: ct.node.id, NodeHTTP: ct.node.http, Size: ct.Size, Priority: ct.Priority, Locality: ct.Locality,
		AM: ct.AM, Created: time.UnixMilli(ct.created), PeakMemoryMB: int64(ct.peakMB), FirstPeak: time.UnixMilli(ct.firstPeak),
	}
}

// LogURL is the page of a container's logs on the node whose web port has the URL nodeWeb.
func LogURL(nodeWeb string, id yarn.ContainerID, user string) string {
	return nodeWeb + "/node/containerlogs/" + id.String() + "/" + url.PathEscape(user)
}

// Report describes a container of the given user's to a client.
func (r *ContainerRecord) Report(scheme yarn.Scheme, user string) yarn.ContainerReport {
	web := scheme.URL(r.NodeHTTP)
	report := yarn.ContainerReport{
		ID: r.ID, Size: r.Size, Node: r.Node, NodeHTTP: web, Priority: r.Priority, Created: r.Created, Finished: r.Finished,
		LogURL: LogURL(web, r.ID, user), State: yarn.ContainerRunning,
		ExitStatus: r.ExitStatus, Diagnostics: r.Diagnostics,
	}
	if !r.Finished.IsZero() {
		report.State = yarn.ContainerComplete
	}
	return report
}

// Report describes one container.
func (h *ContainerHistory) Report(scheme yarn.Scheme, user string, id yarn.ContainerID) (yarn.ContainerReport, error) {
	if i := slices.IndexFunc(h.Records, func(r ContainerRecord) bool { return r.ID == id }); i >= 0 {
		return h.Records[i].Report(scheme, user), nil
	}
	return yarn.ContainerReport{}, ErrContainerUnknown(id)
}

// Reports describes the containers of one attempt, oldest first.
func (h *ContainerHistory) Reports(scheme yarn.Scheme, user string, attempt yarn.AttemptID) (reports []yarn.ContainerReport) {
	for i := range h.Records {
		if r := &h.Records[i]; r.ID.Attempt == attempt {
			reports = append(reports, r.Report(scheme, user))
		}
	}
	slices.SortFunc(reports, func(a, b yarn.ContainerReport) int { return a.ID.Compare(b.ID) })
	return reports
}
