package rest

import (
	"iter"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// maxCachedResources bounds writer.resources.
const maxCachedResources = 256

// A writer streams an answer whose length grows with the cluster.
// Callers write the fields sorted by name, which is the order that a webapp.Object has.
type writer struct {
	*api
	*webapp.Encoder

	// A long answer is mostly made of the same few resources, so their encodings are cached.
	resources map[yarn.Resource]webapp.Fragment
	unlimited webapp.Fragment // the timeouts of an application that has none
}

// streamed is an answer that is written by write, while it is being sent.
func (a *api) streamed(root string, write func(*writer) error) webapp.Answer {
	return webapp.Answer{Root: root, Stream: func(e *webapp.Encoder) error {
		return write(&writer{api: a, Encoder: e, resources: map[yarn.Resource]webapp.Fragment{}})
	}}
}

// Resource writes Hadoop's ResourceInfo.
func (w *writer) Resource(name string, r yarn.Resource) {
	fields, known := w.resources[r]
	if !known {
		if len(w.resources) == maxCachedResources {
			clear(w.resources)
		}
		fields = w.Fragment(w.resource(r).write)
		w.resources[r] = fields
	}
	w.Object(name, fields)
}

// writeList writes a list of objects.
func writeList[T any](w *writer, name string, items []T, fields func(*T)) {
	w.List(name)
	writeItems(w, items, fields)
	w.EndList()
}

func writeItems[T any](w *writer, items []T, fields func(*T)) {
	for i := range items {
		w.Item()
		fields(&items[i])
		w.Close()
	}
}

// writePages is writeList for a listing. It stops reading once the client has disconnected.
func writePages[T any](w *writer, name string, pages iter.Seq2[[]T, error], fields func(*T)) (count int, err error) {
	w.List(name)
	for page, err := range pages {
		if err != nil {
			return 0, err
		}
		writeItems(w, page, fields)
		if err := w.Err(); err != nil {
			return 0, err
		}
	}
	return w.EndList(), nil
}

// A queueWalk reads the tree one queue at a time, and holds only those on the way down to the current one.
type queueWalk struct {
	readQueue core.QueueReader
	scope     sched.ViewScope
	spare     []*sched.QueueView // views to reuse
}

// visit calls f for the queue at path, unless it has been removed.
func (walk *queueWalk) visit(path string, f func(*sched.QueueView)) {
	q := &sched.QueueView{}
	if last := len(walk.spare) - 1; last >= 0 {
		q = walk.spare[last]
		walk.spare = walk.spare[:last]
	}
	if walk.readQueue(path, walk.scope, q) {
		f(q)
	}
	walk.spare = append(walk.spare, q)
}

// queueItem writes a queue as the next item of a list, unless it has been removed or the client has disconnected.
func (w *writer) queueItem(walk *queueWalk, path string, fields func(*sched.QueueView)) {
	if w.Err() != nil {
		return
	}
	walk.visit(path, func(q *sched.QueueView) {
		w.Item()
		fields(q)
		w.Close()
	})
}
