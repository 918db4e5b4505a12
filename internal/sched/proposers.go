package sched

// A search is long once so many nodes have not suited it. Below that, starting other threads costs more than they save.
const longSearch = 256

// proposers share the checking of nodes in a long search, when Rules.Proposers is above 1. They find the node that one thread
// would have found, so they change no decision. Hadoop's nearest equivalent is CapacityScheduler.AsyncScheduleThread.
type proposers struct {
	count      int
	firstMatch func(threads int, next func() *Node, matches func(*Node) bool) *Node // Settings.FirstMatch
}

// newProposers returns nil if there is only one.
func newProposers(s *Scheduler) *proposers {
	if s.rules.Proposers == 1 || s.settings.FirstMatch == nil {
		return nil
	}
	return &proposers{count: s.rules.Proposers, firstMatch: s.settings.FirstMatch}
}

// finish goes on with a long search. It takes copies, so that a short search allocates nothing.
func (p *proposers) finish(q nodeSearch, rest nodeCursor) *Node {
	return p.firstMatch(p.count, rest.next, q.suits)
}
