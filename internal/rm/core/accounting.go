package core

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// Accounting charges what an application uses to an hour and a queue. The charges gather in the application, and go to the
// store with the next write of its record. So the stored rows always add up to the stored totals of the applications, and a
// restart that counts on from those totals counts nothing twice.
//
// Grants and releases only keep app.Usage up to date. What that has gained is charged at a write, a move and the end of an hour.

// A Charge is what an application has used in one hour and one queue, since its last write.
type Charge struct {
	Hour  time.Time
	Queue string
	Figures
}

// Charges are what one Write adds to the stored usage.
type Charges struct {
	App        yarn.AppID
	User, Type string
	List       []Charge
	Totals     Figures   // of the application, with these charges
	Until      time.Time // its AppRecord.UsageUntil
}

// AddCharge adds a charge to a list that is in order of hour and queue. The list may be long, since an imported
// application's containers may have run for months.
func AddCharge(list []Charge, more *Charge) []Charge {
	i, found := sort.Find(len(list), func(i int) int {
		return cmp.Or(more.Hour.Compare(list[i].Hour), cmp.Compare(more.Queue, list[i].Queue))
	})
	if !found {
		return slices.Insert(list, i, *more)
	}
	list[i].Add(&more.Figures)
	return list
}

// Row gives the charge as a row of a user and a type of application.
func (c *Charge) Row(user, appType string) UsageRow {
	return UsageRow{UsageKey{Start: c.Hour, Span: time.Hour, User: user, Queue: c.Queue, Type: appType}, c.Figures}
}

func hourOf(t time.Time) time.Time { return t.UTC().Truncate(time.Hour) }

// resourceTime is a size that is held for so many seconds.
func (c *Core) resourceTime(size *yarn.Resource, seconds float64) ResourceTime {
	u := ResourceTime{MemorySeconds: float64(size[yarn.Memory]) * seconds, VCoreSeconds: float64(size[yarn.VCores]) * seconds}
	if c.gpuDimension >= yarn.FirstCustom {
		u.GPUSeconds = float64(size[c.gpuDimension]) * seconds
	}
	return u
}

func (a *app) charge(hour time.Time, figures Figures) {
	a.charges = AddCharge(a.charges, &Charge{Hour: hour, Queue: a.Queue, Figures: figures})
}

// chargeSpread divides figures evenly over a past stretch of time.
func (a *app) chargeSpread(from, to time.Time, figures Figures) {
	for hour := hourOf(from); hour.Before(to); hour = hour.Add(time.Hour) {
		inHour := min(to.Sub(hour), time.Hour) - max(from.Sub(hour), 0)
		a.charge(hour, figures.times(float64(inHour)/float64(to.Round(0).Sub(from))))
	}
}

// uncharged is what the application's containers have held up to a moment, beyond what has been charged.
func (a *app) uncharged(until time.Time) (gained ResourceTime, found bool) {
	usage := a.usage(until)
	if usage.MemorySeconds <= a.usageCharged.MemorySeconds {
		return ResourceTime{}, false
	}
	return usage.add(a.usageCharged.times(-1)), true
}

func (a *app) chargeAllocated(hour, until time.Time) {
	if gained, found := a.uncharged(until); found {
		a.charge(hour, Figures{Allocated: gained})
		a.usageCharged = a.usage(until)
	}
}

// closeHours charges each hour that has ended since the last tick.
func (c *Core) closeHours() {
	current := hourOf(c.now)
	if current.Equal(c.hour) {
		return
	}
	c.hour = current
	if c.settings.UsageInterval == 0 {
		return
	}
	// These times are reckoned from now, so that they keep its monotonic reading, and a step of the clock adds no usage.
	first := hourOf(c.now.Add(c.lastTick.Sub(c.now)))
	for hour := first; hour.Before(current); hour = hour.Add(time.Hour) {
		end := c.now.Add(hour.Add(time.Hour).Sub(c.now))
		for _, a := range c.apps {
			a.chargeAllocated(hour, end)
		}
	}
}

// totals are the application's figures up to now.
func (a *app) totals(now time.Time) Figures {
	totals := a.Totals
	for i := range a.charges {
		totals.Add(&a.charges[i].Figures)
	}
	totals.Allocated = a.usage(now)
	return totals
}

// takeCharges hands over the charges for a write. It is nil if there are none.
func (a *app) takeCharges() *Charges {
	now := a.core.now
	a.chargeAllocated(a.core.hour, now)
	if len(a.charges) == 0 {
		return nil
	}
	a.Totals = a.totals(now)
	taken := &Charges{App: a.ID, User: a.User, Type: a.submission.Type, List: a.charges, Totals: a.Totals, Until: a.usageUntil()}
	a.charges = nil
	return taken
}

