package schedtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// A Player plays the part of the nodes, the AMs and the operator of one cluster, as the ResourceManager's core would.
type Player struct {
	mode string
	dir  string
	load Loader[sched.Config]
	site map[string]string
	out  strings.Builder

	s          *sched.Scheduler
	now        time.Time
	nodes      []*sched.Node
	stale      map[*sched.Node]bool
	apps       []*app // those that have not ended, oldest first
	submitted  int32
	containers []*sched.Container // oldest first
}

// NewPlayer returns a Player in "heartbeat" or "global" mode, for a test that makes up its own steps.
func NewPlayer[C sched.Config](t testing.TB, mode string, load Loader[C]) *Player {
	return &Player{
		mode: mode, dir: t.TempDir(), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		site:  map[string]string{"heddle.scheduler.mode": mode},
		stale: map[*sched.Node]bool{},
		load: func(c *conf.Config, settings sched.Settings) (sched.Config, []*conf.Error, error) {
			return load(c, settings)
		},
	}
}

// Scheduler is the engine, or nil before it has started.
func (p *Player) Scheduler() *sched.Scheduler { return p.s }

// Containers lists those that run, oldest first.
func (p *Player) Containers() []*sched.Container { return p.containers }

// Now is the story's clock.
func (p *Player) Now() time.Time { return p.now }

var configVerbs = map[string]func(*Player, *step){
	"set": (*Player).set, "queue": (*Player).queue, "drop": (*Player).drop, "file": (*Player).file,
	"load": (*Player).tryLoad, "describe": (*Player).describe,
}

var engineVerbs = map[string]func(*Player, *step){
	"refresh": (*Player).refresh,

	"nodes": (*Player).addNodes, "shutdown": (*Player).shutdown, "stale": (*Player).setStale, "resume": (*Player).setStale,
	"label": (*Player).label, "unlabel": (*Player).unlabel, "relabel": (*Player).relabel, "attribute": (*Player).setAttribute,
	"heartbeat": (*Player).heartbeat, "schedule": (*Player).schedule, "settle": (*Player).settle,
	"churn": (*Player).churn, "advance": (*Player).advance,

	"app": (*Player).submit, "ask": (*Player).ask, "place": (*Player).place,
	"blacklist": (*Player).blacklist, "unblacklist": (*Player).blacklist,
	"fetch": (*Player).fetch, "release": (*Player).exit, "exit": (*Player).exit, "resize": (*Player).resize,
	"adopt": (*Player).adopt, "crash": (*Player).crash, "finish": (*Player).finish,
	"move": (*Player).move, "prioritise": (*Player).prioritise, "gang": (*Player).setGang, "deadline": (*Player).setDeadline,

	"show": (*Player).show, "why": (*Player).why,
}

func (p *Player) runStep(s *step) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case storyError:
			err = r.error
		default:
			panic(r)
		}
	}()
	if do := configVerbs[s.verb]; do != nil {
		do(p, s)
	} else if do := engineVerbs[s.verb]; do != nil {
		p.start()
		do(p, s)
		p.checkInvariants()
	} else {
		fail("no such verb")
	}
	if len(s.words)+len(s.options) > 0 {
		fail("not understood: %v %v", s.words, s.options)
	}
	return nil
}

func (p *Player) checkInvariants() { check(p.s.Check(p.containers)) }

func (p *Player) printf(format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), p.dir+"/", "")
	p.out.WriteString(strings.TrimRight(text, " ") + "\n")
}

// printRefusal prints err, if there is one.
func (p *Player) printRefusal(err error) {
	if err != nil {
		p.printf("refused: %v", err)
	}
}
