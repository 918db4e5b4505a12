package store

import (
	"bytes"
	"testing"

	"heddle/internal/conf"
)

func TestCheckFindsANewerFormatAndChangesNothing(t *testing.T) {
	r := newRig(t).saveSamples()
	checked := func() *conf.Machine {
		m := conf.FromMap(nil).Machine("ResourceManager", true)
		r.settings.Check(m)
		return m
	}
	running := checked()
	check(t, running.Err)
	same(t, len(running.Notes), 1)

	r.overwrite(startKeys[0], frame(startKeys[0], format+1, nil))
	r.close()
	before := r.bytes()
	failsWith(t, checked().Err, "newer Heddle", "run that version")
	same(t, bytes.Equal(r.bytes(), before), true)
}

func TestCheckPassesAStateThatOpens(t *testing.T) {
	r := newRig(t).saveSamples()
	r.close()
	m := conf.FromMap(nil).Machine("ResourceManager", true)
	r.settings.Check(m)
	check(t, m.Err)
	same(t, len(m.Notes), 0)
}
