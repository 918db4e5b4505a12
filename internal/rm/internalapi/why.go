package internalapi

import (
	"maps"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Why is the output of `heddle why --json`, so the names of its JSON fields must not change.
type Why struct {
	Application string     `json:"application"`
	Name        string     `json:"name"`
	User        string     `json:"user"`
	Queue       string     `json:"queue"`
	State       string     `json:"state"`
	FinalStatus string     `json:"finalStatus"`
	Diagnostics string     `json:"diagnostics,omitempty"` // once it has ended
	Waiting     *Waiting   `json:"waiting"`               // null if nothing holds it back
	Waited      []Waited   `json:"waited"`
	Preempted   *Preempted `json:"preempted,omitempty"`
	AM          *AM        `json:"master,omitempty"`
}

// Waiting is what holds an application back now.
type Waiting struct {
	Reason       string   `json:"reason"`
	Message      string   `json:"message"` // the cause and the advice
	Cause        string   `json:"cause"`
	Advice       []Remedy `json:"advice,omitempty"` // any one of them ends this wait
	Setting      string   `json:"setting,omitempty"`
	WaitingHelps bool     `json:"waitingHelps"`
	Queue        string   `json:"queue,omitempty"` // the queue whose limit applies
	User         string   `json:"user,omitempty"`
	Label        string   `json:"label,omitempty"` // the partition that the ask is for
	Constraint   string   `json:"constraint,omitempty"`
	Asked        Amounts  `json:"asked,omitempty"`
	Used         Amounts  `json:"used,omitempty"`
	Limit        Amounts  `json:"limit,omitempty"`
	Applications *Count   `json:"applications,omitempty"`
	Locations    []string `json:"places,omitempty"`
	Holders      []Holder `json:"holders,omitempty"`
	Owed         *Owed    `json:"owed,omitempty"`
	MemoryOnly   bool     `json:"memoryOnly,omitempty"` // the scheduler counts no other resource of the amounts

	RecentUsage []RecentUsage `json:"recentUsage,omitempty"` // that decides its turn, from the root down

	Gang *Gang `json:"gang,omitempty"`
	// ExpectedStart is when time limits will have made room. It is absent if they do not say, and Message then says why.
	ExpectedStart time.Time `json:"expectedStart,omitzero"`
	Promised      bool      `json:"promised,omitempty"` // ExpectedStart rests on no estimate, and backfill cannot delay it
	SavedFor      *SavedFor `json:"savedFor,omitempty"`
}

// Remedy is one way to end a wait.
type Remedy struct {
	Action   string    `json:"action"`
	Message  string    `json:"message"`
	Settings []Setting `json:"settings,omitempty"`
	Size     Amounts   `json:"size,omitempty"`
	Count    int       `json:"count,omitempty"`
	Seconds  float64   `json:"seconds,omitempty"`
}

// Setting is a new value for a setting.
type Setting struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

// Owed is a queue that is below its guaranteed capacity or fair share, and the queues that are above theirs.
type Owed struct {
	Share
	Borrowers []Share `json:"borrowers"`
}

// Share is what a queue holds, and what it may claim.
type Share struct {
	Queue string  `json:"queue"`
	Holds Amounts `json:"holds,omitempty"`
	Share Amounts `json:"share,omitempty"`
}

// RecentUsage is the figures by which a queue that has a usage half-life orders one of its children or users.
type RecentUsage struct {
	Queue           string  `json:"queue"`
	Child           string  `json:"child,omitempty"`
	User            string  `json:"user,omitempty"`
	HalfLifeSeconds float64 `json:"halfLifeSeconds"`
	ResourceSeconds Amounts `json:"resourceSeconds,omitempty"`
	Share           float64 `json:"share"`
	LeastShare      float64 `json:"leastShare"` // among those that wait
	PenaltySeconds  float64 `json:"penaltySeconds"`
	WaitedSeconds   float64 `json:"waitedSeconds"`
}

func recentUsageOf(u sched.RecentUsage, types yarn.ResourceTypes) RecentUsage {
	var seconds yarn.Resource
	for i, amount := range u.Seconds {
		seconds[i] = int64(amount)
	}
	recent := RecentUsage{
		Queue: u.Queue, HalfLifeSeconds: u.HalfLife.Seconds(), ResourceSeconds: amounts(seconds, types),
		Share: u.Share, LeastShare: u.LeastShare, PenaltySeconds: u.Penalty.Seconds(), WaitedSeconds: u.Waited.Seconds(),
	}
	if u.IsUser {
		recent.User = u.Name
	} else {
		recent.Child = u.Name
	}
	return recent
}

// Gang is the containers that wait to be granted in one step.
type Gang struct {
	Members int    `json:"members"`
	Rack    string `json:"rack,omitempty"`
	Asked   *int   `json:"asked,omitempty"`   // if the AM has asked for fewer
	Largest *int   `json:"largest,omitempty"` // the most that would fit, if they cannot all
}

// SavedFor is another application, for which resources are being saved up.
type SavedFor struct {
	Application   string    `json:"application"`
	ExpectedStart time.Time `json:"expectedStart,omitzero"`
	Name          string    `json:"name"`
}

// Amounts are resources by the names of their types. Memory is in MiB.
type Amounts map[string]int64

// Count is a limit on a number of things.
type Count struct {
	Used  int `json:"used"`
	Limit int `json:"limit"`
}

// Holder is an application that has part of what is waited for.
type Holder struct {
	Application string  `json:"application"`
	Name        string  `json:"name"`
	User        string  `json:"user"`
	Queue       string  `json:"queue"`
	Holds       Amounts `json:"holds,omitempty"`
}

// Waited is the time spent waiting for one reason.
type Waited struct {
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
}

// Preempted is what preemption has taken from an application.
type Preempted struct {
	Containers int32 `json:"containers"`
	AMs        int32 `json:"masters"`
}

// AM is the container of the last attempt's AM.
type AM struct {
	Container string `json:"container"`
	Node      string `json:"node"`
	NodeHTTP  string `json:"nodeHttpAddress"`
	// Logs holds the end of each of its logs, by file name, while it has not registered. The command fills it in.
	Logs map[string]string `json:"logs,omitempty"`
}

func whyOf(e core.Explanation, types yarn.ResourceTypes) Why {
	r := e.Report
	why := Why{
		Application: r.ID.String(), User: r.User, Queue: r.Queue, State: r.State.String(), FinalStatus: r.FinalStatus.String(),
		Name: r.Name, Waited: []Waited{},
	}
	if r.State.Ended() {
		why.Diagnostics = r.Diagnostics
	}
	if e.Wait.Reason != sched.NotWaiting {
		why.Waiting = waitingOf(e, types)
	}
	for _, w := range e.Waited {
		why.Waited = append(why.Waited, Waited{string(w.Reason), float64(w.For.Milliseconds()) / 1000})
	}
	if preempted := r.Usage.Preempted; preempted.Containers+preempted.AMs > 0 {
		why.Preempted = &Preempted{preempted.Containers, preempted.AMs}
	}
	if am := e.AM; am.ID != (yarn.ContainerID{}) {
		why.AM = &AM{Container: am.ID.String(), Node: am.Node.String(), NodeHTTP: am.NodeHTTP}
	}
	return why
}

func waitingOf(e core.Explanation, types yarn.ResourceTypes) *Waiting {
	w := e.Wait
	waiting := &Waiting{
		Reason: string(w.Reason), Message: e.Sentence, Setting: w.Setting, WaitingHelps: !w.Hopeless, Queue: e.Queue, User: w.User,
		Asked: amounts(w.Asked, types), Used: amounts(w.Used, types), Limit: amounts(w.Limit, types), Locations: w.Locations,
		Label: w.Label, Constraint: w.Rule, Gang: gangOf(w), ExpectedStart: w.Start.UTC(), Promised: w.Promised,
		Cause: e.Cause, MemoryOnly: e.MemoryOnly,
	}
	for _, r := range e.Remedies {
		remedy := Remedy{Action: string(r.Action), Message: r.Text, Size: amounts(r.Size, types), Count: r.Count, Seconds: r.Within.Seconds()}
		for _, change := range r.Changes {
			remedy.Settings = append(remedy.Settings, Setting(change))
		}
		waiting.Advice = append(waiting.Advice, remedy)
	}
	for _, u := range e.Recent {
		waiting.RecentUsage = append(waiting.RecentUsage, recentUsageOf(u, types))
	}
	if e.Owed != nil {
		waiting.Owed = &Owed{Share: shareOf(e.Owed.QueueShare, types)}
		for _, borrower := range e.Owed.Borrowers {
			waiting.Owed.Borrowers = append(waiting.Owed.Borrowers, shareOf(borrower, types))
		}
	}
	if w.Ahead != (yarn.AppID{}) && w.Reason != sched.GangAMHeld {
		waiting.SavedFor = &SavedFor{w.Ahead.String(), w.AheadStart.UTC(), e.AheadName}
	}
	if w.Reason == sched.AppCount {
		waiting.Applications = &Count{w.Count, w.MaxCount}
	}
	for _, h := range e.Holders {
		waiting.Holders = append(waiting.Holders, Holder{h.App.String(), h.Name, h.User, h.Queue, amounts(h.Holds, types)})
	}
	return waiting
}

// shareOf leaves out the resources that the scheduler does not divide.
func shareOf(q sched.QueueShare, types yarn.ResourceTypes) Share {
	share := Share{q.Queue, amounts(q.Holds, types), amounts(q.Share, types)}
	for _, named := range []Amounts{share.Holds, share.Share} {
		maps.DeleteFunc(named, func(_ string, amount int64) bool { return amount == 0 })
	}
	return share
}

func gangOf(w sched.Wait) *Gang {
	gang := &Gang{Members: w.MaxCount, Rack: string(w.Rack)}
	switch w.Reason {
	case sched.GangIncomplete:
		gang.Asked = &w.Count
	case sched.GangTooLarge:
		gang.Largest = &w.Count
	case sched.GangWaiting:
	default:
		return nil
	}
	return gang
}

func amounts(r yarn.Resource, types yarn.ResourceTypes) Amounts {
	if r.IsZero() {
		return nil
	}
	named := Amounts{}
	for i := range types.Len() {
		named[types.Name(i)] = r[i]
	}
	return named
}
