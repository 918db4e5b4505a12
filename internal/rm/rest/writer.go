package rest

import (
	"iter"

	"heddle/internal/rm/core"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// keptResources bounds what one answer remembers of the amounts that it has written.
const keptResources = 256

// A writer makes an answer that grows with the cluster. Fields come in order of name, as they do in a webapp.Object.
type writer struct {
	*api
	*webapp.Encoder

	// A long answer is mostly made of resources, and of the same few again and again.
	resources map[yarn.Resource]webapp.Fragment
	unlimited webapp.Fragment // the timeouts of an application that has none
}

// streamed is the answer whose fields write gives.
func (a *api) streamed(root string, write func(*writer) error) webapp.Answer {
	return webapp.Answer{Root: root, Stream: func(e *webapp.Encoder) error {
		return write(&writer{api: a, Encoder: e, resources: map[yarn.Resource]webapp.Fragment{}})
	}}
}

// Resource writes Hadoop's ResourceInfo.
func (w *writer) Resource(name string, r yarn.Resource) {
	fields, known := w.resources[r]
	if !known {
		if len(w.resources) == keptResources {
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

// writePages is writeList for a listing. It stops reading once the client has hung up.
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
	inspect core.QueueReader
	scope   core.QueueScope
	spare   []*core.QueueInspection
}

// visit calls f for the queue at path, unless it has been removed.
func (walk *queueWalk) visit(path string, f func(*core.QueueInspection)) {
	q := &core.QueueInspection{}
	if last := len(walk.spare) - 1; last >= 0 {
		q, walk.spare = walk.spare[last], walk.spare[:last]
	}
	if walk.inspect(path, walk.scope, q) {
		f(q)
	}
	walk.spare = append(walk.spare, q)
}

// queueItem writes a queue as the next item of a list, unless it has been removed or the client has hung up.
func (w *writer) queueItem(walk *queueWalk, path string, fields func(*core.QueueInspection)) {
	if w.Err() != nil {
		return
	}
	walk.visit(path, func(q *core.QueueInspection) {
		w.Item()
		fields(q)
		w.Close()
	})
}
