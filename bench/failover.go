package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/service"
)

const (
	failoverRow = "Failover"
	// longSession outlasts the benchmark, so a pair can be stopped without an election. To force one, the lock is deleted.
	longSession = "7200000"
)

// A pair is two ResourceManagers, which are its candidate's daemons.
type pair struct {
	*candidate
	zooKeeper *zk.Conn
	apps      []load.App
	active    int // of harness.Peers
}

// failover has all pairs on one ZooKeeper. As in life, each standby takes over only once.
func failover(ctx context.Context, s *session) error {
	home, err := s.configure(setup{build: heddle, policy: capacity, failover: true})
	if err != nil {
		return err
	}
	defer home.discard()
	defer s.closeComparison()
	conn, err := home.startZooKeeper(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var setups []setup
	for i, u := range s.onePolicyEach() {
		u.failover = true
		u.settings = map[string]string{
			harness.ZooKeeperAddress:   home.Settings[harness.ZooKeeperAddress],
			rmPrefix + "zk-timeout-ms": longSession, harness.ZooKeeperTimeout: longSession,
			rmPrefix + "cluster-id": fmt.Sprint("pair", i), rmPrefix + "zk-state-store.parent-path": fmt.Sprint("/rmstore", i),
		}
		setups = append(setups, u)
	}
	pairs := map[*candidate]*pair{}
	a := s.enter(ctx, setups, func(c *candidate) error {
		pairs[c] = &pair{candidate: c, zooKeeper: conn}
		return pairs[c].fill(ctx, s.comparison)
	})
	a.record(a.alternate(ctx, func(c *candidate) ([]figure, error) { return pairs[c].failOver(ctx, a) }))
	return nil
}

func (c cluster) startZooKeeper(ctx context.Context) (*zk.Conn, error) {
	server, err := c.ZooKeeper()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(filepath.Dir(server.Log), "zoo.cfg")
	config, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(file, fmt.Appendf(config, "maxSessionTimeout=%s\n", longSession), 0o644) // the last one counts
	}
	if err == nil {
		err = server.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	var conn *zk.Conn
	err = load.Await(ctx, waitTimeout, func() (pending, failure error) {
		conn, pending = connect(server.Addresses)
		return pending, nil
	})
	return conn, err
}

// connect soon gives up, because ZooKeeper opens its port before it serves, and never answers one who came in between.
func connect(servers []string) (*zk.Conn, error) {
	conn, events, err := zk.Connect(servers, waitTimeout, zk.WithLogInfo(false))
	if err != nil {
		return nil, err
	}
	for limit := time.After(2 * time.Second); ; {
		select {
		case event := <-events:
			if event.State == zk.StateHasSession {
				return conn, nil
			}
		case <-limit:
			conn.Close()
			return nil, errors.New("ZooKeeper gives no session")
		}
	}
}

func (p *pair) fill(ctx context.Context, a *comparison) (err error) {
	for _, id := range harness.Peers {
		if err := p.start(ctx, func(kind harness.Kind) (*harness.Daemon, error) { return p.Peer(kind, id, nil) }); err != nil {
			return err
		}
	}
	id, err := p.AwaitActive(ctx)
	if err != nil {
		return err
	}
	p.active = slices.Index(harness.Peers, id)
	client := load.NewClient(p.addressesOf(p.active))
	defer client.Close()
	p.apps, err = client.Submit(ctx, a.apps, a.shape.Queues)
	return err
}

func (p *pair) addressesOf(peer int) load.Addresses {
	id := harness.Peers[peer]
	return load.Addresses{Client: p.PeerAddress(id, harness.ClientAddress), Scheduler: p.PeerAddress(id, harness.SchedulerAddress)}
}

func (p *pair) lock() string {
	if p.build == heddle {
		return "/heddle/" + p.Settings[rmPrefix+"cluster-id"] + "/leader"
	}
	return "/yarn-leader-election/" + p.Settings[rmPrefix+"cluster-id"] + "/ActiveStandbyElectorLock"
}

// failOver stops the active and takes its lock away. The clock starts when ZooKeeper says that the new lock was made.
func (p *pair) failOver(ctx context.Context, a *comparison) ([]figure, error) {
	former := p.active
	p.active = 1 - former
	client := load.NewClient(p.addressesOf(p.active))
	defer client.Close()
	defer func() { _ = p.daemons[former].Thaw() }() // after an error, freezing it again would wait for ever
	if err := errors.Join(p.daemons[former].Freeze(), service.Sleep(ctx, settleTime)); err != nil {
		return nil, err
	}
	var serving time.Time
	used, err := a.meter(ctx, &candidate{setup: p.setup, daemons: p.daemons[p.active:][:1]}, func() error {
		if err := p.zooKeeper.Delete(p.lock(), -1); err != nil {
			return fmt.Errorf("deleting %s: %w", p.lock(), err)
		}
		err := awaitServing(ctx, client, p.apps)
		serving = time.Now()
		return err
	})
	if err != nil {
		return nil, err
	}
	_, lock, err := p.zooKeeper.Get(p.lock())
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", p.lock(), err)
	}
	m := metric{name: fmt.Sprintf("%s: from winning to serving %d applications", failoverRow, len(p.apps)), unit: " ms", target: 3}
	figures := []figure{{metric: m, value: milliseconds(serving.Sub(time.UnixMilli(lock.Ctime)))}}
	figures = append(figures, used.figures(failoverRow, "application", len(p.apps))...)
	return figures, errors.Join(checkLive(ctx, client, p.apps), p.demote(ctx, former))
}

// demote starts the former active again as the standby. Thawed instead, Hadoop's can deadlock on its way down.
func (p *pair) demote(ctx context.Context, former int) error {
	d := p.daemons[former]
	if err := errors.Join(d.Kill(), d.Start(ctx)); err != nil {
		return err
	}
	return awaitRest(ctx, d.PID())
}

// awaitRest waits until a process uses under a tenth of a core.
func awaitRest(ctx context.Context, pid int) error {
	const look = 500 * time.Millisecond
	return load.Await(ctx, waitTimeout, func() (pending, failure error) {
		before, beforeErr := cpuTime(pid)
		sleepErr := service.Sleep(ctx, look)
		after, afterErr := cpuTime(pid)
		if after-before > look/10 {
			pending = fmt.Errorf("process %d is still busy", pid)
		}
		return pending, errors.Join(beforeErr, sleepErr, afterErr)
	})
}
