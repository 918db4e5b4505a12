package sched

// A search is long once so many nodes have not suited it. Below that, starting other threads costs more than they save.
const longSearch = 256

// proposers share the checking of nodes in a long search, when Rules.Proposers is above 1. They find the node that one thread
// would have found, so they change no decision. Hadoop's nearest equivalent is CapacityScheduler.AsyncScheduleThread.
type proposers struct {
	count      int
	firstMatch func(threads, count int, matches func(i int) bool) int // Settings.FirstMatch
	batch      []*Node
}

// newProposers returns nil if there is only one.
func newProposers(s *Scheduler) *proposers {
	if s.rules.Proposers == 1 || s.settings.FirstMatch == nil {
		return nil
	}
	return &proposers{count: s.rules.Proposers, firstMatch: s.settings.FirstMatch}
}

// search is nodeSearch.inIndex. It checks the nodes in batches that grow, so that little is listed beyond the one that suits.
func (p *proposers) search(q *nodeSearch, x *nodeIndex, kind listKind) (found *Node) {
	checked := 0
	q.eachWithRoom(x, kind, func(n *Node) (more bool) {
		if checked < longSearch {
			checked++
			if q.suits(n) {
				found = n
			}
			return found == nil
		}
		p.batch = append(p.batch, n)
		if len(p.batch) == 4*checked {
			checked += len(p.batch)
			found = p.checkBatch(*q)
		}
		return found == nil
	})
	if len(p.batch) > 0 {
		return p.checkBatch(*q)
	}
	return found
}

// checkBatch empties the batch. It takes a copy of the search, so that only a long one moves to the heap.
func (p *proposers) checkBatch(q nodeSearch) (found *Node) {
	batch := p.batch
	if i := p.firstMatch(p.count, len(batch), func(i int) bool { return q.suits(batch[i]) }); i < len(batch) {
		found = batch[i]
	}
	clear(batch)
	p.batch = batch[:0]
	return found
}
