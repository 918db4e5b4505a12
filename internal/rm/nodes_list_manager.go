package rm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/rm/hosts"
	"heddle/internal/yarn"
)

// A registration holds tracker.admitting for reading, and a change of the host lists holds it for writing, so that no
// node slips in under the old lists. Neither holds it while it waits for DNS.

const (
	lookUpsAtOnce  = 64
	refreshTimeout = 20 * time.Second // for all the look-ups of one refresh
	refreshRounds  = 5                // of look-ups, each for the nodes that registered during the one before
)

// admit judges a node that is registering. Unless it fails, it returns with t.admitting held for reading.
func (t *resourceTrackerService) admit(ctx context.Context, host string) (hosts.Verdict, error) {
	for {
		lists := t.lists.Load()
		verdict, err := lists.Judge(ctx, t.lookUp, host)
		if err != nil {
			// The node's own address is enough to let it in, but not to send it away for good: it may have others.
			verdict = lists.JudgeAt(host, remoteIP(protocol.CallerOf(ctx).Remote).String())
			if verdict.Excluded {
				t.log.Warn("a node is told to register again later", "reason", err)
				return verdict, yarn.ErrRetriable.Errorf("%v", err)
			}
		}
		t.admitting.RLock()
		if t.lists.Load() == lists {
			return verdict, nil
		}
		t.admitting.RUnlock()
	}
}

// A hostListChange is one refresh of the host lists.
type hostListChange struct {
	lists    *hosts.Lists
	graceful bool
	timeout  time.Duration
	judged   map[string]judgement // by host
}

type judgement struct {
	hosts.Verdict
	err error
}

// applyLists leaves alone the nodes for which DNS gives no answer, and returns them.
func (t *resourceTrackerService) applyLists(ctx context.Context, change *hostListChange) (undecided []yarn.NodeID, err error) {
	ctx = context.WithoutCancel(ctx)
	lookUps, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	change.judged = map[string]judgement{}
	for round := 0; ; round++ {
		t.admitting.Lock()
		nodes := t.nodeIDs(yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning)
		unjudged := change.unjudged(nodes)
		if len(unjudged) == 0 || round == refreshRounds {
			defer t.admitting.Unlock()
			t.lists.Store(change.lists)
			exclude := change.exclusions(nodes)
			_, err := call(ctx, t.loop, exclude)
			return exclude.Undecided, err
		}
		t.admitting.Unlock()
		change.judge(lookUps, t.lookUp, unjudged)
	}
}

func (c *hostListChange) unjudged(nodes []yarn.NodeID) (names []string) {
	for _, id := range nodes {
		if _, done := c.judged[id.Host]; !done {
			names = append(names, id.Host)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *hostListChange) judge(ctx context.Context, lookUp hosts.LookUp, names []string) {
	var mu sync.Mutex
	var judges errgroup.Group
	judges.SetLimit(lookUpsAtOnce)
	for _, host := range names {
		judges.Go(func() error {
			verdict, err := c.lists.Judge(ctx, lookUp, host)
			mu.Lock()
			defer mu.Unlock()
			c.judged[host] = judgement{verdict, err}
			return nil
		})
	}
	_ = judges.Wait()
}

func (c *hostListChange) exclusions(nodes []yarn.NodeID) (exclude core.Exclude) {
	for _, id := range nodes {
		j, done := c.judged[id.Host]
		switch {
		case !done || j.err != nil:
			exclude.Undecided = append(exclude.Undecided, id)
		case j.Excluded && c.graceful:
			exclude.Nodes = append(exclude.Nodes, exclusion(id, j.Verdict, c.timeout))
		case j.Excluded:
			exclude.Nodes = append(exclude.Nodes, core.Exclusion{Node: id})
		}
	}
	return exclude
}

// errPartlyDone is in the error of a change that was made for some of its subjects only.
var errPartlyDone = errors.New("the host lists are in force, except for some nodes")

func (c *hostListChange) errUndecided(nodes []yarn.NodeID) error {
	const named = 10
	var names []string
	for _, id := range nodes[:min(len(nodes), named)] {
		names = append(names, id.String())
	}
	if len(nodes) > named {
		names = append(names, fmt.Sprintf("and %d more", len(nodes)-named))
	}
	cause := c.judged[nodes[0].Host].err
	if cause == nil {
		cause = errors.New("nodes kept registering meanwhile")
	}
	return fmt.Errorf("%w, which stay as they were: %s (%w); refresh again, or list hosts only by name",
		errPartlyDone, strings.Join(names, ", "), cause)
}

func exclusion(id yarn.NodeID, verdict hosts.Verdict, patience time.Duration) core.Exclusion {
	if verdict.HasTimeout {
		patience = verdict.Timeout
	}
	return core.Exclusion{Node: id, Timeout: patience}
}
