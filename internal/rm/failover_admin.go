package rm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// These are the calls of HAServiceProtocol, which a standby answers too. Hadoop has them in AdminService.

// activationPoll is how often BecomeActive looks whether an election that was already under way has been won.
const activationPoll = 50 * time.Millisecond

// checkAdmin fails unless the caller is in yarn.admin.acl.
func (h *haService) checkAdmin(ctx context.Context, action string) error {
	access := h.currentAccess()
	user, err := callerUser(ctx, identity.New(access.identity, h.log))
	if err == nil && !access.rules.IsAdmin(user) {
		err = errNotAdmin(yarn.ErrAccessDenied, user.Name, action)
	}
	return err
}

// adminAccess is the settings that say who may use the admin port.
type adminAccess struct {
	rules    acl.Rules
	identity identity.Settings
	policy   identity.Policy
}

// currentAccess reads the files again for each call, on purpose. A standby refuses refreshAdminAcls, so an administrator who
// has been removed could otherwise move the active role until its next restart. If the files have an error, the settings
// from start-up apply.
func (h *haService) currentAccess() adminAccess {
	c, err := h.settings.source.Reload()
	if err == nil {
		r := c.Reader()
		access := adminAccess{readACLRules(r, h.settings.account.Principal), readIdentity(r), readPolicy(r)}
		if r.Err() == nil && r.UsesKerberos() == h.settings.kerberos {
			return access
		}
	}
	return adminAccess{h.settings.aclRules, h.settings.identity, h.settings.policy}
}

// State is getServiceStatus.
func (h *haService) State(ctx context.Context) (protocol.HAState, error) {
	state := protocol.Standby
	if h.answering() != nil {
		state = protocol.Active
	}
	return state, h.checkAdmin(ctx, "getServiceState")
}

// CheckHealth is monitorHealth.
func (h *haService) CheckHealth(ctx context.Context) error {
	if err := h.checkAdmin(ctx, "monitorHealth"); err != nil {
		return err
	}
	return h.checkHealth(ctx)
}

// checkHealth asks whether the active's event loop answers, or whether a standby could take over. For that a standby reads
// its files again, as it would at a takeover.
func (h *haService) checkHealth(ctx context.Context) error {
	if a := h.answering(); a != nil {
		return a.services.loop.checkHealth(ctx)
	}
	if lastErr := h.lastErr.Load(); lastErr != nil && h.settings.failover.automatic {
		return *lastErr
	}
	if s := h.session.Load(); s != nil && !s.Connected() {
		return errors.New("it has lost its connection to ZooKeeper")
	}
	_, err := h.freshSettings()
	return err
}

// transition makes a change of state if the caller may ask for it, and writes its outcome to the audit log.
// Hadoop: AdminService.checkHaStateChange.
func (h *haService) transition(ctx context.Context, action string, by protocol.RequestSource, do func() error) error {
	automatic := h.settings.failover.automatic
	err := h.checkAdmin(ctx, action)
	switch {
	case err != nil:
	case automatic && by == protocol.ByUser:
		err = yarn.ErrAccessDenied.Errorf("Manual failover for this ResourceManager is disallowed, because automatic failover is enabled.")
	case !automatic && by == protocol.ByController:
		err = yarn.ErrAccessDenied.Errorf("a failover controller may not ask for this while %s is false", protocol.AutomaticKey)
	default:
		err = do()
	}
	audit(ctx, h.log, action, err)
	return err
}

// BecomeActive is transitionToActive. It never takes the lock from its holder, who would go on answering until its lease
// ran out.
func (h *haService) BecomeActive(ctx context.Context, by protocol.RequestSource) error {
	return h.transition(ctx, "transitionToActive", by, func() error { return h.awaitActive(ctx) })
}

// awaitActive asks runElections for a session, and waits until this ResourceManager is active or that has failed.
func (h *haService) awaitActive(ctx context.Context) error {
	timeout := time.After(h.settings.failover.lockTimeout())
	activations := h.activations
	answer := make(chan error, 1)
	for h.answering() == nil {
		select {
		case activations <- answer:
			activations = nil // ask only once
			if !h.settings.failover.automatic {
				timeout = nil // the session has a timeout of its own, and its error says more
			}
		case err := <-answer:
			return err
		case <-time.After(activationPoll):
		case <-timeout:
			return fmt.Errorf("another ResourceManager holds the lock, or ZooKeeper is down; %w", errNotActive)
		case <-ctx.Done():
			return errors.Join(ctx.Err(), errNotActive)
		}
	}
	return nil
}

// BecomeStandby is transitionToStandby. It returns once another ResourceManager may take over.
func (h *haService) BecomeStandby(ctx context.Context, by protocol.RequestSource) error {
	return h.transition(ctx, "transitionToStandby", by, func() error {
		if a := h.active.Load(); a != nil {
			a.resign()
			<-a.lockReleased
		}
		return nil
	})
}
