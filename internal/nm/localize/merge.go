package localize

import (
	"maps"
	"path/filepath"
)

// This file lets the lease of a running container change. The caller keeps these calls apart from all others on either lease.
// Paths is replaced and never changed, since a launch may be reading it.

// Add gives a lease the links of another, in place of those with the same names, and its own hold on their copies.
func (l *Lease) Add(other *Lease) {
	l.Paths = overlay(l.Paths, other.Paths)
	l.holdLinked(other)
}

// KeepLinksOf is Add for only those links of an older lease whose names are free.
func (l *Lease) KeepLinksOf(older *Lease) {
	l.Paths = overlay(older.Paths, l.Paths)
	l.holdLinked(older)
}

// Unlink forgets a link. Its copy stays held.
func (l *Lease) Unlink(link string) {
	l.Paths = maps.Clone(l.Paths)
	delete(l.Paths, link)
}

func overlay(under, over map[string]string) map[string]string {
	both := make(map[string]string, len(under)+len(over))
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// holdLinked holds those of another lease's copies that a link leads to.
func (l *Lease) holdLinked(other *Lease) {
	needed := map[string]bool{}
	for _, path := range l.Paths {
		for ; !needed[path]; path = filepath.Dir(path) {
			needed[path] = true
		}
	}
	for _, e := range l.held {
		needed[e.dir] = false
	}
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	for _, e := range other.held {
		if needed[e.dir] {
			needed[e.dir] = false
			e.refCount++
			l.held = append(l.held, e)
		}
	}
}
