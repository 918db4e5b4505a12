//go:build e2e

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/listen"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// A secureCluster has a KDC, and trusts no network. Ann and Bob have tickets, and each a queue of that name which the other may not
// use. Its client is the ResourceManager's own user, who is the administrator.
type secureCluster struct {
	*hdfsCluster
	krb5    *kerberos.Config
	tickets map[string]string // the path of each user's cache
}

// newSecureCluster starts only the KDC.
func newSecureCluster(t *testing.T, o harness.Options) *secureCluster {
	t.Helper()
	const queues = capacityPrefix
	o.Kerberos = true
	o.Queues = map[string]string{
		queues + "root.queues": "ann,bob", queues + "maximum-am-resource-percent": "1",
		queues + "root.acl_submit_applications": " ", queues + "root.acl_administer_queue": " ",
		queues + "queue-mappings": "u:ann:ann",
	}
	for _, user := range []string{harness.Ann, harness.Bob} {
		o.Queues[queues+"root."+user+".capacity"] = "50"
		o.Queues[queues+"root."+user+".acl_submit_applications"] = user
	}
	settings := map[string]string{"yarn.acl.enable": "true", listen.TrustedNetworksKey: "", limitUsers: "true"}
	maps.Copy(settings, o.Settings)
	o.Settings = settings
	c := &secureCluster{hdfsCluster: &hdfsCluster{cluster: newCluster(t, o)}, tickets: map[string]string{}}
	c.launch(c.KDC.Daemon, nil)
	var err error
	c.krb5, err = kerberos.ReadConfig(c.KDC.ConfigFile())
	check(t, err)
	for _, user := range []string{harness.Ann, harness.Bob, harness.YarnUser, harness.HDFSUser} {
		c.kinit(user)
	}
	c.client.Close()
	c.client = protocol.NewApplicationsClient(c.optionsOf(harness.YarnUser))
	return c
}

func (c *secureCluster) kinit(user string, flags ...string) {
	cache, err := c.KDC.Login(user, flags...)
	check(c.t, err)
	c.tickets[user] = cache
	if uid, hasAccount := harness.UIDs[user]; hasAccount && c.UnixUsers {
		check(c.t, os.Chown(cache, uid, -1))
	}
}

func (c *secureCluster) login(user string) *kerberos.Login { return c.krb5.CacheLogin(c.tickets[user]) }

// config is the cluster's, with settings given as key=value.
func (c *secureCluster) config(overrides ...string) *conf.Config {
	config, err := conf.Load(c.ConfDir, overrides)
	check(c.t, err)
	config, err = config.With("hdfs-site.xml")
	check(c.t, err)
	return config
}

func (c *secureCluster) optionsOf(user string) protocol.Options {
	options := c.options(harness.ClientAddress)
	options.Security = rpc.ReadSecurity(c.config().Reader(), protocol.PrincipalKey)
	options.Security.Login = c.login(user)
	return options
}

func (c *secureCluster) clientOf(user string) *protocol.ApplicationsClient {
	client := protocol.NewApplicationsClient(c.optionsOf(user))
	c.t.Cleanup(client.Close)
	return client
}

// as is a program with a user's ticket, or with none if that user has not logged in. It runs under the user's account, if any.
func (c *secureCluster) as(user, program string, args ...string) *exec.Cmd {
	cmd := c.Command(c.t.Context(), program, args...)
	if _, hasAccount := harness.UIDs[user]; hasAccount && c.UnixUsers {
		cmd = c.CommandAs(c.t.Context(), user, program, args...)
	}
	if cache := c.tickets[user]; cache != "" {
		cmd.Env = append(cmd.Env, "KRB5CCNAME="+cache)
	}
	return cmd
}

func (c *secureCluster) heddleAs(user string, status int, args ...string) string {
	c.t.Helper()
	return run(c.t, c.as(user, c.Binary, args...), status)
}

// holding is our command with a token file, and no ticket.
func (c *secureCluster) holding(token yarn.Token, args ...string) *exec.Cmd {
	file := filepath.Join(c.t.TempDir(), "tokens")
	check(c.t, os.WriteFile(file, auth.NewCredentials(token).Bytes(), 0o600))
	cmd := c.as("nobody", c.Binary, args...)
	cmd.Env = append(cmd.Env, auth.TokenFileVariable+"="+file)
	return cmd
}

// curl negotiates with MIT's library, which shares no code with ours. Without a ticket it sends only what the arguments say.
func (c *secureCluster) curl(user, url string, args ...string) (status int, body string) {
	c.t.Helper()
	if c.tickets[user] != "" {
		args = append(args, "--negotiate", "--user", ":")
	}
	args = append(args, "--silent", "--show-error", "--noproxy", "*", "--write-out", "%{http_code}", url)
	output := run(c.t, c.as(user, "curl", args...), 0)
	status, err := strconv.Atoi(output[len(output)-3:])
	check(c.t, err)
	return status, output[:len(output)-3]
}

// wantStatus checks the status of an answer, and returns its body.
func (c *secureCluster) wantStatus(want int, user, url string, args ...string) string {
	c.t.Helper()
	status, body := c.curl(user, url, args...)
	if status != want {
		c.t.Errorf("%s got %d from %s %v, want %d: %.500s", user, status, url, args, want, body)
	}
	return body
}

func (c *secureCluster) restURL(path string) string {
	return "http://" + c.webAddress() + "/ws/v1/cluster/" + path
}

// startSecureHDFS starts a KDC, a NameNode and a DataNode. Everyone may write in /tmp and /user.
func startSecureHDFS(t *testing.T, o harness.Options) *secureCluster {
	t.Helper()
	home, err := harness.HadoopHome(harness.FullHadoop)
	check(t, err)
	settings := allSettings(mapReduceSettings(home), o.Settings)
	o.Settings = settings
	o.HDFS = true
	o.HDFSPermissions = true
	c := newSecureCluster(t, o)
	c.home = home
	c.prepareJVMs()
	t.Setenv("JAVA_TOOL_OPTIONS", os.Getenv("JAVA_TOOL_OPTIONS")+" -Djava.security.krb5.conf="+c.KDC.ConfigFile())
	c.nameNode = c.launch(c.NameNode(t.Context()))
	c.dataNodes = append(c.dataNodes, c.launch(c.DataNode(1)))
	await(t, "the DataNode to register", func() bool { return countInLog(c.nameNode, "Adding new storage ID") > 0 })
	superuser := c.filesOf(harness.HDFSUser)
	for _, dir := range []string{"/tmp/hadoop-yarn/staging/history/done_intermediate", "/user"} {
		check(t, superuser.MkdirAll(dir, os.ModeSticky|0o777))
	}
	return c
}

func (c *secureCluster) pool(overrides ...string) *dfs.Pool {
	return dfs.NewPool(dfs.ReadSettings(c.config(overrides...).Reader()))
}

var defaultRoot = yarn.URL{Port: -1, Path: "/"}

func (c *secureCluster) open(credentials storage.Credentials, overrides ...string) storage.FS {
	files, err := c.pool(overrides...).Open(c.t.Context(), defaultRoot, credentials)
	check(c.t, err)
	return files
}

func (c *secureCluster) filesOf(user string) storage.FS {
	return c.open(storage.Credentials{Login: c.login(user)})
}

func (c *secureCluster) annsHDFSToken(renewer string) yarn.Token {
	tokens, err := c.pool().GetTokens(c.t.Context(), storage.Credentials{Login: c.login(harness.Ann)}, renewer, defaultRoot)
	check(c.t, err)
	return tokens[0]
}
