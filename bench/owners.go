package main

import (
	"context"
	"os"
	"path/filepath"

	"heddle/internal/service"
)

const ownersRow = "Launches as the owner"

var (
	ownersRate = metric{name: ownersRow + ": real containers a second", unranked: true}
	ownersPart = metric{name: ownersRow + ": part of the rate as the node's user", unit: "%", least: 80, unranked: true}
)

// owners compares two nodes that take turns. One runs its containers as its own user, and the other as nobody.
func owners(ctx context.Context, s *session) error {
	if os.Geteuid() != 0 {
		s.results.note("`owners` is left out, since it needs root.")
		return nil
	}
	own := realSetup(heddle)
	own.variant = "DefaultContainerExecutor"
	others := realSetup(heddle)
	others.variant = "LinuxContainerExecutor"
	others.unixUsers = true
	others.settings["yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users"] = "true"
	count := max(s.shape.Nodes/2, 1)
	a := s.enter(ctx, []setup{own, others}, func(c *candidate) error {
		if err := c.startWithNode(ctx, (*candidate).shareMaster); err != nil {
			return err
		}
		_, err := c.timeApp(ctx, count, launchesAtOnce)
		return err
	})
	all := a.alternate(ctx, func(c *candidate) ([]figure, error) {
		if err := service.Sleep(ctx, settleTime); err != nil { // for the node to clean up
			return nil, err
		}
		took, err := c.timeApp(ctx, count, launchesAtOnce)
		return []figure{{metric: ownersRate, value: float64(count) / took.Seconds()}}, err
	})
	a.record(all)
	if len(a.candidates) == 2 && len(all) == 2 {
		part := 100 * all[a.candidates[1]][0].value / all[a.candidates[0]][0].value
		s.results.add(heddle, figure{metric: ownersPart, value: part})
	}
	return nil
}

// master is the path of bench/master, where the cluster's containers can run it.
func (c *candidate) master() string {
	if c.unixUsers {
		return filepath.Join(c.Dir, "master")
	}
	return sibling("master")
}

func (c *candidate) shareMaster() error {
	program, err := os.ReadFile(sibling("master"))
	if err != nil || !c.unixUsers {
		return err
	}
	return os.WriteFile(c.master(), program, 0o755)
}
