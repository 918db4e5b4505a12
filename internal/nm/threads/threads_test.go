package threads

import (
	"runtime/pprof"
	"testing"
	"testing/synctest"
	"time"
)

func TestReservedThreadsStay(t *testing.T) {
	Reserve(100)
	if count := pprof.Lookup("threadcreate").Count(); count < 100 {
		t.Errorf("the runtime has %d threads", count)
	}
}

func TestWorkThatHangsGivesUpItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := NewSemaphore(), time.Now()
		for range 2 * slots {
			s.Acquire()()
		}
		var hung []func()
		for range slots {
			hung = append(hung, s.Acquire())
		}
		s.Acquire()()
		if waited := time.Since(began); waited != longestHold {
			t.Errorf("waited %v, want %v", waited, longestHold)
		}
		for _, release := range hung {
			release() // it would block if it freed a slot for the second time
		}
	})
}
