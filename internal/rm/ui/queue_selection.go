package ui

import (
	"slices"
	"strings"

	"heddle/internal/rm/core"
)

const (
	queuesPerPage = 100 // of one parent
	// pageLines bounds the page: once it has this many lines, no further parent shows its children.
	pageLines = 1200
	// linesOfQueue is what a queue's own row weighs, in the lines of a user or a reason to wait.
	linesOfQueue = 4
)

// selectQueues fills in the tree. A word of the search that is a whole path limits it to that queue, with its ancestors and
// all beneath it. Each other word must be in a queue's path. The pager leads through the children of that queue, or of root.
func (p *queuesPage) selectQueues(root *core.QueueTree, from int) {
	p.order = queueOrders(p.dimension).chosen(p.sorting)
	chain := []*core.QueueTree{root}
	var words []string
	for _, t := range parseTerms(p.Query, "queue") {
		if found := chainTo(root, t.value); found != nil {
			chain = found
		} else {
			words = append(words, t.value)
		}
	}
	depth := len(chain) - 1
	top := p.matchingRows(chain[depth], depth, words)
	if top == nil {
		return
	}
	top.Open = true
	top.Rows, p.Pager = paginate(top.Rows, from, queuesPerPage, func(from string) string { return p.link(p.Path, "from", from) })
	p.cutToFit(top.Rows, words)
	p.Root = top
	for depth, ancestor := range slices.Backward(chain[:depth]) {
		row := p.row(ancestor, depth)
		row.Rows = []*queueRow{p.Root}
		row.Open = true
		p.Root = row
	}
}

// chainTo lists the queues from q down to the one that has a path, or returns nil if there is none.
func chainTo(q *core.QueueTree, path string) []*core.QueueTree {
	if q.Path == path {
		return []*core.QueueTree{q}
	}
	for _, child := range q.Subtrees {
		if below := chainTo(child, path); below != nil {
			return slices.Insert(below, 0, q)
		}
	}
	return nil
}

func (p *queuesPage) row(q *core.QueueTree, depth int) *queueRow {
	row := newQueueRow(p.viewer, p.dimension, q, &q.Partitions[0], depth)
	row.mayViewUsageIn = p.mayViewUsageIn
	return row
}

// matchingRows gives a queue with those beneath it that have all the words in their paths, or nil if none has.
func (p *queuesPage) matchingRows(q *core.QueueTree, depth int, words []string) *queueRow {
	var children []*queueRow
	for _, child := range q.Subtrees {
		if below := p.matchingRows(child, depth+1, words); below != nil {
			children = append(children, below)
		}
	}
	if len(children) == 0 && slices.ContainsFunc(words, func(word string) bool { return !containsFold(word, q.Path) }) {
		return nil
	}
	if p.order != nil {
		slices.SortStableFunc(children, p.order)
	}
	row := p.row(q, depth)
	row.Rows = children
	row.Open = len(children) > 0
	return row
}

func queueOrders(d dimension) orders[*queueRow] {
	return orders[*queueRow]{
		"name":     byText(func(q *queueRow) string { return q.Name }),
		"used":     byFigure(func(q *queueRow) int64 { return q.In.Allocated[d] }),
		"of-share": byFigure(func(q *queueRow) float64 { return ratio(q.In.Allocated[d], q.Share[d]) }),
		"share":    byFigure(func(q *queueRow) int64 { return q.Share[d] }),
		"maximum":  byFigure(func(q *queueRow) int64 { return q.In.MaxCapacity[d] }),
		"pending":  byFigure(func(q *queueRow) int64 { return q.In.Pending[d] }),
		"apps":     byFigure(func(q *queueRow) int { return q.AppsHere }),
		"waiting":  byFigure(func(q *queueRow) int { return q.ForMain + q.ForOthers }),
	}
}

// cutToFit keeps the rows given, and then their descendants level by level while the page has room.
// A parent that loses children links to a page of its own.
func (p *queuesPage) cutToFit(rows []*queueRow, words []string) {
	lines := linesOf(rows)
	for pending := slices.Clone(rows); len(pending) > 0; pending = pending[1:] {
		parent := pending[0]
		kept := parent.Rows[:min(len(parent.Rows), queuesPerPage)]
		if lines+linesOf(kept) > pageLines {
			kept = nil
		}
		if len(kept) < len(parent.Rows) {
			parent.AllRows = len(parent.Rows)
			parent.ToAllRows = p.link(p.Path, "q", strings.Join(append([]string{parent.Path}, words...), " "))
		}
		parent.Rows = kept
		lines += linesOf(kept)
		pending = append(pending, kept...)
	}
}

func linesOf(rows []*queueRow) (lines int) {
	for _, row := range rows {
		lines += linesOfQueue + len(row.UserRows) + len(row.Waits)
	}
	return lines
}
