// Package fsm turns a table of legal moves into a state machine that also
// draws itself. An event with no row is an error, so an event that is harmless
// when late needs a row too: ignoring it is a visible decision.
//
// The package is pure, and a Machine holds no state of its own: one serves
// every subject of its kind.
//
// Hadoop: StateMachineFactory.
package fsm

import (
	"fmt"
	"strings"
)

// Enum is a state or an event: a small integer, not negative, with a name.
type Enum interface {
	~int | ~int8 | ~int16 | ~int32 | ~uint | ~uint8 | ~uint16 | ~uint32
	fmt.Stringer
}

// A Row is one legal move of a subject T.
type Row[S, E Enum, T any] struct {
	From   S
	Also   []S // more states that the row applies to
	On     E
	To     S
	Ignore bool    // keep the state, whatever To says, and leave the row out of the diagram
	Do     func(T) // optional; runs after the state is set, and may fire again
}

func (r *Row[S, E, T]) sources() []S { return append([]S{r.From}, r.Also...) }

// A Table lists every legal move.
type Table[S, E Enum, T any] []Row[S, E, T]

// A Machine is a Table indexed by state and event.
type Machine[S, E Enum, T any] struct {
	table Table[S, E, T]
	rows  [][]*Row[S, E, T]
}

// New indexes t, and panics if two rows claim one state and event. When a Do
// fires the machine that it belongs to, Go sees an initialization cycle:
// assign that machine in an init function.
func New[S, E Enum, T any](t Table[S, E, T]) *Machine[S, E, T] {
	m := &Machine[S, E, T]{table: t}
	for i := range t {
		r := &t[i]
		for _, from := range r.sources() {
			if m.row(from, r.On) != nil {
				panic(fmt.Sprintf("fsm: two rows for event %v in state %v", r.On, from))
			}
			m.rows = extend(m.rows, int(from))
			m.rows[from] = extend(m.rows[from], int(r.On))
			m.rows[from][r.On] = r
		}
	}
	return m
}

// extend makes i a valid index of s.
func extend[V any](s []V, i int) []V {
	return append(s, make([]V, max(0, i+1-len(s)))...)
}

func (m *Machine[S, E, T]) row(state S, event E) *Row[S, E, T] {
	if uint(state) >= uint(len(m.rows)) || uint(event) >= uint(len(m.rows[state])) {
		return nil
	}
	return m.rows[state][event]
}

// Fire moves *state along its row for event, then runs the row's Do on subject.
// Without a row it changes nothing and returns an error.
func (m *Machine[S, E, T]) Fire(subject T, state *S, event E) error {
	r := m.row(*state, event)
	if r == nil {
		return fmt.Errorf("event %v is not valid in state %v", event, *state)
	}
	if !r.Ignore {
		*state = r.To
	}
	if r.Do != nil {
		r.Do(subject)
	}
	return nil
}

// Mermaid returns the machine as a Mermaid state diagram, in the table's order.
func (m *Machine[S, E, T]) Mermaid() string {
	var b strings.Builder
	b.WriteString("stateDiagram-v2\n")
	for _, r := range m.table {
		if r.Ignore {
			continue
		}
		for _, from := range r.sources() {
			fmt.Fprintf(&b, "  %v --> %v: %v\n", from, r.To, r.On)
		}
	}
	return b.String()
}
