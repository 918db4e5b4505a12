package sched

import "heddle/internal/yarn"

// updateBlacklist adds and then removes hosts and racks. Hadoop: AppSchedulingInfo.updatePlacesBlacklistedByApp.
func (app *App) updateBlacklist(additions, removals []string) {
	for _, location := range additions {
		if app.blacklist == nil {
			app.blacklist = map[string]bool{}
		}
		app.blacklist[location] = true
	}
	for _, location := range removals {
		delete(app.blacklist, location)
	}
}

// Blacklists reports whether the AM has blacklisted n's host or rack.
func (app *App) Blacklists(n *Node) bool {
	return len(app.blacklist) > 0 && (app.blacklist[n.ID.Host] || app.blacklist[n.Rack])
}

// FreeOnBlacklistedNodes adds up the free resources of the nodes that the AM has blacklisted.
func (s *Scheduler) FreeOnBlacklistedNodes(app *App) (free yarn.Resource) {
	for location := range app.blacklist {
		if r := s.nodes.racks[location]; r != nil {
			for _, n := range r.nodes {
				free = free.Add(n.Free())
			}
		} else if h := s.nodes.hosts[location]; h != nil {
			for _, n := range h.nodes {
				if !app.blacklist[n.Rack] { // or it is counted with its rack
					free = free.Add(n.Free())
				}
			}
		}
	}
	return free
}
