package rm

import (
	"context"
	"errors"
	"fmt"
	"net"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
)

// CheckStart reports what the daemon would warn of, or stop at, between ParseSettings and being ready. It creates and
// changes nothing, runs no script, and contacts no server but to resolve names. It may be called on settings that
// ParseSettings found fault with. runsHere says that this machine and user are known to be the daemon's.
func (s Settings) CheckStart(ctx context.Context, runsHere bool) conf.Findings {
	m := s.source.Machine("ResourceManager", runsHere)
	m.Err = s.startErrors()
	m.StopFor(s.access.CheckSystem())
	if s.failover == nil {
		s.store.Check(m)
	} else {
		s.checkFailover(m)
	}
	if s.failover == nil || s.failover.unknownID == nil { // else the addresses may be another ResourceManager's
		listen.CheckPorts(ctx, m, s.plannedPorts())
		s.account.Check(m)
	}
	s.checkTLS(m)
	s.web.Auth.Check(m)
	s.identity.Check(m)
	s.topology.Check(m)
	s.checkLabelStore(ctx, m)
	s.checkStoredQueues(m)
	if s.queues != nil && !s.queues.Rules().AllDimensions {
		m.Notes = append(m.Notes, memoryOnly(s.queues.Rules().Name))
	}
	return m.Findings
}

func (s Settings) checkTLS(m *conf.Machine) {
	host, _, _ := net.SplitHostPort(s.addresses.Web)
	if s.failover != nil && s.failover.unknownID != nil {
		host = listen.Wildcard
	}
	s.webTLS.Check(m, host)
	s.addresses.HTTP.Check(m)
}

// CheckLive reports what only other servers can tell. It follows CheckStart.
func (s Settings) CheckLive(ctx context.Context) conf.Findings {
	m := s.source.Machine("ResourceManager", true)
	s.account.CheckLogin(ctx, m)
	s.identity.CheckLogin(m)
	if s.failover != nil {
		s.failover.zookeeper.CheckLogin(ctx, m)
	}
	return m.Findings
}

func (s Settings) checkFailover(m *conf.Machine) {
	store.CheckTemporary(m)
	s.failover.zookeeper.Check(m)
	if err := store.CheckNoneLeftBehind(s.store); err != nil {
		m.Stop(protocol.FailoverKey, err.Error(), "")
	}
	unknownID, isUnknown := errors.AsType[*unknownIDError](s.failover.unknownID)
	switch {
	case !isUnknown:
	case unknownID.local == 0 && (unknownID.unresolved || !m.IsDaemons): // as on most of a cluster's machines
		m.Note(idKey, "it is not set, and no ResourceManager is known to have an address on this machine", unknownID.fix())
	default:
		m.Stop(idKey, unknownID.problem(), unknownID.fix())
	}
}

// checkLabelStore reads Hadoop's labels as the daemon would, if they are on the local file system.
func (s Settings) checkLabelStore(ctx context.Context, m *conf.Machine) {
	if s.labelStore == nil || !s.core.Sched.Labels || s.labelStore.dir.Scheme != "file" {
		return
	}
	_, err := s.labelStore.labels(ctx)
	if err != nil {
		m.Warn(labelStoreKey, fmt.Sprintf("cannot take over Hadoop's node labels: %v", err), "mend that, or add them with `yarn rmadmin`")
	}
}

// memoryOnly is the note on a scheduler that, as in Hadoop, drops the vcores of every request.
func memoryOnly(scheduler string) *conf.Error {
	note := &conf.Error{
		Problem: "the scheduler counts only memory: a container gets the minimum of vcores whatever it asks for, and they limit nothing",
		Fix:     "to count vcores, use FairScheduler, or CapacityScheduler with DominantResourceCalculator",
	}
	if scheduler == sched.CapacityScheduler {
		note.At.Name = "yarn.scheduler.capacity.resource-calculator"
		note.Fix = "to count vcores, set this to org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	}
	return note
}

// startErrors are the reasons for which Init stops the daemon, before it opens anything. CheckStart reports them too.
func (s Settings) startErrors() error {
	r := s.source.Reader()
	listen.RefuseClashes(r, s.plannedPorts())
	errs := []error{r.Err(), s.access.CheckExposure(context.Background(), "ResourceManager", bindHostKey, s.plannedPorts())}
	if s.failover != nil {
		errs = append(errs, s.failover.zookeeper.CheckPrivacy(context.Background()))
	}
	return errors.Join(errs...)
}
