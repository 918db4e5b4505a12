package nm

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/auth"
	"heddle/internal/nm/shuffle"
	"heddle/internal/yarn"
)

// timed runs a statusUpdater on a fake clock. Its containers end at once, without a process: the node has no log directory.
type timed struct {
	*fakeRM
	t    *testing.T
	u    *statusUpdater
	stop func() error
	seq  int64
}

func onFakeClock(t *testing.T, test func(*timed)) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		rm := newFakeRM(time.Second)
		m := newContainerManager(Settings{localDirs: []string{t.TempDir()}}, yarn.NodeID{}, 0, &shuffle.Services{}, log)
		defer m.shutDown()
		u := &statusUpdater{tracker: rm, manager: m, tokens: &tokenVerifier{}, labels: &provider[string]{},
			attributes: &provider[yarn.NodeAttributes]{}, log: log, onRegistered: func() {}}
		c := &timed{fakeRM: rm, t: t, u: u, stop: background(t, u.run)}
		c.pass(100 * time.Millisecond)
		test(c)
	})
}

func (c *timed) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (c *timed) exit() yarn.ContainerID {
	c.seq++
	id := yarn.NewContainerID(attemptOf(1), 0, c.seq)
	ok(c.t, c.u.manager.startContainer(auth.ContainerTokenIdentifier{ID: id}, yarn.ContainerLaunchContext{}))
	synctest.Wait()
	return id
}

func (c *timed) want(what string, got func() int, want int) {
	c.t.Helper()
	var n int
	c.with(func() { n = got() })
	if n != want {
		c.t.Errorf("%s: %d, want %d", what, n, want)
	}
}

func (c *timed) heartbeats() int { return len(c.requests) }
func (c *timed) exits() int      { return len(c.ended) }
func (c *timed) listed() int     { return len(c.requests[len(c.requests)-1].Containers) }

func TestExitsAreReportedAtOnceAndTogether(t *testing.T) {
	onFakeClock(t, func(c *timed) {
		first := c.exit()
		c.want("exits known with no time passed", c.exits, 1)
		for range 50 {
			c.exit()
		}
		c.pass(2 * minHeartbeatGap)
		c.want("heartbeats", c.heartbeats, 3)
		c.want("containers in the last", c.listed, 50)
		c.pass(time.Second)
		c.want("containers repeated until the ResourceManager removes them", c.listed, 51)
		c.with(func() { c.next.ContainersToBeRemovedFromNM = []yarn.ContainerID{first} })
		c.pass(2 * time.Second)
		c.want("containers after one is removed", c.listed, 50)
		c.want("heartbeats", c.heartbeats, 6)
	})
}

func TestAnExitSurvivesALostReplyAndItsReplay(t *testing.T) {
	onFakeClock(t, func(c *timed) {
		c.with(func() { c.loseReply = true })
		c.exit()
		c.exit()
		c.pass(firstRetryDelay + 2*minHeartbeatGap)
		c.want("exits known", c.exits, 2)
	})
}

func TestTheLastExitsAreReportedEvenRightAfterALostReply(t *testing.T) {
	onFakeClock(t, func(c *timed) {
		c.with(func() { c.loseReply = true })
		c.exit()
		ok(c.t, c.stop())
		c.exit()
		c.u.unregister(c.t.Context())
		c.want("exits known", c.exits, 2)
	})
}

func TestALongOutageLosesNothingAndEndsPromptly(t *testing.T) {
	onFakeClock(t, func(c *timed) {
		c.with(func() { c.down = true })
		for range maxCompleted + 10 {
			c.exit()
		}
		c.pass(time.Hour)
		c.with(func() { c.down = false })
		c.pass(maxRetryDelay)
		c.want("exits known", c.exits, maxCompleted+10)
		c.pass(3 * time.Second)
		c.want("exits remembered, though none was removed", c.listed, maxCompleted*9/10)
	})
}

func TestACallThatOvertakesTheRegistrationResponseWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tokens tokenVerifier
		done := tokens.beginRegistration()
		time.AfterFunc(time.Second, func() {
			tokens.applyRegistration(yarn.RegisterNodeManagerResponse{RMIdentifier: 7})
			done()
		})
		if id, err := tokens.awaitRegistration(); id != 7 || err != nil {
			t.Errorf("got %d, %v", id, err)
		}
	})
}
