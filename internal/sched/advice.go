package sched

import (
	"cmp"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// Advice is a Wait with what a person needs to act on it. Explain runs for every application at every tick, and Advise
// only for those that someone reads about.
type Advice struct {
	Wait
	Reserved yarn.Resource // the part of Used that is reserved, and not yet allocated
	Owed     *Owed         // nil unless its queue is below its share while others are above theirs
	Remedies []Remedy      // any one of them ends this wait
	Recent   []RecentUsage // that decides its turn, from the root down

	types      yarn.ResourceTypes
	memoryOnly bool   // the policy counts no other resource
	mutable    bool   // see Settings.MutableQueues
	aheadName  string // what to call Wait.Ahead
}

// An Action is the stable code of one kind of Remedy.
type Action string

// The actions, with the fields of a Remedy that each uses.
const (
	ChangeSettings  Action = "CHANGE_SETTINGS"  // make all of Changes
	AddNodes        Action = "ADD_NODES"        // Count of them, of Size, to the ask's partition
	RestoreNodes    Action = "RESTORE_NODES"    // those that are stale
	AskForLess      Action = "ASK_FOR_LESS"     // containers of Size
	AskForRest      Action = "ASK_FOR_REST"     // Count more members of the gang
	ShrinkGang      Action = "SHRINK_GANG"      // to Count members
	RelaxLocality   Action = "RELAX_LOCALITY"   // of the ask
	RelaxConstraint Action = "RELAX_CONSTRAINT" // of the ask
	ClearBlacklist  Action = "CLEAR_BLACKLIST"  // of the application
	SetTimeLimit    Action = "SET_TIME_LIMIT"   // below Within
	RegisterAM      Action = "REGISTER_AM"      // the caller gives it
	AwaitHolders    Action = "AWAIT_HOLDERS"    // until they release what they hold
	AwaitAhead      Action = "AWAIT_AHEAD"      // until Wait.Ahead has been served, or has ended
	AwaitScheduler  Action = "AWAIT_SCHEDULER"  // time alone will do
)

// A Remedy is one way to end a wait. Text says it in words, and the other fields say the same to a program.
type Remedy struct {
	Action  Action
	Text    string
	Changes []Change
	Size    yarn.Resource
	Count   int
	Within  time.Duration
}

// A Change is a new value for a setting. Under Fair, the setting may be an element of the allocation file.
type Change struct{ Setting, Value string }

// An Adviser is a Policy that can say which values of its settings would end a wait. Readers call it between turns. Each
// method must be quick, and returns no changes if it knows of none that would do.
type Adviser interface {
	// RaiseAppLimit lets all the applications run that wait under the same limit as this one.
	RaiseAppLimit(app *App) []Change
	// RaiseAMLimit lets all the AMs start that wait in the application's leaf.
	RaiseAMLimit(app *App) []Change
	// RaiseUserLimit lets a user hold need.
	RaiseUserLimit(user *Account, need yarn.Resource) []Change
	// RaiseMaxCapacity lets a queue hold need, or else all that its parent may.
	RaiseMaxCapacity(queue *Account, need yarn.Resource) []Change

	// Share is what a leaf may claim from others. It is 0 for a resource that the policy does not divide.
	Share(leaf *Account) yarn.Resource
	// Reclaim says whether preemption could take size for an ask from a leaf that is above its share, and what must
	// change first.
	Reclaim(k *Ask, size yarn.Resource, borrower *Account) (changes []Change, possible bool)
}

// Advise adds to an application's wait who has borrowed from its queue, and what would end it. nameApp says what to call
// another application.
func (s *Scheduler) Advise(app *App, w Wait, now time.Time, nameApp func(yarn.AppID) string) Advice {
	return s.advise(app.firstOpenAsk(), w, now, nameApp)
}

func (s *Scheduler) advise(k *Ask, w Wait, now time.Time, nameApp func(yarn.AppID) string) Advice {
	a := advisor{Advice: Advice{Wait: w, types: s.settings.Types, memoryOnly: !s.calc.allDimensions}, s: s, ask: k, now: now}
	a.mutable = s.settings.MutableQueues
	if w.Ahead != (yarn.AppID{}) {
		a.aheadName = nameApp(w.Ahead)
	}
	if k != nil {
		a.policy, _ = s.policy.(Adviser)
		a.partition = k.account.Partition
		a.findRemedies()
		if s.tree.byUsage != nil {
			a.Recent = s.tree.byUsage.explainUsage(k, w, now)
		}
	}
	return a.Advice
}

// A RequestAdvice is the advice for one of an application's open asks.
type RequestAdvice struct {
	Advice
	Priority  int32
	RequestID int64

	ask *Ask
}

// AdviseRequests explains the open asks that wanted accepts, in the order in which they are served. It stops at a number
// that a reader may take in one hold of the lock.
func (s *Scheduler) AdviseRequests(
	app *App, wanted func(priority int32, id int64) bool, now time.Time, nameApp func(yarn.AppID) string,
) (all []RequestAdvice) {
	var asks []*Ask
	for _, a := range app.accounts {
		first := len(asks)
		for _, k := range a.demand.open {
			if len(asks)-first == YieldsPerHold {
				break
			}
			if !k.key.grows && wanted(k.key.priority, k.key.id) {
				asks = append(asks, k)
			}
		}
	}
	slices.SortFunc(asks, func(a, b *Ask) int { return a.key.compare(b.key) })
	for _, k := range asks[:min(len(asks), YieldsPerHold)] {
		all = append(all, RequestAdvice{s.advise(k, s.explainAsk(k, now), now, nameApp), k.key.priority, k.key.id, k})
	}
	return all
}

// An advisor finds the remedies for one ask.
type advisor struct {
	Advice
	s         *Scheduler
	policy    Adviser // nil if the policy has no settings to change
	ask       *Ask
	partition *Partition
	now       time.Time
}

func (a *advisor) add(r Remedy) {
	r.Text = a.describe(r)
	a.Remedies = append(a.Remedies, r)
}

func (a *advisor) addIf(applies bool, action Action) {
	if applies {
		a.add(Remedy{Action: action})
	}
}

func (a *advisor) change(changes []Change) {
	if len(changes) > 0 {
		a.add(Remedy{Action: ChangeSettings, Changes: changes})
	}
}

func (a *advisor) findRemedies() {
	app := a.ask.App
	switch a.Reason {
	case Recovering, LocalityDelay, Preempting:
		a.add(Remedy{Action: AwaitScheduler})
	case NoNodes, EmptyPartition:
		a.addIf(a.partition.staleNodes > 0, RestoreNodes)
		a.addNodes()
	case NoLargeNode:
		a.askForLess(a.largestContainer())
		a.addNodes()
	case AppCount:
		a.change(a.policy.RaiseAppLimit(app))
		a.addIf(!a.Hopeless, AwaitHolders)
	case AMLimit:
		a.change(a.policy.RaiseAMLimit(app))
		a.addIf(!a.Hopeless, AwaitHolders)
	case UserLimit, QueueMaxCapacity:
		a.atLimit()
	case StrictLocality:
		a.add(Remedy{Action: RelaxLocality})
	case Blacklisted:
		a.add(Remedy{Action: ClearBlacklist})
	case Constraint:
		a.add(Remedy{Action: RelaxConstraint})
	case ClusterFull:
		a.whenFull()
	case BehindOthers, GangAMHeld:
		a.addIf(a.aheadName != "", AwaitAhead)
		a.addIf(a.aheadName == "", AwaitScheduler)
	case SavedForOther:
		if a.AheadStart.After(a.now) {
			a.add(Remedy{Action: SetTimeLimit, Within: a.AheadStart.Sub(a.now)})
		}
		a.add(Remedy{Action: AwaitAhead})
	case GangIncomplete:
		a.add(Remedy{Action: AskForRest, Count: a.MaxCount - a.Count})
		if !a.holdsTasks() {
			a.shrinkGang()
		}
	case GangTooLarge:
		a.shrinkGang()
		if a.Setting != "" {
			a.raiseLimits()
		} else if !a.ask.Constrained() && !a.ask.NoRelaxLocality {
			a.addNodes()
		}
	case GangWaiting:
		if a.Limit.IsZero() {
			a.whenFull()
		} else {
			a.atLimit()
		}
	case NotWaiting, AMLaunching:
	}
}

func (a *advisor) holdsTasks() bool {
	return a.s.Allocated(a.ask.account) != a.ask.account.AMUsed
}

func (a *advisor) shrinkGang() {
	if a.Count > 0 {
		a.add(Remedy{Action: ShrinkGang, Count: a.Count})
	}
}

// atLimit is for an ask that its user's limit or a maximum capacity holds back. While the nodes are full too, a higher
// limit would not help.
func (a *advisor) atLimit() {
	p := a.partition
	limited := a.Queue.In(p)
	if a.User != "" {
		limited = a.ask.user()
	}
	if a.s.calc.chargeReserved && a.Reason != GangWaiting {
		a.Reserved = limited.Reserved
	}
	hasRoom := a.s.Fits(a.Asked, p.size.Sub(a.s.Allocated(p.root))) && (a.ask.inGang() || a.s.nodes.hasFree(p, a.ask.Size))
	if a.Hopeless || hasRoom {
		a.raiseLimits()
	}
	if a.Hopeless && a.Reason == QueueMaxCapacity {
		a.askForLess(a.Limit.Sub(a.ask.account.AMUsed))
	}
	a.addIf(!a.Hopeless, AwaitHolders)
}

// raiseLimits lifts every limit that is in the ask's way, and not only the first. Each must make room for all that is
// pending under it, since other asks may come first.
func (a *advisor) raiseLimits() {
	if a.policy == nil {
		return
	}
	size := a.partition.size
	need := func(account *Account) yarn.Resource { return account.Used.Add(account.Pending).Min(size) }
	var changes []Change
	user := a.ask.user()
	if most, _ := a.s.policy.MaxUserLimit(user); a.User != "" || !a.s.Fits(need(user), most) {
		changes = a.policy.RaiseUserLimit(user, need(user))
	}
	for q := a.ask.leaf(); q.Parent != nil; q = q.Parent {
		inherited := a.s.Fits(q.Parent.EffectiveMaxCapacity(), q.MaxCapacity) && a.s.Fits(a.Asked, q.Parent.Available())
		if !inherited && !a.s.Fits(a.Asked, q.Available()) {
			changes = append(changes, a.policy.RaiseMaxCapacity(q, need(q))...)
		}
	}
	a.change(changes)
}

// whenFull is for an ask that only the lack of free nodes holds back.
func (a *advisor) whenFull() {
	if a.NonExclusiveLabel == "" {
		a.reclaim()
	}
	a.addIf(a.partition.staleNodes > 0, RestoreNodes)
	a.add(Remedy{Action: AwaitHolders})
	if a.ask.grows == nil {
		a.addNodes()
	}
}

// addNodes asks for as many nodes like the partition's largest as would hold all that is pending in it.
func (a *advisor) addNodes() {
	container := a.s.calc.counted(a.ask.Size)
	size := a.partition.largestNode().Max(a.ask.Size)
	perNode, containers := int64(yarn.MaxAmount), int64(1)
	for i, amount := range container {
		if amount > 0 {
			perNode = min(perNode, size[i]/amount)
			containers = max(containers, (a.partition.root.Pending[i]+amount-1)/amount)
		}
	}
	count := (containers + perNode - 1) / perNode
	if a.Reason == NoNodes || a.Reason == EmptyPartition || a.Reason == NoLargeNode {
		size, count = a.ask.Size, 1
	}
	a.add(Remedy{Action: AddNodes, Count: int(count), Size: size})
}

// largestContainer is the most of the ask's size that one node could hold, beside the application's own AM.
func (a *advisor) largestContainer() (most yarn.Resource) {
	am := a.ask.App.am
	for size, nodes := range a.partition.nodesBySize {
		if am != nil && am.account == a.ask.account && am.Node.Size == size && nodes == 1 {
			size = size.Sub(am.Size)
		}
		size = size.Min(a.ask.Size)
		if slices.Compare(size[:], most[:]) > 0 {
			most = size
		}
	}
	return most
}

// askForLess gives the largest size within room that is not rounded up, unless the ask would have to go without a resource.
func (a *advisor) askForLess(room yarn.Resource) {
	size := a.ask.Size
	for i, amount := range a.s.calc.counted(size) {
		if amount > max(room[i], 0) {
			step := cmp.Or(a.s.calc.step[i], 1)
			size[i] = room[i] / step * step
			if size[i] < max(a.s.calc.minSize[i], 1) {
				return
			}
		}
	}
	a.add(Remedy{Action: AskForLess, Size: size})
}
