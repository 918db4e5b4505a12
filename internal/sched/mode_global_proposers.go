package sched

// proposalsPerAsk is how many of one ask's containers a batch looks for, since other asks usually come next before long.
const proposalsPerAsk = 4

// proposers search for nodes in parallel, ahead of the commits, when Rules.Proposers is above 1.
// Hadoop: CapacityScheduler.AsyncScheduleThread and ResourceCommitterService.
//
// The scheduling goroutine collects a batch of the asks that come next. Each proposer finds nodes for its part of the
// batch in its own shard of the index, while nothing writes. The pass then goes on as it would without them. It uses a
// proposed node only when it reaches that ask in the usual order, and only if the node still suits. So proposers change
// which node is chosen, and never who is served.
type proposers struct {
	nodes    *nodeTracker
	parallel func(n int, work func(i int)) // Settings.Parallel
	backlog  int                           // the longest batch

	collecting bool   // descents add the asks that they reach to the batch, and grant nothing
	batch      []*Ask // an ask appears once for each node that it is to be proposed
	searches   int    // the nodes that the pass has needed since the batch was made
	batches    uint64 // how many have been made
}

// takesProposals reports whether the ask is for a new container, and prefers no host or rack.
func (k *Ask) takesProposals() bool {
	return k.liveLocations == 0 && !k.NoRelaxLocality && k.grows == nil
}

// takeProposal returns a proposed node that still suits the search, or nil. If the ask has none left, it may make a
// new batch first. The order of the queues often serves one ask many times in a row, and most of each batch would then
// be wasted. So a new one is made only after as many searches as the last batch was long.
func (g *globalMode) takeProposal(search *nodeSearch) *Node {
	k := search.ask
	g.proposers.searches++
	if len(k.proposals) == 0 && g.proposers.searches >= len(g.proposers.batch) {
		g.collectBatch(k)
		g.proposers.propose(g.pass.partition)
	}
	for len(k.proposals) > 0 {
		n := k.proposals[0]
		k.proposals = k.proposals[1:]
		if n != nil && search.accepts(n) {
			return n
		}
	}
	return nil
}

// collectBatch lists the asks that come next, beginning with first, by descents that grant nothing.
func (g *globalMode) collectBatch(first *Ask) {
	p := &g.proposers
	p.dropBatch()
	skippedBefore := len(g.pass.skipped)
	root := g.pass.partition.root
	p.collecting = true
	g.collect(first)
	for len(p.batch) < p.backlog && root.members.top().sizes&g.pass.wanted != 0 {
		result, _ := g.descend(root, Unlimited)
		if result != served {
			break
		}
	}
	p.collecting = false
	g.pass.unskip(skippedBefore)
}

// collect adds an ask to the batch, and skips its application so that the next descent reaches another.
func (g *globalMode) collect(k *Ask) {
	p := &g.proposers
	if k.takesProposals() {
		for range min(int(k.Count), proposalsPerAsk, p.backlog-len(p.batch)) {
			p.batch = append(p.batch, k)
		}
	}
	g.pass.skip(k.account)
}

// propose searches for a node for each entry of the batch, and adds the result, which may be nil, to its ask's proposals.
func (p *proposers) propose(partition *Partition) {
	shards := partition.shards
	found := make([]*Node, len(p.batch))
	offset := int(p.batches % uint64(len(shards))) // so that short batches do not all fall to the first shard
	p.batches++
	p.run(min(len(shards), len(found)), func(proposer int) {
		shard := &shards[(proposer+offset)%len(shards)]
		search := nodeSearch{nodes: p.nodes, partition: partition, pack: p.nodes.pack, exclude: map[*Node]bool{}}
		for i := proposer; i < len(found); i += len(shards) {
			search.ask = p.batch[i]
			search.minFree = p.batch[i].Size
			found[i] = search.inIndex(shard, inShard)
			if !search.pack { // to spread containers, no node is proposed twice
				search.exclude[found[i]] = true
			}
		}
	})
	for i, k := range p.batch {
		k.proposals = append(k.proposals, found[i])
	}
}

func (p *proposers) run(n int, work func(int)) {
	if p.parallel != nil && n > 1 {
		p.parallel(n, work)
		return
	}
	for i := range n {
		work(i)
	}
}

func (p *proposers) dropBatch() {
	for _, k := range p.batch {
		k.proposals = nil
	}
	clear(p.batch)
	p.batch = p.batch[:0]
	p.searches = 0
}
