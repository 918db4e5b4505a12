package nm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/journal"
)

// CheckStart reports what the node would warn of, or stop at, between ParseSettings and being ready. It creates and
// changes nothing, runs no script, and contacts no server but to resolve names. It may be called on settings that
// ParseSettings found fault with. runsHere says that this machine and user are known to be the daemon's.
func (s Settings) CheckStart(ctx context.Context, runsHere bool) conf.Findings {
	m := s.source.Machine("NodeManager", runsHere)
	m.Err = s.checkPorts()
	m.StopFor(s.peers.CheckSystem())
	for _, refusal := range s.ownersRefusals() {
		m.StopFor(refusal)
	}
	listen.CheckPorts(ctx, m, s.plannedPorts())
	s.checkDirs(m, keyLocalDirs, s.localDirs)
	s.checkDirs(m, keyLogDirs, s.logDirs)
	cmp.Or(s.services.TLS(), s.webTLS).Check(m, s.host) // they share their key
	s.http.Check(m)
	s.webAuth.Check(m)
	s.identity.Check(m)
	s.account.Check(m)
	s.recovery.check(m)
	s.gpus.Check(m)
	s.images.Check(m)
	isolation := s.gpus.CheckIsolation(m)
	s.limits.IsolateGPUs(isolation.Major, isolation.Required)
	s.limits.Check(m)
	s.health.CheckScripts(m)
	s.label.check(m)
	s.attributes.check(m)
	return m.Findings
}

// CheckLive reports what only other servers can tell. It follows CheckStart.
func (s Settings) CheckLive(ctx context.Context) conf.Findings {
	m := s.source.Machine("NodeManager", true)
	s.account.CheckLogin(ctx, m)
	s.identity.CheckLogin(m)
	return m.Findings
}

// checkDirs reports what diskManager.open would find. A bad directory is only left out, but the node stops if every one
// in a list is misconfigured.
func (s Settings) checkDirs(m *conf.Machine, key string, roots dirs.Roots) {
	var faults []string
	mistakes := 0
	for _, root := range roots {
		err := s.health.CheckDisk(root)
		if err != nil {
			faults = append(faults, fmt.Sprintf("%s is out of use: %v", root, err))
		}
		if isMisconfiguredDir(err) {
			mistakes++
		}
	}
	const fix = "list directories that have free space, and that the node's user may write"
	switch {
	case len(faults) == 0:
	case mistakes == len(roots):
		m.Stop(key, strings.Join(faults, "; "), fix)
	default:
		m.Warn(key, strings.Join(faults, "; "), fix)
	}
}

func (s recoverySettings) check(m *conf.Machine) {
	if s.dirErr != nil {
		m.Stop(keyRecoveryDir, s.dirErr.Error(), recoveryDirAdvice)
	}
	if s.dir == "" {
		return
	}
	if err := conf.CanWriteIn(s.dir); err != nil {
		m.Stop(keyRecoveryDir, err.Error(), "name a directory that the node's user may write")
		return
	}
	switch damaged, err := journal.Check(s.oldDir.Check(m, keyRecoveryDir, s.dir, journal.FileName)); {
	case err != nil:
		m.Stop(keyRecoveryDir, err.Error(), "")
	case damaged > 0:
		m.Warn(keyRecoveryDir, fmt.Sprintf("%d of the records in the journal are damaged, and will be set aside", damaged), "")
	}
}

// checkPorts refuses ports that clash with each other, or that would be open to a network which is not trusted. Init
// stops the node for these before it opens anything, and CheckStart reports them too.
func (s Settings) checkPorts() error {
	r := s.source.Reader()
	listen.RefuseClashes(r, s.plannedPorts())
	return errors.Join(r.Err(), s.checkExposure())
}

func (s Settings) plannedPorts() []listen.Planned {
	own := []listen.Planned{
		{Setting: s.containers.key, Host: s.containers.host, Number: s.containers.port},
		{Setting: s.web.key, Host: s.web.host, Number: s.web.port},
	}
	return append(own, s.services.PlannedPorts(s.containers.host)...)
}
