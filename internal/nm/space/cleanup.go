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
	// Applications are to blame if at least 1/blameShare of the bytes or inodes used since the baseline are theirs.
	// That is less than half because a client on the same machine may be copying their output to the same disk.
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
	unit  unit         // what the disk is short of
	inUse bool         // the directory has not gone out of use yet
	held  int64        // what all applications have on the disk

	uploads map[appOnNode]bool // the answers of Node.UploadLogs, which is asked once
}

type appOnNode struct {
	app  yarn.AppID
	node *Node
}

// Free takes one step to free a full disk. It reports whether it killed a container or removed what ended ones had
// left, in which case another step may follow. If the directory is already out of use, it kills no container.
func Free(read health.SpaceReader, inUse bool) (freed bool) {
	space, err := read()
	if err != nil {
		return false
	}
	d, nodes := diskAndNodes(space.Device)
	if cancel := d.cancelBaseline.Load(); cancel != nil {
		(*cancel)()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	cl := &cleanup{disk: d, read: read, inUse: inUse, uploads: map[appOnNode]bool{}}
	if b := d.baseline.Load(); b != nil && inUse && cl.needsSpace() {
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
	if !cl.needsSpace() || !inUse && time.Now().Before(d.nextScanAt) {
		return false
	}
	s := d.scan(context.Background(), nodes, space.Device)
	for _, it := range s.items {
		if it.kind == kindGarbage {
			it.free(false)
		}
	}
	s.items = slices.DeleteFunc(s.items, func(it *item) bool { return it.kind == kindGarbage })
	return cl.needsSpace() && cl.freeCulprit(s)
}

// needsSpace reads the disk again, and reports whether it is still full. It updates the cleanup's reading and its unit.
func (cl *cleanup) needsSpace() bool {
	var err error
	cl.space, err = cl.read()
	if err != nil {
		return false
	}
	for _, u := range units {
		level := u.of(cl.space)
		if level.Below(level.Floor) || !cl.inUse && level.Below(level.Recovery) {
			cl.unit = u
			return true
		}
	}
	return false
}

// An itemGroup is the items of one application, or a part of those that can be freed by itself.
type itemGroup struct {
	items       []*item
	held, grown int64 // its size, and its growth since the baseline, in the cleanup's unit
}

func (h *itemGroup) owners() []*Container { return h.items[0].owners }

// culprit chooses the group to blame: the largest of those that have grown at least half as much as any, since a slow
// disk gives each busy writer about the same share. But a small writer is not blamed if another group holds far more.
func culprit(groups []*itemGroup) *itemGroup {
	bySize := func(a, b *itemGroup) int { return cmp.Compare(a.held, b.held) }
	largest := slices.MaxFunc(groups, bySize)
	most := slices.MaxFunc(groups, func(a, b *itemGroup) int { return cmp.Compare(a.grown, b.grown) }).grown
	if most <= 0 {
		return largest
	}
	writers := slices.DeleteFunc(slices.Clone(groups), func(h *itemGroup) bool { return 2*h.grown < most })
	writer := slices.MaxFunc(writers, bySize)
	if writer.held < largest.held/dominanceFactor {
		return largest
	}
	return writer
}

func groupBy[K comparable](cl *cleanup, b *baseline, items []*item, key func(*item) K) map[K]*itemGroup {
	groups := map[K]*itemGroup{}
	for _, it := range items {
		k := key(it)
		if groups[k] == nil {
			groups[k] = &itemGroup{}
		}
		h := groups[k]
		h.items = append(h.items, it)
		h.held += it.amount[cl.unit]
		h.grown += b.growth(it, cl.unit)
	}
	return groups
}

// parts groups items by the container that alone owns them. An item with no owner, or with several, is a part by
// itself.
func (cl *cleanup) parts(b *baseline, items []*item) []*itemGroup {
	return slices.Collect(maps.Values(groupBy(cl, b, items, func(it *item) string {
		if len(it.owners) == 1 {
			return it.owners[0].ID.String()
		}
		return it.key
	})))
}

// applicationsFilledIt reports whether applications have caused the shortage, and hold enough to end it.
func (cl *cleanup) applicationsFilledIt(b *baseline, items []*item) bool {
	level := cl.unit.of(cl.space)
	before := cl.unit.of(b.space)
	if cl.held == 0 || b.netGrowth(items, b.total, cl.unit) < (before.Free-level.Free)/blameShare {
		return false
	}
	if cl.inUse && before.Free < level.Recovery {
		// The disk was nearly full before they began, so even an ordinary container takes it below the floor.
		// They are blamed only if they go on to half of it.
		return level.Below(level.Floor/2) && level.Free+cl.held >= level.Floor
	}
	return level.Free+cl.held >= level.Recovery
}

// freeCulprit chooses an application, and a part of what that holds, and frees that part.
func (cl *cleanup) freeCulprit(s *diskScan) (freed bool) {
	b := cl.disk.baseline.Load()
	if b == nil { // the disk has been full since the node started, so all that it holds counts as new
		b = &baseline{}
		b.space.Bytes.Free = cl.space.Bytes.Size
		b.space.Inodes.Free = cl.space.Inodes.Size
	}
	apps := groupBy(cl, b, s.items, func(it *item) yarn.AppID { return it.app })
	for id, app := range apps {
		app.grown = b.netGrowth(app.items, b.apps[id], cl.unit)
		cl.held += app.held
	}
	if !cl.applicationsFilledIt(b, s.items) {
		return false
	}
	maps.DeleteFunc(cl.disk.blamed, func(id yarn.AppID, _ bool) bool { return apps[id] == nil })
	app := culprit(slices.Collect(maps.Values(apps)))
	if leftovers := cl.blamedLeftovers(b, apps, app); leftovers != nil {
		freed = cl.freeLeftovers(leftovers)
		if freed {
			return true
		}
	}
	cl.disk.blamed[app.items[0].app] = true
	parts := cl.parts(b, app.items)
	part := culprit(parts)
	if len(part.owners()) == 0 {
		return cl.freeLeftovers(parts)
	}
	if !cl.inUse {
		return false
	}
	return cl.killOwners(part, app, s.containers, cl.parts(b, s.items))
}

// blamedLeftovers looks for another application that has filled the disk before, and whose ended containers have left
// more than the floor on it. Those files are freed before anyone else is blamed.
func (cl *cleanup) blamedLeftovers(b *baseline, apps map[yarn.AppID]*itemGroup, suspect *itemGroup) []*itemGroup {
	for id := range cl.disk.blamed {
		parts := slices.DeleteFunc(cl.parts(b, apps[id].items), func(part *itemGroup) bool { return len(part.owners()) > 0 })
		var held int64
		for _, part := range parts {
			held += part.held
		}
		if apps[id] != suspect && held > cl.unit.of(cl.space).Floor {
			return parts
		}
	}
	return nil
}

// freeLeftovers frees what an application's ended containers have left. It stops when the disk has enough free space,
// or the next culprit is a live container.
func (cl *cleanup) freeLeftovers(parts []*itemGroup) (freed bool) {
	for len(parts) > 0 {
		part := culprit(parts)
		if len(part.owners()) > 0 {
			break
		}
		shrunk := cl.freeLeftover(part.items[0])
		freed = freed || shrunk
		if space, err := cl.read(); err != nil || hasEnoughFree(space) {
			break
		}
		parts = slices.DeleteFunc(parts, func(other *itemGroup) bool { return other == part })
	}
	return freed
}

// uploadLogs reports whether an item is logs that are to be aggregated, and asks for that now.
func (cl *cleanup) uploadLogs(it *item) bool {
	if it.kind != kindLogs {
		return false
	}
	key := appOnNode{it.app, it.node}
	if _, asked := cl.uploads[key]; !asked {
		cl.uploads[key] = it.node.UploadLogs(it.app)
	}
	return cl.uploads[key]
}

// freeLeftover frees one item. Logs that cutting does not halve are deleted whole.
func (cl *cleanup) freeLeftover(it *item) (freed bool) {
	if b := cl.disk.baseline.Load(); b != nil && b.items[it.key].final {
		known := b.items[it.key]
		known.final = false
		b.items[it.key] = known
	}
	left := func() int64 { return measureTree(context.Background(), it.path, cl.space.Device).amount[cl.unit] }
	if cl.uploadLogs(it) {
		return left() < it.amount[cl.unit]
	}
	it.node.Log.Warn("an application has filled a disk, so files of its ended containers are cut or deleted",
		"application", it.app, "path", it.path, "held", cl.unit.format(it.amount[cl.unit]))
	it.free(false)
	if left() > it.amount[cl.unit]/2 {
		it.warn(dirs.Remove(it.path))
	}
	return left() < it.amount[cl.unit]
}

// killOwners kills the containers that own a part, frees the part, and waits until they have released their resources.
func (cl *cleanup) killOwners(part, app *itemGroup, containers []*Container, all []*itemGroup) (ended bool) {
	part.items = withoutMinorGuesses(part, cl.unit)
	cl.setFailureCauses(part, containers, all)
	for _, c := range part.owners() {
		killed := c.Kill(cl.exitReason(c, part, app.held))
		ended = ended || killed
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
	cl.setFailureCauses(part, containers, all) // again, since the culprit may have used up the rest of the disk meanwhile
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

// free cuts or deletes an item whose owners have ended. reported says that their diagnostics tell of this; if not, a
// cut log is renamed.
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
