package store

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/zookeeper"
)

// A confRig keeps what each start has found.
type confRig struct {
	*rig
	current *schedconf.Revision
	damage  error
}

func newConfRig(t *testing.T, maxChanges int) *confRig {
	r := &confRig{rig: newRig(t)}
	start := func(_ bool, stored *schedconf.Revision, damage error) (*schedconf.Commit, error) {
		r.current = stored
		r.damage = damage
		return nil, damage
	}
	r.settings.SchedulerConf = &SchedulerConfSettings{Durable: true, MaxChanges: maxChanges, Start: start}
	return r
}

func (r *confRig) set(value string) {
	next := r.current.Next(schedconf.Values{"key": value}, "ann", schedconf.ActionUpdate, time.UnixMilli(5))
	check(r.t, r.SaveSchedulerConf(next))
	r.current = &next.Revision
}

func (r *confRig) versions() (versions []int64) {
	history, err := r.SchedulerConfHistory(r.current.Version)
	check(r.t, err)
	for _, change := range history {
		versions = append(versions, change.Version)
	}
	return versions
}

func TestTheQueuesOutliveEveryKindOfRestart(t *testing.T) {
	shared := &memory{records: zookeeper.Records{}}
	for name, restart := range map[string]func(*rig){
		"with recovery": func(r *rig) { r.open() },
		"failover":      func(r *rig) { r.takeOver(shared) },
		"recovery is switched on and off": func(r *rig) {
			r.settings.Durable = !r.settings.Durable
			r.open()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newConfRig(t, 3)
			for n := range 5 {
				restart(r.rig)
				r.set(strconv.Itoa(n))
			}
			restart(r.rig)
			same(t, *r.current, schedconf.Revision{Version: 5, Time: time.UnixMilli(5), Values: schedconf.Values{"key": "4"}})
			same(t, r.versions(), []int64{5, 4, 3})
			history, _ := r.SchedulerConfHistory(5)
			same(t, history[0].Edits, []schedconf.Edit{{Key: "key", From: "3", To: "4"}})
		})
	}
}

func TestTheQueuesAreWrittenBackWithTheState(t *testing.T) {
	r := newConfRig(t, 3)
	r.open()
	r.set("kept")
	check(t, os.RemoveAll(r.settings.Dir))
	r.save().open()
	if r.current == nil || r.current.Values["key"] != "kept" {
		t.Errorf("a restart found %+v", r.current)
	}
}

func TestTheHistoryOfTheQueuesIsBoundedInBytes(t *testing.T) {
	r := newConfRig(t, 1000)
	r.takeOver(&memory{records: zookeeper.Records{}})
	for n := range 5 {
		r.set(strings.Repeat(strconv.Itoa(n), 3<<20))
	}
	same(t, r.versions(), []int64{5, 4})
}

func TestDamagedQueuesAreReportedAndLeftAsTheyAre(t *testing.T) {
	shared := &memory{records: zookeeper.Records{}}
	r := newConfRig(t, 3)
	r.takeOver(shared)
	r.set("1")
	shared.records[schedulerConfKey.sharedKey()][8] ^= 1
	_, _, err := OpenShared(shared, r.settings, nil, r.log)
	if r.damage == nil || !errors.Is(err, r.damage) || !IsRefusal(err) || shared.records[schedulerConfKey.sharedKey()] == nil {
		t.Errorf("got %v, with the damage %v", err, r.damage)
	}
}
