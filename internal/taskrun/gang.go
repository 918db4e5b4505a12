package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// A member is one rank in one try of a gang.
type member struct {
	spooledResult
	container *am.Container
	err       error // a failure that is not its own
}

// runGang tries the gang until it has a result for each rank. It records them in one batch, so that a later AM finds all or none.
func (m *appMaster) runGang(ctx context.Context) error {
	spool, err := newSpool(".")
	if err != nil {
		return err
	}
	defer spool.Close()
	var members []*member
	err = m.journal.recordFrom(ctx, func(ctx context.Context, results chan<- spooledResult) (err error) {
		members, err = m.tryGang(ctx, spool, results)
		return err
	})
	if err != nil {
		return err
	}
	if m.output != nil && m.Attempt() > 1 { // --resume must not find the files of two tries side by side
		for _, r := range members {
			r.removeSaved(*m.output)
		}
	}
	var batch []spooledResult
	for _, r := range members {
		if err := m.saveOutput(ctx, &r.spooledResult); err != nil {
			return err
		}
		if !m.passesOn(r.result) {
			r.output = nil // the spool is shared, so it stays open
			r.discard()
		}
		batch = append(batch, r.spooledResult)
	}
	return m.journal.put(ctx, batch)
}

// tryGang returns the members of the gang's last try, with their output in spool, and the first that has failed in front.
func (m *appMaster) tryGang(ctx context.Context, spool *os.File, results chan<- spooledResult) ([]*member, error) {
	warn := func(text string) error { return send(ctx, results, spooledResult{result: result{Warning: text}}) }
	retries := 0
	restarts := restarts{}
	for {
		containers, err := m.gather(ctx, warn)
		if err != nil {
			return nil, err
		}
		members := make([]*member, len(containers))
		for rank, c := range containers {
			members[rank] = &member{container: c}
			members[rank].result = m.newResult(task{Number: rank + 1}, c, retries, restarts.total())
		}
		m.runMembers(ctx, members, results)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		cause := clusterFailure(members)
		slices.SortStableFunc(members, byFailure)
		first := members[0]
		if cause == nil && (!first.failed() || first.filledDisk() || retries == m.Retries) {
			cause = m.fetchMembers(ctx, members, spool, first.failed())
			if !errors.Is(cause, errOutputUnavailable) {
				return members, cause
			}
		}
		if errors.Is(cause, am.ErrStopped) {
			return nil, cause
		}
		err = eachMember(ctx, members, func(ctx context.Context, r *member) error {
			r.cause = r.err
			return m.abandon(ctx, r.container, r.result, results)
		})
		if err != nil {
			return nil, err
		}
		var pause time.Duration
		var text string
		if cause == nil {
			retries++
			failure := first.result
			failure.Retries = 0
			text = fmt.Sprintf("the gang starts again (retry %d of %d), after %s", retries, m.Retries, failure.describe())
		} else {
			pause, err = restarts.count(cause)
			if err != nil {
				return nil, fmt.Errorf("the gang cannot run: %w", err)
			}
			text = fmt.Sprintf("the gang starts again (restart %d, at no cost to --retries), after %v", restarts.total(), cause)
		}
		if err := errors.Join(warn(text), service.Sleep(ctx, pause)); err != nil {
			return nil, err
		}
	}
}

// runMembers runs one try, and returns once every rank has ended. The others start when rank 0 has chosen the port, and all are
// stopped when one fails.
func (m *appMaster) runMembers(ctx context.Context, members []*member, results chan<- spooledResult) {
	wanted, stopAll := m.withTimeout(ctx)
	defer stopAll()
	hosts := make([]string, len(members))
	for rank, r := range members {
		hosts[rank] = r.container.Host
	}
	layout := newLayout(hosts)
	var ranks sync.WaitGroup
	run := func(rank int, variable, value string, started func(*am.Container) error) {
		r := members[rank]
		defer r.container.Release()
		process := m.describeRank(layout, rank)
		process.Env[variable] = value
		began := time.Now()
		r.err = m.start(ctx, r.container, process, &r.result, results)
		if r.err == nil && started != nil {
			r.err = started(r.container)
		}
		if r.err != nil {
			stopAll()
		}
		if r.started {
			r.err = cmp.Or(m.await(ctx, wanted, r.container, &r.result), r.err)
		}
		r.Took = time.Since(began)
		if r.err != nil || r.failed() {
			stopAll()
		} else {
			m.journal.tasks.exited(r.result)
		}
	}
	id, _ := yarn.ParseContainerID(members[0].Container) // the SDK has formatted it
	run(0, "HEDDLE_PORTS", candidatePorts(id.Attempt.App), func(c *am.Container) error {
		port, err := awaitPort(wanted, c)
		for rank := 1; rank < len(members) && port != ""; rank++ {
			ranks.Go(func() { run(rank, "MASTER_PORT", port, nil) })
		}
		return err
	})
	ranks.Wait()
	for _, r := range members {
		r.container.Release()
		if !r.started {
			r.Stopped = true
			r.ExitStatus = int(yarn.ExitKilledByAM)
			r.Diagnostics = "it was not started"
		}
	}
}

// clusterFailure returns what the cluster has done to a try, if anything. That explains the failures of the other ranks, which
// notice a dead node long before the ResourceManager does.
func clusterFailure(members []*member) (cause error) {
	for rank, r := range members {
		err := r.err
		if err == nil && r.Stopped && errors.Is(r.stopErr, client.ErrUnreachable) {
			err = r.stopErr
		}
		if err != nil && (cause == nil || errors.Is(err, am.ErrLost) && !errors.Is(cause, am.ErrLost)) {
			cause = fmt.Errorf("rank %d on %s: %w", rank, r.Node, err)
		}
	}
	return cause
}

// byFailure puts the ranks that have failed by themselves first, in the order in which they did, and then those that were stopped.
func byFailure(a, b *member) int {
	class := func(r *member) int {
		switch {
		case !r.failed():
			return 2
		case r.Stopped:
			return 1
		}
		return 0
	}
	if class(a) == 0 && class(b) == 0 {
		return a.ended.Compare(b.ended)
	}
	return cmp.Compare(class(a), class(b))
}

// fetchMembers puts the output of all ranks in one spool, so that a large gang holds no more files open than a small one.
func (m *appMaster) fetchMembers(ctx context.Context, members []*member, spool *os.File, gangFailed bool) error {
	var mu sync.Mutex
	var end int64
	return eachMember(ctx, members, func(ctx context.Context, r *member) error {
		if !r.started {
			return nil
		}
		own := spooledResult{result: r.result}
		defer own.discard()
		err := m.fetchOutput(ctx, r.container, &own)
		if gangFailed && errors.Is(err, errOutputUnavailable) { // the gang does not start again for it
			own.ExitStatus = int(yarn.ExitAborted)
			err = nil
		}
		if err != nil {
			return err
		}
		r.result = own.result
		if own.output == nil {
			return nil
		}
		mu.Lock()
		r.output = spool
		r.at = end
		end += r.Stdout + r.Stderr
		mu.Unlock()
		_, err = io.Copy(io.NewOffsetWriter(spool, r.at), own.contents())
		return err
	})
}

func eachMember(ctx context.Context, members []*member, do func(context.Context, *member) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxCollecting)
	for _, r := range members {
		group.Go(func() error { return do(ctx, r) })
	}
	return group.Wait()
}
