package hdfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
	"heddle/internal/pb/ipcpb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// TokenKind is that of an HDFS's delegation tokens.
const TokenKind = "HDFS_DELEGATION_TOKEN"

// haPrefix precedes the name of a nameservice in the service of its tokens. Any other token's service is its NameNode's address.
const haPrefix = "ha-hdfs:"

// GetToken gets a delegation token with the credentials' Login. It returns the zero Token if they have one for this HDFS
// already, or if it has no Kerberos.
func (c *Client) GetToken(ctx context.Context, u yarn.URL, credentials storage.Credentials, renewer string) (yarn.Token, error) {
	f, err := c.open(ctx, u, credentials)
	if err != nil {
		return yarn.Token{}, err
	}
	defer f.Close()
	held, err := c.selectToken(ctx, f.service, credentials.Tokens)
	if err != nil || !held.IsZero() {
		return yarn.Token{}, err
	}
	service := haPrefix + f.service.name
	if !f.service.ha {
		service = c.settings.TokenService(ctx, f.service.addresses[0])
	}
	var reply yarnpb.GetDelegationTokenResponseProto
	err = f.nameNode.call(ctx, "getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: &renewer}, &reply)
	if err != nil || reply.Token == nil {
		return yarn.Token{}, err
	}
	return yarn.Token{Identifier: reply.Token.Identifier, Password: reply.Token.Password, Kind: reply.Token.GetKind(), Service: service}, nil
}

// UsesKMS reports whether the keys of this HDFS's encryption zones are on a key server, which has tokens of its own.
// Hadoop: HdfsKMSUtil.getKeyProviderUri.
func (c *Client) UsesKMS(ctx context.Context, u yarn.URL, credentials storage.Credentials) (bool, error) {
	f, err := c.open(ctx, u, credentials)
	if err != nil {
		return false, err
	}
	defer f.Close()
	defaults, err := f.nameNode.serverDefaults(ctx)
	return strings.HasPrefix(defaults.GetKeyProviderUri(), "kms:") || c.settings.security.hasKMS, err
}

// RenewToken returns the token's new expiry. The credentials' Login must be its renewer.
func (c *Client) RenewToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) (time.Time, error) {
	f, err := c.openIssuer(ctx, credentials, token)
	if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	var reply yarnpb.RenewDelegationTokenResponseProto
	err = f.nameNode.call(ctx, "renewDelegationToken", &yarnpb.RenewDelegationTokenRequestProto{Token: tokenToProto(token)}, &reply)
	if err != nil {
		return time.Time{}, asRenewerError(err)
	}
	return time.UnixMilli(int64(reply.GetNewExpiryTime())), nil
}

// CancelToken ends a token. The credentials' Login must be its owner or its renewer.
func (c *Client) CancelToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) error {
	f, err := c.openIssuer(ctx, credentials, token)
	if err != nil {
		return err
	}
	defer f.Close()
	request := &yarnpb.CancelDelegationTokenRequestProto{Token: tokenToProto(token)}
	return asRenewerError(f.nameNode.call(ctx, "cancelDelegationToken", request, new(hdfspb.Empty)))
}

// openIssuer opens the HDFS that a token's service names. A NameNode renews nothing for a caller who comes with a token.
func (c *Client) openIssuer(ctx context.Context, credentials storage.Credentials, token yarn.Token) (*fileSystem, error) {
	credentials.Tokens = nil
	if name, isHA := strings.CutPrefix(token.Service, haPrefix); isHA {
		if len(c.settings.nameservices[name].addresses) == 0 {
			return nil, fmt.Errorf("the token is for the nameservice %.100q; add it to dfs.nameservices in hdfs-site.xml", name)
		}
		return c.openService(ctx, c.settings.nameservices[name], credentials), nil
	}
	colon := strings.LastIndexByte(token.Service, ':') // Java puts no brackets around an IPv6 address
	port := token.Service[colon+1:]
	if _, err := strconv.ParseUint(port, 10, 16); colon < 1 || err != nil {
		return nil, fmt.Errorf("the token's service %.100q is neither host:port nor %sNAME", token.Service, haPrefix)
	}
	address := net.JoinHostPort(strings.Trim(token.Service[:colon], "[]"), port)
	return c.openService(ctx, nameservice{addresses: []string{address}}, credentials), nil
}

func tokenToProto(t yarn.Token) *ipcpb.TokenProto {
	return &ipcpb.TokenProto{
		Identifier: append([]byte{}, t.Identifier...), Password: append([]byte{}, t.Password...), Kind: &t.Kind, Service: &t.Service,
	}
}

// TokenService names a token of the server at host:port as Hadoop's clients will look for it. A host that cannot be looked up
// keeps its name. Hadoop: SecurityUtil.buildTokenService.
func (s Settings) TokenService(ctx context.Context, address string) string {
	if s.security.serviceByIP {
		if byIP, err := s.servicesByIP(ctx, address); err == nil {
			return byIP[0]
		}
	}
	return strings.ToLower(address)
}

// servicesByIP returns at least one ip:port. IPv4 comes first, as in Java.
func (s Settings) servicesByIP(ctx context.Context, address string) ([]string, error) {
	host, port, _ := net.SplitHostPort(address) // it was made by JoinHostPort
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err == nil && len(ips) == 0 {
		err = errors.New("it has no address")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look up the NameNode %s, by whose address its tokens are named: %w", host, err)
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	var services []string
	for _, ip := range ips {
		services = append(services, ip.Unmap().String()+":"+port)
	}
	return services, nil
}

// selectToken returns the first token that is for an HDFS, or the zero Token. It takes a NameNode's name as well as its address,
// so the client that got the token may have another hadoop.security.token.service.use_ip.
func (c *Client) selectToken(ctx context.Context, service nameservice, tokens []yarn.Token) (yarn.Token, error) {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t yarn.Token) bool { return !isOwnKind(t) })
	services := slices.Clone(service.addresses)
	if service.name != "" {
		services = append(services, haPrefix+service.name)
	}
	matches := func(t yarn.Token) bool {
		return slices.ContainsFunc(services, func(s string) bool { return strings.EqualFold(s, t.Service) })
	}
	if len(tokens) > 0 && !slices.ContainsFunc(tokens, matches) && !service.ha {
		byIP, err := c.settings.servicesByIP(ctx, service.addresses[0])
		if err != nil {
			return yarn.Token{}, err
		}
		services = byIP
	}
	if i := slices.IndexFunc(tokens, matches); i >= 0 {
		return tokens[i], nil
	}
	return yarn.Token{}, nil
}
