package rm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/auth/identity"
	"heddle/internal/protocol"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

type registry func(protocol string, methods rpc.Methods)

func (f registry) Register(protocol string, methods rpc.Methods) { f(protocol, methods) }

// wrapping registers, in place of each method, what wrap makes of it.
func wrapping(server protocol.Registry, wrap func(name string, method rpc.Method) rpc.Method) protocol.Registry {
	return registry(func(protocol string, methods rpc.Methods) {
		wrapped := rpc.Methods{}
		for name, method := range methods {
			wrapped[name] = wrap(name, method)
		}
		server.Register(protocol, wrapped)
	})
}

func (s Settings) errStandby() error {
	return &rpc.Error{Class: wire.ExceptionClass(yarn.ErrStandby), Message: "ResourceManager " + s.addresses.ID + " is not Active!"}
}

// guarded lets neither an answer nor a refusal out unless the term still holds once it has been made.
func (a *activeTerm) guarded(server protocol.Registry) protocol.Registry {
	return wrapping(server, func(_ string, method rpc.Method) rpc.Method {
		return func(ctx context.Context, request []byte) (proto.Message, error) {
			if a.mayAnswer() {
				if reply, err := method(ctx, request); a.mayAnswer() {
					return a.guardPages(reply, a.mayAnswer), err
				}
			}
			return nil, a.settings.errStandby()
		}
	})
}

// guardPages is for a reply that is made only after its method has returned.
func (d *activeServices) guardPages(reply proto.Message, mayAnswer func() bool) proto.Message {
	paged, ok := reply.(rpc.Paged)
	if !ok {
		return reply
	}
	return rpc.Paged{Message: paged.Message, Pages: func(yield func(proto.Message, error) bool) {
		for page, err := range paged.Pages {
			if !mayAnswer() {
				break
			}
			if !yield(page, err) {
				return
			}
		}
		if !mayAnswer() {
			yield(nil, d.settings.errStandby())
		}
	}}
}

// authenticate must not call a token invalid that a successor has issued, since its AM would give up.
func (a *activeTerm) authenticate(identifier []byte) (rpc.Identity, error) {
	if who, err := a.ams.authenticate(identifier); a.mayAnswer() {
		return who, err
	}
	return rpc.Identity{}, a.settings.errStandby()
}

// forwarding takes only the names of the admin port's methods, and sends each call to the period that is active by then.
func (p *haService) forwarding(server protocol.Registry) protocol.Registry {
	return wrapping(server, func(name string, _ rpc.Method) rpc.Method {
		return func(ctx context.Context, request []byte) (proto.Message, error) {
			if a := p.answering(); a != nil {
				return a.adminMethods[name](ctx, request)
			}
			return nil, p.settings.errStandby()
		}
	})
}

// checkAdmin goes by the files as they are now if they can be read, since nobody can refresh a standby.
func (p *haService) checkAdmin(ctx context.Context, action string) error {
	rules, users := p.settings.aclRules, p.settings.identity
	if c, err := p.settings.source.Reload(); err == nil {
		r := c.Reader()
		if freshRules, freshUsers := readACLRules(r), identity.ReadSettings(r); r.Err() == nil {
			rules, users = freshRules, freshUsers
		}
	}
	by := protocol.CallerOf(ctx)
	user, err := identity.New(users, p.log).User(by.User, by.RealUser, remoteIP(by.Remote))
	if err == nil && !rules.IsAdmin(user) {
		err = yarn.ErrAccessDenied.Errorf("User %s doesn't have permission to call '%s': add them to yarn.admin.acl", user.Name, action)
	}
	return err
}

func (p *haService) state() protocol.PeerState {
	if p.answering() != nil {
		return protocol.Active
	}
	return protocol.Standby
}

func (p *haService) State(ctx context.Context) (protocol.PeerState, error) {
	return p.state(), p.checkAdmin(ctx, "getServiceState")
}

func (p *haService) CheckHealth(ctx context.Context) error {
	if err := p.checkAdmin(ctx, "monitorHealth"); err != nil {
		return err
	}
	return p.checkHealth(ctx)
}

// checkHealth asks of a standby whether it could take over.
func (p *haService) checkHealth(ctx context.Context) error {
	if a := p.answering(); a != nil {
		return a.checkLoop(ctx)
	}
	if lastErr := p.lastErr.Load(); lastErr != nil && p.settings.failover.automatic {
		return *lastErr
	}
	if s := p.session.Load(); s != nil && !s.Connected() {
		return errors.New("it has lost its connection to ZooKeeper")
	}
	_, err := p.freshSettings()
	return err
}

// transition checks who asks, and logs what came of it. Hadoop: AdminService.checkHaStateChange.
func (p *haService) transition(ctx context.Context, action string, by protocol.Requester, do func() error) error {
	err := p.checkAdmin(ctx, action)
	switch automatic := p.settings.failover.automatic; {
	case err != nil:
	case automatic && by == protocol.ByUser:
		err = yarn.ErrAccessDenied.Errorf("Manual failover for this ResourceManager is disallowed, because automatic failover is enabled.")
	case !automatic && by == protocol.ByController:
		err = yarn.ErrAccessDenied.Errorf("a failover controller may not ask for this while %s is false", protocol.AutomaticKey)
	default:
		err = do()
	}
	(&activeServices{log: p.log}).audit(ctx, action, err)
	return err
}

// BecomeActive never takes the lock from its holder, who would go on answering until its lease ran out.
func (p *haService) BecomeActive(ctx context.Context, by protocol.Requester) error {
	return p.transition(ctx, "transitionToActive", by, func() error {
		giveUp := time.After(p.lockTimeout())
		activations, answer := p.activations, make(chan error, 1)
		for p.answering() == nil {
			select {
			case activations <- answer:
				if activations = nil; !p.settings.failover.automatic {
					giveUp = nil // the attempt has a limit of its own, and a better reason
				}
			case err := <-answer:
				return err
			case <-time.After(50 * time.Millisecond): // it may be in the election already
			case <-giveUp:
				return fmt.Errorf("another ResourceManager holds the lock, or ZooKeeper is down; %w", errNotActive)
			case <-ctx.Done():
				return errors.Join(ctx.Err(), errNotActive)
			}
		}
		return nil
	})
}

// BecomeStandby returns once another may take over.
func (p *haService) BecomeStandby(ctx context.Context, by protocol.Requester) error {
	return p.transition(ctx, "transitionToStandby", by, func() error {
		if a := p.active.Load(); a != nil {
			a.resign()
			<-a.lockReleased
		}
		return nil
	})
}
