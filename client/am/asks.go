package am

import (
	"cmp"
	"container/list"
	"maps"
	"slices"

	"heddle/internal/yarn"
)

// An askTable holds the containers that the AM still wants. The ResourceManager keeps a copy, as one ResourceRequest with
// a count for each host, each rack and "*", and is sent only the rows that have changed. Hadoop: RemoteRequestsTable.
type askTable struct {
	groups        []*requestGroup
	gangs         int64 // how many have been asked for
	changed       map[*row]bool
	emptied       []*row          // sent as zero in the heartbeat that is under way
	blacklist     map[string]bool // as SetBlacklist has set it
	sentBlacklist map[string]bool // the blacklist as the ResourceManager has it
}

// A requestGroup holds the requests of one priority and size. YARN allows only one size for each pair of priority and
// allocation request id, so each size of a priority gets an id of its own. So does each gang.
type requestGroup struct {
	priority int32
	id       int64
	size     yarn.Resource
	rows     map[string]*row
}

// A row is one ResourceRequest. It lists, oldest first, the waiters that want one host, one rack or "*".
type row struct {
	group        *requestGroup
	resourceName string
	waiters      list.List
}

// A waiter is one call of Acquire, or one member of a gang.
type waiter struct {
	granted chan *Container
	entries map[*row]*list.Element
}

func (t *askTable) groupOf(priority int32, size yarn.Resource) *requestGroup {
	var id int64
	for _, c := range t.groups {
		if c.priority == priority && !yarn.IsGangRequest(c.id) {
			if c.size == size {
				return c
			}
			id++
		}
	}
	c := &requestGroup{priority: priority, id: id, size: size, rows: map[string]*row{}}
	t.groups = append(t.groups, c)
	return c
}

// add counts one more container on each of the hosts and racks, and on "*".
func (t *askTable) add(priority int32, size yarn.Resource, locations []string) *waiter {
	return t.addTo(t.groupOf(priority, size), locations)
}

// addGang counts n containers under a new id that marks them as a gang.
func (t *askTable) addGang(priority int32, size yarn.Resource, n int) []*waiter {
	c := &requestGroup{priority: priority, id: yarn.FirstGangRequestID + t.gangs, size: size, rows: map[string]*row{}}
	t.gangs++
	t.groups = append(t.groups, c)
	waiters := make([]*waiter, n)
	for i := range waiters {
		waiters[i] = t.addTo(c, nil)
	}
	return waiters
}

func (t *askTable) addTo(c *requestGroup, locations []string) *waiter {
	w := &waiter{granted: make(chan *Container, 1), entries: map[*row]*list.Element{}}
	for _, location := range append(locations, yarn.Anywhere) {
		if c.rows[location] == nil {
			c.rows[location] = &row{group: c, resourceName: location}
		}
		if r := c.rows[location]; w.entries[r] == nil {
			w.entries[r] = r.waiters.PushBack(w)
			t.markChanged(r)
		}
	}
	return w
}

// remove takes a waiter off all its rows, wherever it was granted.
func (t *askTable) remove(w *waiter) {
	for r, entry := range w.entries {
		r.waiters.Remove(entry)
		t.markChanged(r)
	}
	w.entries = nil
}

func (t *askTable) markChanged(r *row) {
	if t.changed == nil {
		t.changed = map[*row]bool{}
	}
	if r != nil {
		t.changed[r] = true
	}
}

// flush adds the changed rows, and the changes to the blacklist, to an allocate request.
func (t *askTable) flush(request *yarn.AllocateRequest) {
	request.Blacklist = onlyIn(t.blacklist, t.sentBlacklist)
	request.Unblacklist = onlyIn(t.sentBlacklist, t.blacklist)
	t.sentBlacklist = t.blacklist
	for _, host := range slices.Concat(request.Blacklist, request.Unblacklist) {
		for _, c := range t.groups {
			t.markChanged(c.rows[host])
		}
	}
	for r := range t.changed {
		ask := yarn.ResourceRequest{Priority: r.group.priority, RequestID: r.group.id, ResourceName: r.resourceName, Size: r.group.size}
		if r.waiters.Len() == 0 {
			t.emptied = append(t.emptied, r)
		} else if !t.blacklist[r.resourceName] {
			ask.Count = int32(r.waiters.Len())
		}
		request.Asks = append(request.Asks, ask)
	}
	clear(t.changed)
	slices.SortFunc(request.Asks, func(a, b yarn.ResourceRequest) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.RequestID, b.RequestID), cmp.Compare(a.ResourceName, b.ResourceName))
	})
}

func onlyIn(set, other map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(host string) bool { return other[host] })
}

// resend makes the next heartbeat carry every row and the whole blacklist.
func (t *askTable) resend() {
	t.sentBlacklist = nil
	t.emptied = nil
	for _, c := range t.groups {
		for _, r := range c.rows {
			t.markChanged(r)
		}
	}
}

type match struct {
	grant    yarn.Container
	waiter   *waiter
	locality Locality
}

// match assigns the grants of one allocate response to waiters, given the racks of their hosts. It makes one pass over all
// the grants by host, one by rack, and one for any waiter. Hadoop: RMContainerAllocator.ScheduledRequests.assign.
func (t *askTable) match(grants []yarn.Container, racks map[string]string) (matches []match, surplus []yarn.Container) {
	for _, locality := range []Locality{NodeLocal, RackLocal, OffSwitch} {
		var left []yarn.Container
		for _, g := range grants {
			rows := t.rowsOf(g)
			host := g.Node.Host
			locations := map[Locality]string{NodeLocal: host, RackLocal: racks[host], OffSwitch: yarn.Anywhere}
			r := rows[locations[locality]]
			t.markChanged(r) // the ResourceManager may have counted it down, whatever we do with the grant
			// The ResourceManager may grant a container before it receives our lower count, so a host whose row has just
			// emptied is often granted once too often. That grant is released. To give it to a request for another host
			// would cut short that request's locality delay.
			surplusOnHost := locality != NodeLocal && rows[host] != nil
			if r == nil || r.waiters.Len() == 0 || t.blacklist[host] || surplusOnHost {
				left = append(left, g)
				continue
			}
			w := r.waiters.Front().Value.(*waiter)
			t.remove(w)
			matches = append(matches, match{g, w, locality})
			t.markChanged(rows[racks[host]])
		}
		grants = left
	}
	t.forgetEmptied()
	return matches, grants
}

func (t *askTable) rowsOf(g yarn.Container) map[string]*row {
	for _, c := range t.groups {
		if c.priority == g.Priority && c.id == max(g.RequestID, 0) {
			return c.rows
		}
	}
	return nil
}

// forgetEmptied drops the rows that the ResourceManager now knows to be zero, and the gangs that have no other.
func (t *askTable) forgetEmptied() {
	for _, r := range t.emptied {
		if r.waiters.Len() == 0 {
			delete(r.group.rows, r.resourceName)
			delete(t.changed, r)
		}
	}
	t.emptied = nil
	t.groups = slices.DeleteFunc(t.groups, func(c *requestGroup) bool { return yarn.IsGangRequest(c.id) && len(c.rows) == 0 })
}
