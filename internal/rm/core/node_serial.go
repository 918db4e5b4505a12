package core

import "slices"

// A serialPool numbers the nodes in service for the applications' bitsets, each of which is as long as the highest
// serial in it. The serials of nodes that have gone are used again, so they stay near the most nodes there have been at once.
type serialPool struct {
	issued  int   // every serial is below this
	retired []int // of nodes that have gone; bitsets may still hold them
	free    []int // in no bitset, highest first
}

func (p *serialPool) retire(serial int) { p.retired = append(p.retired, serial) }

func (c *Core) newSerial() int {
	p := &c.nodes.serials
	// Freeing visits every application, so it waits until that is worth a word of each bitset, and an eighth of them.
	if len(p.free) == 0 && len(p.retired) >= max(64, p.issued/8) {
		c.freeRetiredSerials()
	}
	if len(p.free) == 0 {
		p.issued++
		return p.issued - 1
	}
	serial := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return serial
}

func (c *Core) freeRetiredSerials() {
	p := &c.nodes.serials
	var retired bitset
	for _, serial := range p.retired {
		retired.add(serial)
	}
	for _, a := range c.apps {
		a.nodesWithFiles.removeAll(retired)
		a.forAM.nmTokenSent.removeAll(retired)
		if a.nodesWithLogs.removeAll(retired) {
			a.logsLost = true
		}
	}
	p.free = slices.Collect(retired.all())
	slices.Reverse(p.free)
	p.retired = nil
}
