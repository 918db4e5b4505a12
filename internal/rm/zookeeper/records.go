package zookeeper

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

// A record's znode starts with one of these bytes.
const (
	inline  = 0 // the record follows
	inParts = 1 // "NAME COUNT" follows, and the record is in the znodes NAME-0, NAME-1 and so on of partsFolder
)

const (
	partsFolder = "parts"
	maxInFlight = 256 // reads in flight, so that a takeover does not wait out a round trip for each record
)

// ArchiveFolder holds the records that a takeover does not read, so that it takes no longer as they grow in number. They
// are never divided into parts, and must be smaller than 32 KB.
const ArchiveFolder = "archive"

// A Key is where a record is kept. Both of its strings must be fit for a path.
type Key struct{ Folder, Name string }

// Records are values by their keys. In a commit, nil deletes.
type Records map[Key][]byte

// parts are the znodes that hold the pieces of a record that is too large for one. They are written before the record's
// own znode and deleted after it, so whatever a crash leaves over belongs to no record.
type parts struct {
	name  string
	count int
}

func (p parts) keys() (keys []Key) {
	for i := range p.count {
		keys = append(keys, Key{partsFolder, fmt.Sprintf("%s-%d", p.name, i)})
	}
	return keys
}

func (t *Term) path(k Key) string { return t.pathOf(k.Folder, k.Name) }

// Load reads every record in the folders, and must come before Commit. A damaged record is given as it was found.
func (t *Term) Load(folders ...string) (Records, error) {
	folders = append(slices.Clone(folders), partsFolder, ArchiveFolder)
	all, err := t.list(folders)
	if err != nil {
		return nil, err
	}
	keys := slices.DeleteFunc(slices.Clone(all), func(k Key) bool { return k.Folder == ArchiveFolder })
	values, err := t.read(keys)
	if err == nil {
		err = t.applyACL(folders, all)
	}
	if err != nil {
		return nil, err
	}
	records := make(Records, len(keys))
	unclaimed := Records{} // the parts that no record has claimed so far
	for i, k := range keys {
		if k.Folder == partsFolder {
			unclaimed[k] = values[i]
		}
	}
	t.stored = make(map[Key]parts, len(all))
	for _, k := range all[len(keys):] { // the archive was listed last
		t.stored[k] = parts{}
	}
	for i, k := range keys {
		if k.Folder != partsFolder {
			records[k], t.stored[k] = assemble(values[i], unclaimed)
		}
	}
	var orphans []step
	for k := range unclaimed {
		orphans = append(orphans, t.remove(k))
	}
	return records, t.send(orphans)
}

// Read gives a record of the ArchiveFolder, or nil if there is none. It may be called during a Commit.
func (t *Term) Read(k Key) (record []byte, err error) {
	err = t.retry(func() error {
		znode, _, err := t.conn.Get(t.path(k))
		if errors.Is(err, zk.ErrNoNode) {
			return nil
		}
		record, _ = assemble(znode, nil)
		return err
	})
	return record, err
}

func (t *Term) list(folders []string) (keys []Key, err error) {
	names := make([][]string, len(folders))
	err = t.forEach(len(folders), func(i int) (err error) {
		if err = t.ensureZnode(t.pathOf(folders[i])); err == nil {
			names[i], _, err = t.conn.Children(t.pathOf(folders[i]))
		}
		return err
	})
	for i, folder := range folders {
		for _, name := range names[i] {
			keys = append(keys, Key{folder, name})
		}
	}
	return keys, err
}

// read returns the data of the znodes. If multiRead fails for any reason, it reads them one by one through the client,
// which can retry an error or explain it.
func (t *Term) read(keys []Key) ([][]byte, error) {
	paths := make([]string, len(keys))
	for i, k := range keys {
		paths[i] = t.path(k)
	}
	values, err := t.multiRead(paths)
	if err == nil {
		return values, nil
	}
	t.log.Info("reading the state a znode at a time, which is slower; ZooKeeper before 3.6 has no other way", "cause", err)
	values = make([][]byte, len(paths))
	return values, t.forEach(len(paths), func(i int) (err error) {
		values[i], _, err = t.conn.Get(paths[i])
		return err
	})
}

// forEach makes n requests, many at a time.
func (t *Term) forEach(n int, request func(i int) error) error {
	var workers errgroup.Group
	for first := range min(n, maxInFlight) {
		workers.Go(func() (err error) {
			for i := first; i < n && err == nil; i += maxInFlight {
				err = t.retry(func() error { return request(i) })
			}
			return err
		})
	}
	return workers.Wait()
}

