package fsm

import "testing"

type (
	state uint8
	event int
	door  struct{ state, sawState state }
)

const (
	shut state = iota
	open
	broken
)

const (
	push event = iota
	kick
)

func (s state) String() string { return [...]string{"SHUT", "OPEN", "BROKEN"}[s] }
func (e event) String() string { return [...]string{"PUSH", "KICK"}[e] }

var doors = New(Table[state, event, *door]{
	{From: shut, On: push, To: open, Do: func(d *door) { d.sawState = d.state }},
	{From: open, On: push, Ignore: true},
	{From: shut, Also: []state{open}, On: kick, To: broken},
})

func TestFire(t *testing.T) {
	var d door
	for _, step := range []struct {
		on   event
		want state
	}{{push, open}, {push, open}, {kick, broken}} {
		if err := doors.Fire(&d, &d.state, step.on); err != nil || d.state != step.want {
			t.Fatalf("%v led to %v, %v; want %v", step.on, d.state, err, step.want)
		}
	}
	if d.sawState != open {
		t.Errorf("Do saw %v, want the new state", d.sawState)
	}
	err := doors.Fire(&d, &d.state, push)
	if err == nil || err.Error() != "event PUSH is not valid in state BROKEN" || d.state != broken {
		t.Errorf("a move without a row gave %v, %v", d.state, err)
	}
}

func TestFireDoesNotAllocate(t *testing.T) {
	d := new(door)
	if n := testing.AllocsPerRun(10, func() { d.state = shut; _ = doors.Fire(d, &d.state, push) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAmbiguousTablePanics(t *testing.T) {
	defer func() {
		if got := recover(); got != "fsm: two rows for event PUSH in state OPEN" {
			t.Errorf("recovered %v", got)
		}
	}()
	New(Table[state, event, *door]{{From: open, On: push}, {From: shut, Also: []state{open}, On: push}})
}

func TestMermaid(t *testing.T) {
	const want = "stateDiagram-v2\n  SHUT --> OPEN: PUSH\n  SHUT --> BROKEN: KICK\n  OPEN --> BROKEN: KICK\n"
	if got := doors.Mermaid(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
