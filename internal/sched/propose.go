package sched

// With more than one proposer, the search for nodes runs ahead of the commits. The committer lists the requests that
// come next; each proposer finds nodes for its part of them in its own shard, while nothing writes; and the committer
// then goes on as ever, using a proposal only for a request whose turn has come and only if it still holds. Threads
// therefore change which node is chosen, and never who is served.

// perAsk is how many of one ask's containers a round looks for, since the turn usually passes to others before long.
const perAsk = 4

// proposal returns a proposed node that still suits the search, after a new round if the ask has none left. Exact
// shares often give one ask many turns in a row, so there is at most one round for as many searches as it served.
func (s *Scheduler) proposal(q *search) *Node {
	k := q.ask
	if s.pass.spent++; len(k.proposals) == 0 && s.pass.spent >= len(s.pass.batch) {
		s.propose(k)
	}
	for len(k.proposals) > 0 {
		n := k.proposals[0]
		if k.proposals = k.proposals[1:]; n != nil && q.accepts(n) {
			return n
		}
	}
	return nil
}

func (s *Scheduler) propose(first *Ask) {
	s.dropProposals()
	p := &s.pass
	kept := len(p.aside)
	p.peeking = true
	s.peek(first)
	for len(p.batch) < s.rules.Backlog && p.partition.root.members.top().shapes&p.want != 0 {
		if result, _ := s.descend(p.partition.root, Unlimited); result != served {
			break
		}
	}
	p.peeking = false
	s.restore(kept)

	shards, found := p.partition.shards, make([]*Node, len(p.batch))
	offset := int(s.rounds % uint64(len(shards))) // so that short rounds do not all fall to the first shard
	s.rounds++
	s.parallel(min(len(shards), len(found)), func(proposer int) {
		q := search{s: s, partition: p.partition, pack: s.settings.Pack, skip: map[*Node]bool{}}
		for i := proposer; i < len(found); i += len(shards) {
			q.ask, q.room = p.batch[i], p.batch[i].Size
			if found[i] = q.in(&shards[(proposer+offset)%len(shards)], inShard); !q.pack {
				q.skip[found[i]] = true
			}
		}
	})
	for i, k := range p.batch {
		k.proposals = append(k.proposals, found[i])
	}
}

// peek adds an ask to the batch, and takes its application out of the running so that the next one shows.
func (s *Scheduler) peek(k *Ask) Verdict {
	if k.liveRows == 0 && !k.NoRelaxLocality && k.grows == nil {
		for range min(int(k.Count), perAsk, s.rules.Backlog-len(s.pass.batch)) {
			s.pass.batch = append(s.pass.batch, k)
		}
	}
	s.setAside(k.account)
	return Take
}

func (s *Scheduler) dropProposals() {
	for _, k := range s.pass.batch {
		k.proposals = nil
	}
	clear(s.pass.batch)
	s.pass.batch, s.pass.spent = s.pass.batch[:0], 0
}

func (s *Scheduler) parallel(n int, work func(int)) {
	if s.settings.Parallel != nil && n > 1 {
		s.settings.Parallel(n, work)
		return
	}
	for i := range n {
		work(i)
	}
}