// assemble returns the record that a znode holds, and takes its parts out of unclaimed. A znode that it cannot make
// sense of is returned as it is, and then fails the store's checksum.
func assemble(znode []byte, unclaimed Records) (record []byte, p parts) {
	if record, ok := bytes.CutPrefix(znode, []byte{inline}); ok {
		return record, p
	}
	found := append([]byte{}, znode...) // never nil, which would mean that it is missing
	text, ok := bytes.CutPrefix(znode, []byte{inParts})
	if _, err := fmt.Sscan(string(text), &p.name, &p.count); !ok || err != nil || p.count < 1 || p.count > len(unclaimed) {
		return found, parts{}
	}
	keys := p.keys()
	if slices.ContainsFunc(keys, func(k Key) bool { return unclaimed[k] == nil }) {
		return found, parts{}
	}
	for _, k := range keys {
		record = append(record, unclaimed[k]...)
		delete(unclaimed, k)
	}
	return record, p
}

// applyACL gives the existing znodes the configured ACL, if that has changed. The leader znode has just been created,
// so it shows the configured ACL as ZooKeeper expands it. The root is changed last, so its ACL shows whether all the
// others have been.
func (t *Term) applyACL(folders []string, keys []Key) error {
	var want, have []zk.ACL
	err := t.retry(func() error {
		var wantErr, haveErr error
		want, _, wantErr = t.conn.GetACL(t.pathOf(leaderZnode))
		have, _, haveErr = t.conn.GetACL(t.root)
		return errors.Join(wantErr, haveErr)
	})
	if err != nil || slices.Equal(want, have) {
		return err
	}
	t.log.Info("applying a changed ACL to the state", "root", t.root)
	znodes := []string{t.pathOf(termZnode)}
	for _, folder := range folders {
		znodes = append(znodes, t.pathOf(folder))
	}
	for _, k := range keys {
		znodes = append(znodes, t.path(k))
	}
	set := func(znode string) error {
		_, err := t.conn.SetACL(znode, t.acl, -1)
		return err
	}
	if err := t.forEach(len(znodes), func(i int) error { return set(znodes[i]) }); err != nil {
		return err
	}
	return t.retry(func() error { return set(t.root) })
}

// A step is a group of operations that must go in one request.
type step struct {
	ops  []any
	size int
}

func (s *step) add(more step) {
	s.ops = append(s.ops, more.ops...)
	s.size += more.size
}

// Commit makes changes durable. They may take several requests, so a crash can leave only some of them made, but the
// records that share a name, of which there may be three, change together or not at all.
func (t *Term) Commit(changes Records) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var before, records, after []step
	keys := slices.SortedFunc(maps.Keys(changes), func(a, b Key) int { return cmp.Compare(a.Name, b.Name) })
	for i, k := range keys {
		if i == 0 || k.Name != keys[i-1].Name {
			records = append(records, step{})
		}
		together := &records[len(records)-1]
		old, exists := t.stored[k]
		for _, part := range old.keys() {
			after = append(after, t.remove(part))
		}
		if changes[k] == nil {
			delete(t.stored, k)
			if exists {
				together.add(t.remove(k))
			}
			continue
		}
		if k.Folder == ArchiveFolder {
			t.stored[k] = parts{}
			together.add(t.put(k, append([]byte{inline}, changes[k]...), exists))
			continue
		}
		znode, p, creations := t.divide(changes[k])
		t.stored[k] = p
		before = append(before, creations...)
		together.add(t.put(k, znode, exists))
	}
	return t.send(slices.Concat(before, records, after))
}

// divide gives the content of a record's znode, and the steps that create its parts if it needs any.
func (t *Term) divide(record []byte) (znode []byte, p parts, creations []step) {
	size := t.requestSize / 4
	if len(record) <= size {
		return append([]byte{inline}, record...), p, nil
	}
	t.largeRecords++
	pieces := slices.Collect(slices.Chunk(record, size))
	p = parts{fmt.Sprintf("%d.%d", t.version, t.largeRecords), len(pieces)}
	for i, k := range p.keys() {
		creations = append(creations, t.put(k, pieces[i], false))
	}
	return fmt.Appendf([]byte{inParts}, "%s %d", p.name, p.count), p, creations
}

// overhead covers an operation's header, and its reply.
const overhead = 100

func (t *Term) put(k Key, data []byte, exists bool) step {
	znode := t.path(k)
	size := overhead + len(znode) + len(data)
	if exists {
		return step{[]any{&zk.SetDataRequest{Path: znode, Data: data, Version: -1}}, size}
	}
	return step{[]any{&zk.CreateRequest{Path: znode, Data: data, Acl: t.acl}}, size + overhead*(len(t.acl)+len(t.logins))}
}

func (t *Term) remove(k Key) step {
	znode := t.path(k)
	return step{[]any{&zk.DeleteRequest{Path: znode, Version: -1}}, overhead + len(znode)}
}

// send packs steps, in order, into as few requests as hold them.
func (t *Term) send(steps []step) error {
	for len(steps) > 0 {
		var request step
		for ; len(steps) > 0 && (request.size == 0 || request.size+steps[0].size <= t.requestSize); steps = steps[1:] {
			request.add(steps[0])
		}
		if request.ops == nil {
			continue
		}
		if err := t.transact(request.ops); err != nil {
			return err
		}
	}
	return nil
}
