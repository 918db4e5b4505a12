package nm

import (
	"context"
	"fmt"
	"os"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/launch"
	"heddle/internal/yarn"
)

// This file connects the node to package executor, which says whom containers run as.

// readExecutor follows readPorts. A node that is root, and that serves other people, runs containers as their owners by default.
func (s *Settings) readExecutor(r *conf.Reader, uid int) (err error) {
	s.peers = s.peers.ClosedIfRoot(context.Background(), r, uid, s.plannedPorts())
	class := executor.DefaultClass
	if uid == 0 && s.servesOthers() {
		class = executor.LinuxClass
	}
	s.executor, err = executor.ReadSettings(r, class)
	s.executor.RootOnly = s.peers.IsRootOnly()
	if s.executor.AsOwners && !s.peers.TrustsNetworks() && !r.UsesKerberos() {
		r.Warn(executor.ClassKey, "ApplicationMasters run as other users, whom the node's ports refuse",
			"add 127.0.0.0/8, or the cluster's networks, to "+listen.TrustedNetworksKey)
	}
	return err
}

// servesOthers reports whether the node admits other users, or listens beyond loopback.
func (s Settings) servesOthers() bool {
	host := s.containers.host // it is empty if it has been refused as no address
	return s.peers.ServesOthers() || host != "" && !listen.IsLoopbackHost(context.Background(), host)
}

// checkExecutor refuses settings with which containers would run as root for other people, or could not run as their owners.
func (s Settings) checkExecutor(uid int) error {
	if uid == 0 && !s.executor.AsOwners && s.servesOthers() {
		return s.peers.RootNodeRefusal()
	}
	if refusal := s.executor.Check(); refusal != nil {
		return refusal
	}
	return nil
}

// checkRootsForOwners refuses the local or log directories that other users could not enter, or could change.
func (s Settings) checkRootsForOwners(key string, roots dirs.Roots) error {
	if !s.executor.AsOwners {
		return nil
	}
	for _, root := range roots {
		if fix, err := dirs.CheckShared(root); err != nil {
			problem := fmt.Sprintf("containers run as other users, and %v", err)
			return &conf.Error{At: conf.Property{Name: key}, Problem: problem, Fix: fix, OnThisMachine: true}
		}
	}
	return nil
}

// ownersRefusals are all that stops a node because of whom its containers run as. Some may be nil.
func (s Settings) ownersRefusals() []error {
	return []error{
		s.checkExecutor(os.Geteuid()),
		s.checkRootsForOwners(keyLocalDirs, s.localDirs),
		s.checkRootsForOwners(keyLogDirs, s.logDirs),
	}
}

// checkAdoptable refuses to go on if a container of the node's last run belongs to a user whom the node cannot signal.
func (r *recovery) checkAdoptable(orphans launch.Orphans) error {
	for _, c := range r.containers {
		if c.launchRecord == nil || executor.Privileged() {
			continue
		}
		if pid, user := orphans.Find(c.recoveredSpec()); pid != 0 && user != nil {
			return fmt.Errorf("%s runs as uid %d, whom this node can no longer signal; "+
				"keep LinuxContainerExecutor until it has ended, or kill its process group, %d", c.ID, user.UID, pid)
		}
	}
	return nil
}

// abortIfUserChanged kills an adopted container that runs as another Unix user than a new one would. It could otherwise keep
// the node's own rights, and it loses its directories at its user's next launch. It may wait for a directory server.
func (c *container) abortIfUserChanged(runsAs *executor.User) {
	m := c.m
	wanted, err := m.executor.UserFor(c.app.User)
	if err == nil && wanted.Is(runsAs) || err != nil && runsAs != nil { // a directory server that is down kills nothing
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.state == stateRunning && !c.exited && !m.closed {
		c.kill(yarn.ExitAborted, "Container killed because node "+m.id.String()+" has restarted, and runs it as another Unix user.")
	}
}

// readerOfLogs is logs.Node.ReaderOf. Files stay the node's if all containers share one user, or the account has gone.
func (m *containerManager) readerOfLogs() func(owner string) *executor.User {
	if !m.settings.executor.AsOwners {
		return nil
	}
	return func(owner string) *executor.User {
		user, err := m.executor.UserFor(owner)
		if err != nil || m.settings.executor.SharedUser() != "" {
			return nil
		}
		return user
	}
}
