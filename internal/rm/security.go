package rm

import (
	"context"
	"fmt"
	"net"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/identity"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
)

// This file says who the ResourceManager is under Kerberos, and who may connect to its RPC ports.

// readAccount follows the addresses, since _HOST is the host of the client port.
func (s *Settings) readAccount(r *conf.Reader) {
	host, _, _ := net.SplitHostPort(s.addresses.Client)
	s.account = kerberos.ReadAccount(r, protocol.PrincipalKey, prefix+"keytab", host)
	s.addresses.Security.Login = s.account.Login
	s.nodePrincipal = kerberos.ReadExpectedClient(r, protocol.NodePrincipalKey)
	if _, own, _ := kerberos.Split(s.account.Principal); own == "" && s.addresses.Security.Server.Principal() != "" {
		r.Fail(protocol.PrincipalKey, "a service's principal must have a host", "write it like rm/_HOST@EXAMPLE.COM")
	}
	if s.nodePrincipal.Principal() == "" {
		r.Fail(protocol.NodePrincipalKey, "it is not set, so the ResourceManager could not tell a node from any other principal",
			"set it here as on the nodes, such as nm/_HOST@EXAMPLE.COM")
	}
	s.identity.Names.WarnIfUnmapped(r, protocol.PrincipalKey, s.account.Principal)
}

func readIdentity(r *conf.Reader) identity.Settings {
	return identity.ReadSettings(r).WithOwnProxyRules(r, prefix+"proxyuser.")
}

func readPolicy(r *conf.Reader) identity.Policy {
	return identity.ReadPolicy(r,
		identity.ApplicationClient, identity.ApplicationMaster, identity.ResourceTracker, identity.Administration, identity.Failover)
}

// An authorizer decides on each new connection, once its caller is authenticated. Hadoop: Server.authorizeConnection.
type authorizer func(ctx context.Context, caller rpc.Caller, protocol string) error

func (a *activeServices) authorize(ctx context.Context, caller rpc.Caller, name string) error {
	service := protocol.ServiceOf(name)
	from := remoteIP(caller.Remote)
	if service == identity.ApplicationMaster { // the user is an attempt, which has no groups to look up
		return a.serviceACLs.Authorize(service, acl.User{Name: caller.User}, from)
	}
	if service == identity.ResourceTracker && a.settings.kerberos {
		if err := a.checkIsNode(ctx, caller); err != nil || !a.serviceACLs.Enabled() {
			return err
		}
	}
	return authorizeUser(caller, service, a.users, a.serviceACLs)
}

// checkIsNode applies whether or not service ACLs do, unlike in Hadoop, since a node gets the keys that sign tokens.
func (a *activeServices) checkIsNode(ctx context.Context, caller rpc.Caller) error {
	if caller.RealUser != "" {
		return fmt.Errorf("only a node may call the resource tracker, and not through a proxy user such as %s", caller.RealUser)
	}
	if err := a.settings.nodePrincipal.Client(ctx, a.settings.account.Acceptor, caller.User, remoteIP(caller.Remote)); err != nil {
		return fmt.Errorf("only a node may call the resource tracker: %w", err)
	}
	return nil
}

// authorize is for the admin port, which a standby serves too. A standby cannot be refreshed, so it goes by the files as they are now.
func (h *haService) authorize(ctx context.Context, caller rpc.Caller, name string) error {
	if a := h.active.Load(); a != nil {
		return a.services.authorize(ctx, caller, name)
	}
	access := h.currentAccess()
	return authorizeUser(caller, protocol.ServiceOf(name), identity.New(access.identity, h.log), identity.NewServiceACLs(access.policy, h.log))
}

func authorizeUser(caller rpc.Caller, service identity.Service, users *identity.Resolver, services *identity.ServiceACLs) error {
	user, err := identify(caller, users)
	if err != nil {
		return err
	}
	return services.Authorize(service, user, remoteIP(caller.Remote))
}
