//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/e2e/harness"
	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

var rounds = flag.Int("rounds", 200, "how often TestCrashesLoseNothing kills the ResourceManager")

// crashAM notes its start and hands its token to the test, which speaks for it. It lives while its hold file does.
const crashAM = `sh -c 'echo $CONTAINER_ID >>"$OUT/starts"; cp "$HADOOP_TOKEN_FILE_LOCATION" "$OUT/%[1]s.token"; ` +
	`while [ -e "$OUT/%[1]s.hold" ]; do sleep 0.1; done'`

// A stream is clients that take applications from submission to their end, and remember what they were promised.
type stream struct {
	*cluster
	clients  *errgroup.Group
	failed   <-chan struct{}
	acks     chan struct{} // a value for each acknowledgement, if anyone is listening
	stopping atomic.Bool

	mu       sync.Mutex
	promised map[yarn.AppID]yarn.FinalStatus
}

// Each kill comes right after an acknowledgement, where a reply that ran ahead of its write would be lost.
// The other clients are then anywhere in their own calls. Some rounds end during recovery.
func TestCrashesLoseNothing(t *testing.T) {
	inLongSet(t)
	s := startCluster(t, harness.Heddle, harness.Heddle).startStream()
	for round := 0; round < *rounds && s.awaitAcks(rand.N(30)); round++ {
		s.crash()
	}
	s.stop()
	s.crash()
	s.checkPromises()
	s.checkStarts()
}

func (c *cluster) startStream() *stream {
	clients, ctx := errgroup.WithContext(c.t.Context())
	s := &stream{cluster: c, clients: clients, failed: ctx.Done(), acks: make(chan struct{}), promised: map[yarn.AppID]yarn.FinalStatus{}}
	for range 6 {
		clients.Go(func() error { return s.submitUntilStopped(ctx) })
	}
	return s
}

// awaitAcks returns right after so many more acknowledgements. It is false if a client has failed, which stop reports.
func (s *stream) awaitAcks(count int) bool {
	for range count {
		select {
		case <-s.acks:
		case <-s.failed:
			return false
		case <-time.After(waitTimeout):
			s.t.Fatal("the stream has stalled")
		}
	}
	return true
}

func (s *stream) stop() {
	s.stopping.Store(true)
	check(s.t, s.clients.Wait())
}

func (s *stream) crash() {
	check(s.t, s.rm.Kill())
	check(s.t, s.rm.Start(s.t.Context()))
}

func (s *stream) acknowledged() {
	select {
	case s.acks <- struct{}{}:
	default:
	}
}

func (s *stream) file(id yarn.AppID, suffix string) string {
	return filepath.Join(s.Dir, id.String()+suffix)
}

func (s *stream) submitUntilStopped(ctx context.Context) error {
	for !s.stopping.Load() {
		app, err := s.client.NewApplication(ctx)
		if err == nil {
			err = s.live(ctx, app.ID)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", app.ID, err)
		}
	}
	return nil
}

// live submits an application and ends it. A lost submission shows at once, as an application that is not found.
func (s *stream) live(ctx context.Context, id yarn.AppID) error {
	if err := os.WriteFile(s.file(id, ".hold"), nil, 0o644); err != nil {
		return err
	}
	defer os.Remove(s.file(id, ".hold"))
	if err := s.client.Submit(ctx, s.shellApp(id, fmt.Sprintf(crashAM, id))); err != nil {
		return err
	}
	s.acknowledged()

	status, end := yarn.StatusSucceeded, s.finish
	if rand.N(2) == 0 {
		status, end = yarn.StatusKilled, s.kill
	}
	var err error
	if !poll(func() (done bool) { done, err = end(ctx, id); return done || err != nil }) {
		report, _ := s.client.App(ctx, id)
		return fmt.Errorf("never became %s: %+v", status, report)
	}
	s.acknowledged()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.promised[id] = status
	return err
}

// kill strikes at a random point: while the application waits, is being launched or runs.
func (s *stream) kill(ctx context.Context, id yarn.AppID) (done bool, err error) {
	if rand.N(3) > 0 {
		return false, nil
	}
	return s.client.Kill(ctx, id, "killed by the test")
}

// finish registers and unregisters with the AM's token, once there is one.
func (s *stream) finish(ctx context.Context, id yarn.AppID) (done bool, err error) {
	if report, err := s.client.App(ctx, id); err != nil || report.State.Ended() {
		return true, err // a crash took the reply, and the report makes the same promise
	}
	file, _ := os.ReadFile(s.file(id, ".token"))
	credentials, err := auth.ParseCredentials(file)
	if len(file) == 0 || err != nil {
		return false, nil // not started, or half copied
	}
	token, _ := credentials.Token(auth.AMRMTokenKind)
	options := s.options(harness.SchedulerAddress)
	options.Token = func() yarn.Token { return token }
	am := protocol.NewAMClient(options)
	defer am.Close()

	done, err = am.Finish(ctx, yarn.FinishAMRequest{Status: yarn.StatusSucceeded})
	if errors.Is(err, yarn.ErrNotRegistered) {
		_, err = am.Register(ctx, yarn.RegisterAMRequest{Host: "localhost"})
	}
	if errors.Is(err, yarn.ErrInvalidToken) || errors.Is(err, yarn.ErrAttemptNotFound) {
		return false, nil // the attempt has ended: the next report or token says how
	}
	return done, err
}

func (s *stream) checkPromises() {
	counts := map[yarn.FinalStatus]int{}
	for id, status := range s.promised {
		counts[status]++
		if report := s.report(id); !report.State.Ended() || report.FinalStatus != status {
			s.t.Errorf("%s was acknowledged as %s, and is now %s, %s: %s", id, status, report.State, report.FinalStatus, report.Diagnostics)
		}
	}
	s.t.Logf("applications by their end: %v", counts)
	if len(counts) != 2 {
		s.t.Error("the stream must hold both kills and finishes")
	}
}

func (s *stream) checkStarts() {
	text, err := os.ReadFile(filepath.Join(s.Dir, "starts"))
	check(s.t, err)
	started := map[yarn.AttemptID]yarn.ContainerID{}
	for _, line := range strings.Fields(string(text)) {
		id, err := yarn.ParseContainerID(line)
		check(s.t, err)
		if first, twice := started[id.Attempt]; twice {
			s.t.Errorf("the ApplicationMaster of %s was started in %s, and again in %s", id.Attempt, first, id)
		}
		started[id.Attempt] = id
	}
	s.t.Logf("%d ApplicationMasters were started", len(started))
}
