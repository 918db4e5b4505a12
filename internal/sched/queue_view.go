package sched

import (
	"iter"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A QueueView is the one read model of a queue and its users. RPC (see Report), REST, the web pages, the metrics and
// Config.Describe all render it, and work out no figure of their own, so they cannot disagree.
//
// It is a copy, made by Scheduler.ViewQueue. The ViewScope decides which of the costlier fields are filled in.
type QueueView struct {
	Path, Name string
	Policy     string // Rules.Name
	QueueSettings

	MaxSize          yarn.Resource // of one container
	MaxLifetime      time.Duration
	Apps, ActiveApps int            // in it and beneath it, in all partitions
	Preempted        yarn.Preempted // since start-up

	Stats                             yarn.QueueStats // with ViewScope.Stats
	TotalGuaranteed, TotalMaxCapacity yarn.Resource   // with ViewScope.TotalCapacity
	Partitions                        []PartitionView // in the order of ViewScope.Labels
	Children                          []ChildView     // with ViewScope.Children
	Declared                          Declared        // with ViewScope.Declared
	Recent                            *RecentUsage    // with ViewScope.Users; nil unless its parent has a usage half-life
	Waits                             *QueueWaits     // with ViewScope.Waits; nil if nothing has waited in it
}

// A PartitionView is a queue in one partition.
type PartitionView struct {
	Label string
	Size  yarn.Resource // of the whole partition

	Guaranteed  yarn.Resource // under Fair, minResources
	MaxCapacity yarn.Resource // see Account.EffectiveMaxCapacity
	QueueCapacities

	ResourceUsage
	Allocated yarn.Resource // Used, without reservations

	AMLimits                // with ViewScope.AMLimits, for a leaf
	Users        []UserView // with ViewScope.Users, for a leaf
	ChildWeights float32    // with ViewScope.ChildDetails: the sum of the children's weights
}

// A UserView is one user in a leaf, in one partition.
type UserView struct {
	Name                               string
	Apps                               int // in all partitions
	Used, Allocated, Reserved, Pending yarn.Resource
	Recent                             *RecentUsage // nil unless the leaf has a usage half-life
	UserLimits
}

// A ChildView names a queue directly beneath another.
type ChildView struct {
	Path string
	Leaf bool // with ViewScope.ChildDetails
}

// A ViewScope selects the parts of a QueueView. Monitoring reads thousands of queues each second, so a caller asks only
// for what it shows.
type ViewScope struct {
	Stats         bool // the counts and resource usage, summed over all partitions
	TotalCapacity bool // the guaranteed and maximum capacity, summed over all partitions
	Children      bool
	Waits         bool

	// Labels names the partitions to describe one by one; "" is the default partition. A label that the scheduler has no
	// partition for is left out.
	Labels []string
	// SkipInaccessible also leaves out a partition that the queue may not ask for, unless it has containers there.
	SkipInaccessible bool

	AMLimits     bool
	Users        bool
	ChildDetails bool
	// Declared also adds, after those of Labels, the partitions that the queue's settings name and the cluster lacks.
	Declared bool
}

// ViewQueue fills in view, and reports false if the queue was removed while the lock was yielded. It reuses the slices
// that view has, so that a walk over all queues leaves little garbage.
func (s *Scheduler) ViewQueue(q *Queue, scope ViewScope, view *QueueView, lock ReadLock) bool {
	policy := s.Policy()
	*view = QueueView{
		Path:          q.Path,
		Name:          q.Name,
		Policy:        s.rules.Name,
		QueueSettings: policy.QueueSettings(q),
		MaxSize:       s.MaxSize(q),
		MaxLifetime:   policy.MaxLifetime(q),
		Apps:          q.Apps,
		ActiveApps:    q.ActiveApps,
		Preempted:     q.Preempted,
		Partitions:    view.Partitions[:0],
		Children:      view.Children[:0],
	}
	if scope.Stats {
		view.Stats = s.Stats(q)
	}
	if scope.Users {
		view.Recent = recentUsageOf(q.Account())
	}
	if scope.Waits {
		view.Waits = q.waits.clone()
	}
	if scope.TotalCapacity {
		for _, account := range q.accounts {
			if !account.Partition.removed {
				view.TotalGuaranteed = view.TotalGuaranteed.Add(policy.Guaranteed(account))
				view.TotalMaxCapacity = view.TotalMaxCapacity.Add(account.EffectiveMaxCapacity())
			}
		}
	}
	for _, label := range scope.Labels {
		lock.Yield()
		if !s.Has(q) {
			return false
		}
		p := s.Partition(label)
		if p == nil || scope.SkipInaccessible && !view.MayUse(label) && q.In(p).Used.IsZero() {
			continue
		}
		// Growing, unlike appending, keeps the slice of users that the next element already has.
		last := len(view.Partitions)
		view.Partitions = slices.Grow(view.Partitions, 1)[:last+1]
		s.viewPartition(q.In(p), view.Leaf, &scope, &view.Partitions[last], lock)
	}
	if scope.Declared && s.Has(q) {
		s.viewDeclared(q, view)
	}
	if scope.Children {
		for child := range s.ReadChildren(q, lock) {
			leaf := scope.ChildDetails && policy.QueueSettings(child).Leaf
			view.Children = Append(lock, view.Children, ChildView{Path: child.Path, Leaf: leaf})
		}
	}
	return true
}

func (s *Scheduler) viewPartition(account *Account, leaf bool, scope *ViewScope, view *PartitionView, lock ReadLock) {
	policy := s.Policy()
	partition := account.Partition
	*view = PartitionView{
		Label:         partition.Label,
		Size:          partition.Size(),
		Guaranteed:    policy.Guaranteed(account),
		MaxCapacity:   account.EffectiveMaxCapacity(),
		ResourceUsage: account.ResourceUsage,
		Allocated:     s.Allocated(account),
		Users:         view.Users[:0],
	}
	if scope.AMLimits && leaf {
		view.AMLimits = policy.AMLimits(account)
	}
	// From here on the lock may be yielded.
	view.QueueCapacities = policy.QueueCapacities(account, lock)
	if scope.ChildDetails {
		for child := range s.ReadChildren(account.Queue, lock) {
			view.ChildWeights += max(policy.QueueCapacities(child.In(partition), lock).Weight, 0)
		}
	}
	if scope.Users && leaf {
		for member := range account.ReadMembers(lock) {
			if member.User != nil { // else a refresh has just turned the leaf into a parent
				view.Users = Append(lock, view.Users, s.viewUser(member))
			}
		}
	}
}

func (s *Scheduler) viewUser(account *Account) UserView {
	return UserView{
		Name:       account.User.Name,
		Apps:       account.User.Apps,
		Used:       account.Used,
		Allocated:  s.Allocated(account),
		Reserved:   account.Reserved,
		Pending:    account.Pending,
		Recent:     recentUsageOf(account),
		UserLimits: s.Policy().UserLimits(account),
	}
}

// AllPartitions gives the queue's capacities and resource usage, summed over all partitions. The view must have Stats,
// TotalCapacity and at least one partition.
func (v *QueueView) AllPartitions() *PartitionView {
	return &PartitionView{
		Guaranteed:      v.TotalGuaranteed,
		MaxCapacity:     v.TotalMaxCapacity,
		QueueCapacities: QueueCapacities{FairShare: v.Partitions[0].FairShare}, // Fair has only one partition
		Allocated:       v.Stats.Allocated,
		ResourceUsage:   ResourceUsage{Pending: v.Stats.Pending, Reserved: v.Stats.Reserved, Reservations: v.Stats.ReservedContainers},
	}
}

// MayUse reports whether the queue's applications may ask for a label.
func (v *QueueView) MayUse(label string) bool {
	return label == "" || slices.Contains(v.AccessibleLabels, label) || slices.Contains(v.AccessibleLabels, yarn.AnyLabel)
}

// EffectiveMaxCapacity is the most that a queue can hold in a partition: the least of its own maximum capacity, those
// of its ancestors, and the partition's size.
func (a *Account) EffectiveMaxCapacity() yarn.Resource {
	most := a.Partition.Size()
	for ; a != nil; a = a.Parent {
		most = most.Min(a.MaxCapacity)
	}
	return most
}

// ReadChildren yields the lock before each child of a queue, and leaves out those that have been removed meanwhile.
func (s *Scheduler) ReadChildren(q *Queue, lock ReadLock) iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		for _, child := range q.Children {
			lock.Yield()
			if s.Has(child) && !yield(child) {
				return
			}
		}
	}
}

// PartitionLabels lists the labels of all partitions, for a ViewScope. The first is the default partition's, "".
func (s *Scheduler) PartitionLabels() (labels []string) {
	for _, p := range s.partitions {
		if !p.removed {
			labels = append(labels, p.Label)
		}
	}
	return labels
}

// NewPreview returns a scheduler that has partitions of the given sizes, but no nodes or applications. It is only for
// ViewQueue, which then shows the limits that a configuration would have on an idle cluster.
func NewPreview(settings Settings, config Config, defaultSize yarn.Resource, labels []string, labelSize yarn.Resource) *Scheduler {
	s := New(settings, config, 0)
	s.partitions[0].size = defaultSize
	s.nodes.size = defaultSize
	for _, label := range labels {
		s.AddLabel(yarn.Label{Name: label, Exclusive: true})
		s.Partition(label).size = labelSize
		s.nodes.size = s.nodes.size.Add(labelSize)
	}
	return s
}
