package ui

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// A sorting is the order of a table that is too long for the browser to sort, from the parameter "sort": a column's key,
// with "-" before it for descending order. Without it, the table has its own order.
type sorting struct {
	Sort   string
	linkTo func(sort string) string
}

// A column is the heading of a column that can be sorted.
type column struct {
	Label, Link string
	Figures     bool
	Order       string // a value of aria-sort; empty unless the table is sorted by it
}

// TextColumn is a column that sorts in ascending order first.
func (s sorting) TextColumn(key, label string) column {
	return s.column(column{Label: label}, key, key)
}

// FigureColumn is a column that sorts with the largest first.
func (s sorting) FigureColumn(key, label string) column {
	return s.column(column{Label: label, Figures: true}, key, "-"+key)
}

func (s sorting) column(c column, key, next string) column {
	switch s.Sort {
	case key:
		c.Order = "ascending"
		next = "-" + key
	case "-" + key:
		c.Order = "descending"
		next = key
	}
	c.Link = s.linkTo(next)
	return c
}

// orders has a comparison for the key of each column.
type orders[T any] map[string]func(a, b T) int

// chosen is the comparison that a sorting names, or nil if it names none.
func (o orders[T]) chosen(s sorting) func(a, b T) int {
	key, descending := strings.CutPrefix(s.Sort, "-")
	compare := o[key]
	if compare == nil || !descending {
		return compare
	}
	return func(a, b T) int { return compare(b, a) }
}

func byText[T any](text func(T) string) func(a, b T) int {
	return func(a, b T) int { return compareNaturally(text(a), text(b)) }
}

func byFigure[T any, N cmp.Ordered](figure func(T) N) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(figure(a), figure(b)) }
}

// compareNaturally orders texts as people do: node2 before node10, and without regard to case.
func compareNaturally(a, b string) int {
	x, y := strings.ToLower(a), strings.ToLower(b)
	for x != "" && y != "" {
		restOfX, restOfY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		order := cmp.Compare(x[0], y[0])
		if len(restOfX) < len(x) && len(restOfY) < len(y) {
			m := strings.TrimLeft(x[:len(x)-len(restOfX)], "0")
			n := strings.TrimLeft(y[:len(y)-len(restOfY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
			x, y = restOfX, restOfY
		} else {
			x, y = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}

const digits = "0123456789"

// A pager leads through a list whose length is known.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// offsetOf is the parameter "from". Anything but a number is the first page.
func offsetOf(r *http.Request) int {
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	return from
}

// paginate gives the page of rows that starts at an offset, or the last page if the list has become shorter than that.
func paginate[T any](rows []T, from, perPage int, linkTo func(from string) string) ([]T, pager) {
	from = max(min(from, (len(rows)-1)/perPage*perPage), 0)
	p := pager{First: from + 1, Last: min(from+perPage, len(rows)), Total: len(rows)}
	if from > 0 {
		p.Previous = linkTo(strconv.Itoa(max(from-perPage, 0)))
	}
	if p.Last < p.Total {
		p.Next = linkTo(strconv.Itoa(p.Last))
	}
	return rows[from:p.Last], p
}
