package space

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"heddle/internal/nm/dirs"
	"heddle/internal/nm/health"
	"heddle/internal/yarn"
)

const (
	// Applications are to blame if at least one in this many of the bytes or inodes used since the baseline are theirs.
	// It is less than half because a client on the same machine may be copying their output to the same disk.
	blameShare = 3
	// Whoever has written most since the baseline is spared, if another holds this many times as much.
	dominanceFactor = 10
	// killTimeout bounds the wait for a container that cannot be killed.
	killTimeout = 15 * time.Second
)

// A cleanup is one attempt to free a full disk.
type cleanup struct {
	disk  *disk
	read  health.SpaceReader
	space health.Space // the latest reading
	unit  unit
	inUse bool
	held  int64 // by all applications
}

// Free takes one step to free a full disk, and reports whether it did. For a disk that is already out of use, it
// ends no container.
func Free(read health.SpaceReader, inUse bool) (freed bool) {
	space, err := read()
	if err != nil {
		return false
	}
	d, nodes := diskAndNodes(space.Device)
	if interrupt := d.cancelBaseline.Load(); interrupt != nil {
		(*interrupt)()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	r := &cleanup{disk: d, read: read, inUse: inUse}
	if b := d.baseline.Load(); b != nil && inUse && r.needsSpace() {
		resume := pauseWriters(nodes, b.written)
		defer resume()
	}
	for _, n := range nodes {
		for _, root := range n.Local {
			if isOn(root, space.Device) {
				n.Reclaim(root)
			}
		}
	}
	if !r.needsSpace() || !inUse && time.Now().Before(d.nextScanAt) {
		return false
	}
	s := d.scan(context.Background(), nodes, space.Device)
	for _, it := range s.items {
		if it.kind == kindGarbage {
			it.free(false)
		}
	}
	s.items = slices.DeleteFunc(s.items, func(it *item) bool { return it.kind == kindGarbage })
	return r.needsSpace() && r.freeCulprit(s)
}

// needsSpace reads the disk again, and notes what it is short of.
func (r *cleanup) needsSpace() bool {
	var err error
	if r.space, err = r.read(); err != nil {
		return false
	}
	for _, u := range units {
		level := u.of(r.space)
		if level.Below(level.Floor) || !r.inUse && level.Below(level.Recovery) {
			r.unit = u
			return true
		}
	}
	return false
}

// A itemGroup is what one application holds, or a part of that which can be freed by itself.
type itemGroup struct {
	items       []*item
	held, grown int64
}

func (h *itemGroup) owners() []*Container { return h.items[0].owners }

// culprit is the largest of those that have grown at least half as much as any, since a slow disk gives each busy
// writer about the same share. But the last straw is not to blame, if another holds far more.
func culprit(holdings []*itemGroup) *itemGroup {
	bySize := func(a, b *itemGroup) int { return cmp.Compare(a.held, b.held) }
	largest := slices.MaxFunc(holdings, bySize)
	most := slices.MaxFunc(holdings, func(a, b *itemGroup) int { return cmp.Compare(a.grown, b.grown) }).grown
	if most <= 0 {
		return largest
	}
	writers := slices.DeleteFunc(slices.Clone(holdings), func(h *itemGroup) bool { return 2*h.grown < most })
	writer := slices.MaxFunc(writers, bySize)
	if writer.held < largest.held/dominanceFactor {
		return largest
	}
	return writer
}

func groupBy[K comparable](r *cleanup, b *baseline, items []*item, key func(*item) K) map[K]*itemGroup {
	groups := map[K]*itemGroup{}
	for _, it := range items {
		k := key(it)
		if groups[k] == nil {
			groups[k] = &itemGroup{}
		}
		h := groups[k]
		h.items = append(h.items, it)
		h.held += it.amount[r.unit]
		h.grown += b.growth(it, r.unit)
	}
	return groups
}

// parts puts together all that is one container's alone.
func (r *cleanup) parts(b *baseline, items []*item) []*itemGroup {
	return slices.Collect(maps.Values(groupBy(r, b, items, func(it *item) string {
		if len(it.owners) == 1 {
			return it.owners[0].ID.String()
		}
		return it.key
	})))
}

// applicationsFilledIt reports whether applications have caused the shortage, and hold enough to end it.
func (r *cleanup) applicationsFilledIt(b *baseline, items []*item) bool {
	level, before := r.unit.of(r.space), r.unit.of(b.space)
	if r.held == 0 || b.netGrowth(items, b.total, r.unit) < (before.Free-level.Free)/blameShare {
		return false
	}
	if r.inUse && before.Free < level.Recovery {
		// The disk was nearly full before they began, so an ordinary container passes the floor. One that goes on is to blame.
		return level.Below(level.Floor/2) && level.Free+r.held >= level.Floor
	}
	return level.Free+r.held >= level.Recovery
}

func (r *cleanup) freeCulprit(s *diskScan) (freed bool) {
	b := r.disk.baseline.Load()
	if b == nil { // the disk has had no room since the node started, so all that it holds counts as new
		b = &baseline{}
		b.space.Bytes.Free = r.space.Bytes.Size
		b.space.Inodes.Free = r.space.Inodes.Size
	}
	apps := groupBy(r, b, s.items, func(it *item) yarn.AppID { return it.app })
	for id, app := range apps {
		app.grown = b.netGrowth(app.items, b.apps[id], r.unit)
		r.held += app.held
	}
	if !r.applicationsFilledIt(b, s.items) {
		return false
	}
	maps.DeleteFunc(r.disk.blamed, func(id yarn.AppID, _ bool) bool { return apps[id] == nil })
	app := culprit(slices.Collect(maps.Values(apps)))
	if leftovers := r.blamedLeftovers(b, apps, app); leftovers != nil && r.freeLeftovers(leftovers) {
		return true
	}
	r.disk.blamed[app.items[0].app] = true
	parts := r.parts(b, app.items)
	part := culprit(parts)
	if len(part.owners()) == 0 {
		return r.freeLeftovers(parts)
	}
	return r.inUse && r.killOwners(part, app, s.containers, r.parts(b, s.items))
}

// blamedLeftovers finds what ended containers still hold of another application that has filled the disk before, if that
// is more than the floor. It goes before anyone else is blamed.
func (r *cleanup) blamedLeftovers(b *baseline, apps map[yarn.AppID]*itemGroup, suspect *itemGroup) []*itemGroup {
	for id := range r.disk.blamed {
		parts := slices.DeleteFunc(r.parts(b, apps[id].items), func(part *itemGroup) bool { return len(part.owners()) > 0 })
		var held int64
		for _, part := range parts {
			held += part.held
		}
		if apps[id] != suspect && held > r.unit.of(r.space).Floor {
			return parts
		}
	}
	return nil
}

// freeLeftovers frees what an application's ended containers have left, until the disk has room or a live one is next.
func (r *cleanup) freeLeftovers(parts []*itemGroup) (freed bool) {
	for len(parts) > 0 {
		part := culprit(parts)
		if len(part.owners()) > 0 {
			break
		}
		it := part.items[0]
		it.node.Log.Warn("an application has filled a disk, so files of its ended containers are cut or deleted",
			"application", it.app, "path", it.path, "held", r.unit.format(part.held))
		if r.freeLeftover(it) {
			freed = true
		}
		if space, err := r.read(); err != nil || hasEnoughFree(space) {
			break
		}
		parts = slices.DeleteFunc(parts, func(other *itemGroup) bool { return other == part })
	}
	return freed
}

// freeLeftover deletes logs whole if they are too small to cut.
func (r *cleanup) freeLeftover(it *item) (freed bool) {
	if b := r.disk.baseline.Load(); b != nil && b.items[it.key].final {
		known := b.items[it.key]
		known.final = false
		b.items[it.key] = known
	}
	left := func() int64 { return measureTree(context.Background(), it.path, r.space.Device).amount[r.unit] }
	it.free(false)
	if left() > it.amount[r.unit]/2 {
		it.warn(dirs.Remove(it.path))
	}
	return left() < it.amount[r.unit]
}

// killOwners ends the containers that hold a part, and frees it.
func (r *cleanup) killOwners(part, app *itemGroup, containers []*Container, all []*itemGroup) (ended bool) {
	part.items = withoutMinorGuesses(part, r.unit)
	r.setFailureCauses(part, containers, all)
	for _, c := range part.owners() {
		if c.Kill(r.exitReason(c, part, app.held)) {
			ended = true
		}
		if c.Process != nil {
			c.Process.Kill()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	await := func(done <-chan struct{}) {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	r.setFailureCauses(part, containers, all) // the culprit has written on meanwhile
	for _, c := range part.owners() {
		if c.Process != nil {
			await(c.Process.Gone())
		}
	}
	for _, it := range part.items {
		it.free(ended)
	}
	for _, c := range part.owners() {
		await(c.Released)
	}
	return ended
}

// free cuts or deletes an item whose owners have ended. Reported says that their status tells of it.
func (it *item) free(reported bool) {
	switch it.kind {
	case kindLogs:
		it.warn(cutLogs(it.path, !reported))
	case kindFiles, kindGarbage:
		it.warn(dirs.Remove(it.path))
	case kindResource, kindDeleted, kindOutside:
	}
}

func (it *item) warn(err error) {
	if err != nil {
		it.node.Log.Warn("cannot free a full disk", "error", err)
	}
}
