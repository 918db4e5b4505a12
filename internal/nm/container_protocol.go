package nm

import (
	"context"
	"net"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// containerProtocol implements ContainerManagementProtocol, by which AMs and the ResourceManager's AM launcher start,
// stop and query containers. By the time a method runs, the connection has proved an NM token; see
// tokenVerifier.nmTokenAuthenticator. That token names the caller's application, and the caller may touch only that
// application's containers. Hadoop: ContainerManagerImpl.
type containerProtocol struct {
	manager *containerManager
	tokens  *tokenVerifier
}

// serveContainers answers on the node's container port until ctx ends. Every connection must prove an NM token.
func serveContainers(ctx context.Context, listener net.Listener, m *containerManager, tokens *tokenVerifier) error {
	config := rpc.ServerConfig{
		Name:         "a NodeManager's container port",
		Tokens:       tokens.nmTokenAuthenticator(m.id),
		RequireToken: true,
		Protections:  m.settings.security.Protections,
		MaxFrame:     m.settings.maxFrame,
		Stats:        &m.stats.calls,
	}
	if m.settings.policy != nil {
		services := identity.NewServiceACLs(m.settings.policy, m.log)
		config.Authorize = func(_ context.Context, caller rpc.Caller, name string) error {
			return services.Authorize(protocol.ServiceOf(name), acl.User{Name: caller.User}, protocol.AddressOf(caller))
		}
	}
	server := rpc.NewServer(config, m.log)
	protocol.ServeContainers(server, m.settings.types, containerProtocol{manager: m, tokens: tokens})
	return server.Serve(ctx, listener)
}

// callerOf returns the NM token that the connection has proved. Without one it returns the zero identifier, whose
// application has no containers.
func callerOf(ctx context.Context) auth.NMTokenIdentifier {
	caller, _ := rpc.CallerOf(ctx).Parsed.(auth.NMTokenIdentifier)
	return caller
}

// authorize checks that a container belongs to the application, though not necessarily the attempt, of the caller's
// NM token. Hadoop: ContainerManagerImpl.authorizeGetAndStopContainerRequest.
func authorize(caller auth.NMTokenIdentifier, id yarn.ContainerID) error {
	if caller.Attempt.App != id.Attempt.App {
		return yarn.ErrRefused.Errorf("%s belongs to another application than the caller, %s", id, caller.Attempt)
	}
	return nil
}

// Start is startContainers. If the signature of any container token is wrong, it refuses the whole call and starts
// nothing. Any other refusal concerns one container. It returns before the containers are localized.
func (p containerProtocol) Start(ctx context.Context, requests []yarn.StartRequest) (result yarn.StartResult, err error) {
	rmIdentifier, err := p.awaitReady()
	if err != nil {
		return result, err
	}
	tokens := make([]auth.ContainerTokenIdentifier, len(requests))
	for i, request := range requests {
		tokens[i], err = p.tokens.containerTokenKeys.VerifyContainer(request.Token, p.manager.settings.types)
		if err != nil {
			return result, err
		}
	}
	caller := callerOf(ctx)
	result.ServiceMeta = p.manager.services.Meta()
	for i, token := range tokens {
		err := p.checkContainerToken(caller, token, rmIdentifier)
		if err == nil {
			err = p.manager.startContainer(token, requests[i].Launch)
		}
		if err == nil {
			p.tokens.retainNMToken(caller)
		}
		addResult(&result.BatchResult, token.ID, err)
	}
	if err := p.manager.store.check(); err != nil {
		p.manager.expectRetry(result.Succeeded)
		return yarn.StartResult{}, err
	}
	return result, nil
}

// awaitReady comes before a call that starts or resizes containers. Such a call needs a journal that can be written,
// so that a restart finds the change, and a registration, which says whose container tokens are good.
func (p containerProtocol) awaitReady() (rmIdentifier int64, err error) {
	if err := p.manager.store.check(); err != nil {
		return 0, err
	}
	return p.tokens.awaitRegistration()
}

// checkContainerToken checks the fields of a container token whose signature has been verified.
// Hadoop: ContainerManagerImpl.authorizeStartAndResourceIncreaseRequest.
func (p containerProtocol) checkContainerToken(
	caller auth.NMTokenIdentifier, token auth.ContainerTokenIdentifier, rmIdentifier int64,
) error {
	now := time.Now()
	switch {
	case token.Node != p.manager.id:
		return yarn.ErrRefused.Errorf("the token of %s is for node %s, and this is %s", token.ID, token.Node, p.manager.id)
	case token.Expires.Before(now):
		return yarn.ErrRefused.Errorf("the token of %s expired %s ago; if it is new, the machines' clocks differ",
			token.ID, now.Sub(token.Expires).Round(time.Millisecond))
	case token.RMIdentifier != rmIdentifier:
		return yarn.ErrInvalidContainer.Errorf("%s was granted by an earlier ResourceManager; ask for another", token.ID)
	case token.Opportunistic:
		return yarn.ErrRefused.Errorf("%s is opportunistic, and this node runs only guaranteed containers", token.ID)
	}
	return authorize(caller, token.ID)
}

// Stop is stopContainers. It returns before the processes have gone; a heartbeat reports when they have.
func (p containerProtocol) Stop(ctx context.Context, ids []yarn.ContainerID) (result yarn.BatchResult, err error) {
	defer p.manager.store.flush()
	for _, id := range ids {
		err := authorize(callerOf(ctx), id)
		if err == nil {
			err = p.manager.stopContainer(id)
		}
		addResult(&result, id, err)
	}
	return result, nil
}

// Statuses is getContainerStatuses.
func (p containerProtocol) Statuses(ctx context.Context, ids []yarn.ContainerID) (result yarn.StatusResult, err error) {
	var running []yarn.ContainerID
	for _, id := range ids {
		var status yarn.ContainerStatus
		var reachable bool
		err := authorize(callerOf(ctx), id)
		if err == nil {
			status, reachable, err = p.manager.containerStatus(id)
		}
		if err != nil {
			result.Failed = append(result.Failed, yarn.ContainerFailure{ID: id, Err: err})
		} else {
			result.Statuses = append(result.Statuses, status)
		}
		if reachable {
			running = append(running, id)
		}
	}
	result.Addresses = p.manager.addressesOf(ctx, running)
	return result, nil
}

// Update is updateContainer and increaseContainersResource, by which an AM passes on a container's new size in a new container
// token. A heartbeat response may have brought the same change already, and applying it twice does no harm.
func (p containerProtocol) Update(ctx context.Context, updates []yarn.Token) (result yarn.BatchResult, err error) {
	rmIdentifier, err := p.awaitReady()
	if err != nil {
		return result, err
	}
	for _, update := range updates {
		token, err := p.tokens.containerTokenKeys.VerifyContainer(update, p.manager.settings.types)
		if err != nil {
			return result, err
		}
		err = p.checkContainerToken(callerOf(ctx), token, rmIdentifier)
		if err == nil {
			err = p.manager.resizeContainer(token.ID, token.Size, token.Version)
		}
		addResult(&result, token.ID, err)
	}
	if err := p.manager.store.check(); err != nil {
		return yarn.BatchResult{}, err
	}
	return result, nil
}

// Signal is signalToContainer.
func (p containerProtocol) Signal(ctx context.Context, signal yarn.ContainerSignal) error {
	if err := authorize(callerOf(ctx), signal.ID); err != nil {
		return err
	}
	return p.manager.signalLiveContainer(signal)
}

// ReInitialize is reInitializeContainer. It returns before anything is fetched.
func (p containerProtocol) ReInitialize(ctx context.Context, request yarn.ReInitializeRequest) error {
	return p.change(ctx, request.ID, "reinitialize", func(c *container) error { return c.reinitialize(request) })
}

// Restart is restartContainer. It returns before the processes have gone.
func (p containerProtocol) Restart(ctx context.Context, id yarn.ContainerID) error {
	return p.change(ctx, id, "restart", (*container).restart)
}

// Rollback is rollbackLastReInitialization.
func (p containerProtocol) Rollback(ctx context.Context, id yarn.ContainerID) error {
	return p.change(ctx, id, "roll back", (*container).rollBack)
}

// Commit is commitLastReInitialization.
func (p containerProtocol) Commit(ctx context.Context, id yarn.ContainerID) error {
	return p.change(ctx, id, "commit", (*container).commit)
}

// Localize is localize. It returns before anything is fetched.
func (p containerProtocol) Localize(ctx context.Context, request yarn.LocalizationRequest) error {
	return p.change(ctx, request.ID, "localize resources for", func(c *container) error { return c.localizeLate(request.Resources) })
}

// change does something to a running container of the caller's, with the lock held, and writes it to the journal.
// Hadoop: ContainerManagerImpl.preReInitializeOrLocalizeCheck.
func (p containerProtocol) change(ctx context.Context, id yarn.ContainerID, verb string, do func(*container) error) error {
	m := p.manager
	if err := authorize(callerOf(ctx), id); err != nil {
		return err
	}
	if err := m.store.check(); err != nil {
		return err
	}
	defer m.store.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return yarn.ErrNodeNotReady.Errorf("node %s is stopping", m.id)
	}
	c := m.live[id]
	if c == nil {
		return m.notRunningError(id)
	}
	if c.app.User != callerOf(ctx).User { // any user may submit under an id that the ResourceManager has forgotten
		return yarn.ErrRefused.Errorf("cannot %s %s: on this node its application's id is still another user's", verb, id)
	}
	err := c.checkChangeable()
	if err == nil {
		err = do(c)
	}
	if err != nil {
		return yarn.ErrRefused.Errorf("cannot %s %s: %v", verb, id, err)
	}
	return nil
}

// LocalizationStatuses is getLocalizationStatuses.
func (p containerProtocol) LocalizationStatuses(ctx context.Context, ids []yarn.ContainerID) (result yarn.LocalizationResult, err error) {
	seen := map[yarn.ContainerID]bool{} // or a short request could ask for a long answer many times over
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id] = true
		var resources []yarn.LocalizationStatus
		err := authorize(callerOf(ctx), id)
		if err == nil {
			resources, err = p.manager.localizationStatuses(id)
		}
		if err != nil {
			result.Failed = append(result.Failed, yarn.ContainerFailure{ID: id, Err: err})
		} else {
			result.Containers = append(result.Containers, yarn.ContainerLocalization{ID: id, Resources: resources})
		}
	}
	return result, nil
}

func addResult(result *yarn.BatchResult, id yarn.ContainerID, err error) {
	if err != nil {
		result.Failed = append(result.Failed, yarn.ContainerFailure{ID: id, Err: err})
	} else {
		result.Succeeded = append(result.Succeeded, id)
	}
}