// chargeWait counts a wait for resources.
func (a *app) chargeWait(reason sched.Reason, waited time.Duration) {
	if reason != sched.AMLaunching && a.core.settings.UsageInterval > 0 {
		a.charge(a.core.hour, Figures{WaitSeconds: waited.Seconds()})
	}
}

// queueUsageSaves queues applications for a write, in an order that does not depend on that of the list.
func queueUsageSaves(apps []*app) {
	slices.SortFunc(apps, func(a, b *app) int { return a.ID.Compare(b.ID) })
	for _, a := range apps {
		a.queueUsageSave()
	}
}

// chargePreemption counts the work that is lost with a container.
func (ct *container) chargePreemption() {
	c := ct.app.core
	held := float64(max(c.now.UnixMilli()-ct.created, 0)) / 1000
	ct.app.charge(c.hour, Figures{Preempted: c.resourceTime(&ct.Size, held), PreemptedContainers: 1})
}

// chargeUse counts what the container's node has measured since its last report of that.
func (ct *container) chargeUse(use *yarn.ContainerUse) {
	a := ct.app
	if ct.use == nil && ct.ID.Epoch() < a.core.recovery.epoch {
		ct.chargeUseOfOutage(use, a.core.now)
		return
	}
	gained := *use
	if ct.use != nil && use.Millis >= ct.use.Millis { // else its NodeManager has restarted, and counts from zero
		gained = use.Sub(*ct.use)
	}
	ct.use = use
	if gained != (yarn.ContainerUse{}) {
		a.charge(a.core.hour, ct.figuresOf(&gained))
	}
}

// chargeUseOfOutage takes the first report on a container from before the restart. The earlier ResourceManager has
// counted a part of it, so the time since the stored usage is charged at the container's average.
func (ct *container) chargeUseOfOutage(use *yarn.ContainerUse, until time.Time) {
	ct.use = use
	since := ct.app.outageStart(time.UnixMilli(ct.created))
	if use.Millis > 0 && until.After(since) {
		figures := ct.figuresOf(use)
		ct.app.chargeSpread(since, until, figures.times(min(float64(until.Sub(since).Milliseconds())/float64(use.Millis), 1)))
	}
}

func (ct *container) figuresOf(use *yarn.ContainerUse) Figures {
	seconds := func(millis int64) float64 { return float64(millis) / 1000 }
	measured := ct.app.core.resourceTime(&ct.Size, seconds(use.Millis))
	measured.GPUSeconds = seconds(use.GPUMillis)
	return Figures{Measured: measured, Used: ResourceTime{seconds(use.MemoryMBMillis), seconds(use.CPUMillis), seconds(use.GPUBusyMillis)}}
}

// logEnd writes the line for an application whose end is decided. Hadoop: RMAppManager.ApplicationSummary.
func (a *app) logEnd() {
	totals := a.totals(a.core.now)
	fields := []any{
		"user", a.User, "queue", a.Queue, "type", a.submission.Type,
		"memory_seconds", int64(totals.Allocated.MemorySeconds), "vcore_seconds", int64(totals.Allocated.VCoreSeconds),
		"gpu_seconds", int64(totals.Allocated.GPUSeconds), "wait_seconds", int64(totals.WaitSeconds),
		"preempted_memory_seconds", int64(totals.Preempted.MemorySeconds),
	}
	if totals.Measured.MemorySeconds > 0 {
		fields = append(fields, "used_memory_seconds", int64(totals.Used.MemorySeconds), "used_vcore_seconds", int64(totals.Used.VCoreSeconds))
	}
	if totals.Measured.GPUSeconds > 0 {
		fields = append(fields, "used_gpu_seconds", int64(totals.Used.GPUSeconds))
	}
	detail := fmt.Sprintf("%v, %v: %.500s", a.outcome.state, a.outcome.status, a.outcome.diagnostics)
	a.core.effects.LogRecords = append(a.core.effects.LogRecords, LogRecord{"application ended", a.ID, detail, fields})
}

// UnsavedUsage is what the applications in the core have used since their last writes.
type UnsavedUsage struct {
	Rows []UsageRow
	// LastWrites has the Seq of each one's last Write. A later Write repeats what Rows has of that application.
	LastWrites map[yarn.AppID]uint64
}

// UnsavedUsage completes the stored usage up to now.
func (c *Core) UnsavedUsage(now time.Time, lock sched.ReadLock) UnsavedUsage {
	unsaved := UnsavedUsage{LastWrites: map[yarn.AppID]uint64{}}
	for _, a := range c.apps {
		charges := slices.Clone(a.charges)
		if gained, found := a.uncharged(now); found {
			charges = AddCharge(charges, &Charge{Hour: c.hour, Queue: a.Queue, Figures: Figures{Allocated: gained}})
		}
		unsaved.LastWrites[a.ID] = a.lastWriteSeq
		for i := range charges {
			unsaved.Rows = append(unsaved.Rows, charges[i].Row(a.User, a.submission.Type))
		}
		lock.Yield()
	}
	return unsaved
}
