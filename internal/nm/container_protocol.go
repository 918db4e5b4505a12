package nm

import (
	"context"
	"time"

	"heddle/internal/auth"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// containerProtocol answers ContainerManagementProtocol. The connection's NM token says which application is calling, and a caller
// may touch only that application's containers. Hadoop: ContainerManagerImpl.
type containerProtocol struct {
	manager *containerManager
	tokens  *tokenVerifier
}

// callerOf is the zero identifier, which owns nothing, if the connection has proved no token.
func callerOf(ctx context.Context) auth.NMTokenIdentifier {
	caller, _ := rpc.CallerOf(ctx).Parsed.(auth.NMTokenIdentifier)
	return caller
}

func authorize(caller auth.NMTokenIdentifier, id yarn.ContainerID) error {
	if caller.Attempt.App != id.Attempt.App {
		return yarn.ErrRefused.Errorf("%s belongs to another application than the caller, %s", id, caller.Attempt)
	}
	return nil
}

// Start refuses the whole call, and starts nothing, if a token is forged. Any other refusal is of one container.
func (c containerProtocol) Start(ctx context.Context, requests []yarn.StartRequest) (result yarn.StartResult, err error) {
	rmIdentifier, err := c.tokens.awaitReady()
	if err != nil {
		return result, err
	}
	grants := make([]auth.ContainerTokenIdentifier, len(requests))
	for i, request := range requests {
		if grants[i], err = c.tokens.containerTokenKeys.VerifyContainer(request.Token, c.manager.settings.types); err != nil {
			return result, err
		}
	}
	caller := callerOf(ctx)
	result.ServiceMeta = c.manager.services.Meta()
	for i, grant := range grants {
		err := c.checkContainerToken(caller, grant, rmIdentifier)
		if err == nil {
			err = c.manager.startContainer(grant, requests[i].Launch)
		}
		if err == nil {
			c.tokens.retainNMToken(caller)
		}
		addResult(&result.BatchResult, grant.ID, err)
	}
	if err := c.tokens.checkJournal(); err != nil {
		c.manager.expectRetry(result.Succeeded)
		return yarn.StartResult{}, err
	}
	return result, nil
}

func (c containerProtocol) checkContainerToken(caller auth.NMTokenIdentifier, grant auth.ContainerTokenIdentifier, rmIdentifier int64) error {
	switch now := time.Now(); {
	case grant.Node != c.manager.id:
		return yarn.ErrRefused.Errorf("the token of %s is for node %s, and this is %s", grant.ID, grant.Node, c.manager.id)
	case grant.Expires.Before(now):
		return yarn.ErrRefused.Errorf("the token of %s expired %s ago; if it is new, the machines' clocks differ",
			grant.ID, now.Sub(grant.Expires).Round(time.Millisecond))
	case grant.RMIdentifier != rmIdentifier:
		return yarn.ErrInvalidContainer.Errorf("%s was granted by an earlier ResourceManager; ask for another", grant.ID)
	case grant.Opportunistic:
		return yarn.ErrRefused.Errorf("%s is opportunistic, and this node runs only guaranteed containers", grant.ID)
	}
	return authorize(caller, grant.ID)
}

func addResult(result *yarn.BatchResult, id yarn.ContainerID, err error) {
	if err != nil {
		result.Failed = append(result.Failed, yarn.ContainerFailure{ID: id, Err: err})
	} else {
		result.Succeeded = append(result.Succeeded, id)
	}
}

// Stop returns before the processes have gone. A heartbeat reports when they have.
func (c containerProtocol) Stop(ctx context.Context, ids []yarn.ContainerID) (result yarn.BatchResult, err error) {
	defer c.manager.journal.Flush()
	for _, id := range ids {
		err := authorize(callerOf(ctx), id)
		if err == nil {
			err = c.manager.stopContainer(id)
		}
		addResult(&result, id, err)
	}
	return result, nil
}

func (c containerProtocol) Statuses(ctx context.Context, ids []yarn.ContainerID) (result yarn.StatusResult, err error) {
	for _, id := range ids {
		var status yarn.ContainerStatus
		err := authorize(callerOf(ctx), id)
		if err == nil {
			status, err = c.manager.containerStatus(id)
		}
		if err != nil {
			result.Failed = append(result.Failed, yarn.ContainerFailure{ID: id, Err: err})
		} else {
			result.Statuses = append(result.Statuses, status)
		}
	}
	return result, nil
}
