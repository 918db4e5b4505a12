package yarnclient

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// FileSystemsKey lists further file systems for which every application gets delegation tokens.
const FileSystemsKey = "heddle.client.token-file-systems"

const lookupTimeout = 5 * time.Second

func readFileSystems(r *conf.Reader, files dfs.Settings) (urls []yarn.URL) {
	for _, text := range r.List(FileSystemsKey, "") {
		u, err := files.Locate(text)
		if err != nil || !strings.Contains(text, "://") {
			r.Fail(FileSystemsKey, "one of its items is not a URL", "list file systems such as hdfs://host:8020")
		}
		urls = append(urls, u)
	}
	return urls
}

// readTokens takes the tokens that this process was given, which stand in for a ticket. Without Kerberos nothing needs them, so a
// file that cannot be read is passed over.
func (s *Settings) readTokens() error {
	credentials, err := auth.EnvironmentCredentials()
	if err != nil && s.Security.Kerberos {
		return err
	}
	s.Tokens = credentials.Tokens()
	hasTicket := s.Credentials().HasLogin()
	ofRMs := slices.DeleteFunc(slices.Clone(s.Tokens), func(t yarn.Token) bool { return t.Kind != auth.DelegationTokenKind })
	if i := slices.IndexFunc(ofRMs, s.isOwnRMs); i >= 0 {
		s.RMToken = ofRMs[i]
	} else if len(ofRMs) == 1 && s.Security.Kerberos && !hasTicket { // its client may know the ResourceManager by another address
		s.RMToken = ofRMs[0]
	}
	if identifier, err := auth.ParseDelegationToken(s.RMToken.Identifier); err == nil && identifier.Owner != "" {
		s.User = s.names.ShortOrWhole(identifier.Owner)
	}
	return nil
}

// isOwnRMs reports whether a token's service names one of this cluster's ResourceManagers. Hadoop: RMDelegationTokenSelector.
func (s Settings) isOwnRMs(token yarn.Token) bool {
	services := strings.Split(strings.ToLower(token.Service), ",")
	addresses := s.AtEachRM(s.Client)
	if slices.ContainsFunc(addresses, func(address string) bool { return slices.Contains(services, strings.ToLower(address)) }) {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	return slices.ContainsFunc(addresses, func(address string) bool {
		host, port, _ := net.SplitHostPort(address)
		ips, _ := net.DefaultResolver.LookupHost(ctx, host) // the call itself will say that the host is unknown
		return slices.ContainsFunc(ips, func(ip string) bool { return slices.Contains(services, ip+":"+port) })
	})
}

// Credentials are those with which this client uses file systems.
func (s Settings) Credentials() storage.Credentials {
	return storage.Credentials{User: s.User, Tokens: s.Tokens, Login: s.Security.Login, Proxy: s.RealUser != "" && s.RealUser != s.User}
}

// AddTokens gives an application under Kerberos the delegation tokens that stand in for its user's ticket: for the
// ResourceManager, for the site's file systems, and for those of the URLs. The ResourceManager is their renewer.
//
// The tokens that this process was given are passed on, and serve in place of new ones.
func (c *Client) AddTokens(ctx context.Context, s Site, submission *yarn.Submission, urls []yarn.URL) error {
	if !s.Security.Kerberos {
		return nil
	}
	host, _, _ := net.SplitHostPort(s.Client)
	renewer := kerberos.ExpandHost(ctx, s.Security.Server.Principal(), host)
	if renewer == "" {
		return Invalidf("yarn.resourcemanager.principal is not set, so the application's tokens would have no renewer; set it in yarn-site.xml")
	}
	tokens := slices.DeleteFunc(slices.Clone(s.Tokens), func(t yarn.Token) bool { return t.Service == "" || t.Kind == auth.AMRMTokenKind })
	submission.KeepTokens = len(tokens) > 0 // whoever gave them may still need them
	if s.RMToken.IsZero() {
		token, err := c.RM.GetDelegationToken(ctx, renewer)
		if err != nil {
			return fmt.Errorf("cannot get a delegation token of the ResourceManager: %w", err)
		}
		token.Service = s.rmTokenService(ctx)
		tokens = append(tokens, token)
	}
	urls = slices.Concat([]yarn.URL{{Port: -1, Path: "/"}, s.Staging}, s.fileSystems, urls)
	if s.Logs.Enabled {
		urls = append(urls, s.Logs.Root)
	}
	more, err := s.Pool.GetTokens(ctx, s.Credentials(), renewer, urls...)
	if err != nil {
		return err
	}
	submission.AM.Credentials = auth.NewCredentials(append(tokens, more...)...).Bytes()
	return nil
}

// rmTokenService names a token as Hadoop's clients will look for it: by every ResourceManager's address, with commas between.
// Hadoop: ClientRMProxy.getRMDelegationTokenService.
func (s Site) rmTokenService(ctx context.Context) string {
	var services []string
	for _, address := range s.AtEachRM(s.Client) {
		services = append(services, s.Files.TokenService(ctx, address))
	}
	return strings.Join(services, ",")
}
