package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"heddle/internal/listen"
	"heddle/internal/rm/core"
	"heddle/internal/rm/renewal"
	"heddle/internal/rm/session"
	"heddle/internal/rm/topology"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// resourceTrackerService serves ResourceTracker, the protocol in which NodeManagers register, send heartbeats and
// unregister. Hadoop: ResourceTrackerService.
type resourceTrackerService struct {
	sched        sched.Settings
	types        yarn.ResourceTypes
	access       listen.Access
	rmIdentifier int64 // a node accepts only the container tokens that carry it

	loop      *eventLoop
	sessions  *session.Nodes
	clock     *livenessClock
	secrets   secretManagers
	renewer   *renewal.Renewer // nil without Kerberos
	racks     *topology.Resolver
	nodesList *nodesListManager
	log       *slog.Logger
}

// RegisterNode opens a session for the node, and gives it the master keys with which it checks container tokens and
// NM tokens. Hadoop: ResourceTrackerService.registerNodeManager.
func (t *resourceTrackerService) RegisterNode(
	ctx context.Context, request yarn.RegisterNodeManagerRequest,
) (yarn.RegisterNodeManagerResponse, error) {
	if err := t.checkNode(&request); err != nil {
		return t.refuse(err), nil
	}
	var attributesRefusal string
	request.Attributes, attributesRefusal = checkAttributes(request.Attributes)
	rack := t.racks.Rack(request.ID.Host)
	exclusion, release, err := t.nodesList.checkRegistration(ctx, request.ID)
	if err != nil {
		return yarn.RegisterNodeManagerResponse{}, err
	}
	defer release()

	s := t.sessions.Open(t.clock.now(), &request)
	defer s.Unlock()
	// The session has replaced any earlier one, so the core must hear of it even if the node hangs up.
	joined := core.NodeRegistered{Session: s.ID, Registration: &request, Rack: rack, Excluded: exclusion}
	size, err := call(context.WithoutCancel(ctx), t.loop, joined)
	switch {
	case errors.Is(err, yarn.ErrRefused):
		s.Close()
		return t.refuse(err), nil
	case err != nil:
		return yarn.RegisterNodeManagerResponse{}, err
	}
	response := yarn.RegisterNodeManagerResponse{
		ContainerTokenKey: t.secrets.containerToken.Keys().Current,
		NMTokenKey:        t.secrets.nmToken.Keys().Current,
		RMIdentifier:      t.rmIdentifier,
		RMVersion:         yarn.HadoopVersion,
		Size:              size,
	}
	response.LabelAccepted, response.Diagnostics = t.checkLabel(request.Label)
	response.AttributesAccepted = request.Attributes != nil
	response.Diagnostics = joinRefusals(response.Diagnostics, attributesRefusal)
	return response, nil
}

// checkNode refuses a node that the cluster could not use, or should not.
func (t *resourceTrackerService) checkNode(node *yarn.RegisterNodeManagerRequest) error {
	if smallest := t.sched.MinSize; !smallest.FitsIn(node.Size) {
		return fmt.Errorf("%v offers %v, less than the smallest container, %v: give it more, or lower %s",
			node.ID, t.types.Format(node.Size), t.types.Format(smallest), t.sched.MinSizeKey(node.Size))
	}
	// A node that runs as root checks this itself, but the ResourceManager may serve more people than it knows of.
	if node.AsRoot && t.access.ServesOthers() {
		return t.access.RootNodeRefusal()
	}
	return nil
}

// refuse tells a node that is registering to shut down.
func (t *resourceTrackerService) refuse(reason error) yarn.RegisterNodeManagerResponse {
	t.log.Warn("node refused", "reason", reason)
	return yarn.RegisterNodeManagerResponse{Action: yarn.NodeActionShutdown, Diagnostics: reason.Error()}
}

// Heartbeat passes a node's report to the core if it has changed, and returns the heartbeat response without waiting for
// the core. It takes ownership of request.Containers. Hadoop: ResourceTrackerService.nodeHeartbeat.
func (t *resourceTrackerService) Heartbeat(ctx context.Context, request yarn.NodeHeartbeatRequest) (yarn.NodeHeartbeatResponse, error) {
	s := t.sessions.Heard(t.clock.now(), request.ID)
	if s == nil {
		return session.ResyncUnknown(request.ID), nil
	}
	s.Lock()
	defer s.Unlock()
	if response := s.CheckResponseID(request.ResponseID); response != nil {
		return *response, nil
	}
	var attributesRefusal string
	request.Attributes, attributesRefusal = checkAttributes(request.Attributes)
	digest, needed := s.NeedsReport(&request)
	if needed {
		report := request // a copy, so that only a reported heartbeat moves to the heap
		err := t.loop.notify(ctx, core.NodeHeartbeat{Session: s.ID, Heartbeat: &report})
		if err != nil {
			return yarn.NodeHeartbeatResponse{}, err
		}
		s.MarkReported(digest)
	} else {
		recycleHeartbeat(&request)
	}
	extras := session.Extras{
		ContainerTokenKey: keyToAnnounce(t.secrets.containerToken, request.ContainerTokenKeyID),
		NMTokenKey:        keyToAnnounce(t.secrets.nmToken, request.NMTokenKeyID),
	}
	if t.renewer != nil {
		if len(request.KeepAlive) > 0 {
			t.renewer.KeepAlive(request.KeepAlive)
		}
		extras.TokenSequenceNo, extras.SystemCredentials = t.renewer.SystemCredentials(request.TokenSequenceNo)
	}
	extras.LabelAccepted, extras.Diagnostics = t.checkLabel(request.Label)
	extras.AttributesAccepted = request.Attributes != nil
	extras.Diagnostics = joinRefusals(extras.Diagnostics, attributesRefusal)
	return *s.Respond(&request, &extras), nil
}

// checkLabel answers a node that has named its own partition. The label is nil if it has not.
func (t *resourceTrackerService) checkLabel(label *string) (accepted bool, diagnostics string) {
	if label == nil {
		return false, ""
	}
	var err error
	t.loop.read(func(c *core.Core) { err = c.AcceptsLabel(*label) })
	if err != nil {
		return false, err.Error()
	}
	return true, ""
}

// checkAttributes returns the attributes that a node has reported, or nil and the reason if it may not have them. A node can set only
// distributed ones, so it cannot pass for one that an operator has described.
func checkAttributes(reported *yarn.NodeAttributes) (accepted *yarn.NodeAttributes, refusal string) {
	if reported == nil {
		return nil, ""
	}
	if _, err := yarn.NewNodeAttributes(yarn.PrefixDistributed, *reported); err != nil {
		return nil, err.Error()
	}
	return reported, ""
}

func joinRefusals(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// UnregisterNode is the last call of a node that is stopping. Hadoop: ResourceTrackerService.unRegisterNodeManager.
func (t *resourceTrackerService) UnregisterNode(ctx context.Context, id yarn.NodeID) error {
	s := t.sessions.Find(id)
	if s == nil {
		return nil
	}
	s.Lock()
	defer s.Unlock()
	s.Close()
	_, err := call(context.WithoutCancel(ctx), t.loop, core.NodeRemoved{Session: s.ID})
	return err
}
