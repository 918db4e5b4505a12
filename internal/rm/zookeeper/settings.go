package zookeeper

import (
	"fmt"
	"net"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
	"heddle/internal/listen"
)

const (
	rmPrefix   = "yarn.resourcemanager."
	rootKey    = "heddle.resourcemanager.zk-root"
	clusterKey = rmPrefix + "cluster-id"
)

// Settings say where the ensemble is, and how to use it.
type Settings struct {
	security
	servers     []string
	chroot      string
	root        string // all that we write lies here
	hadoopLock  string // where Hadoop's active ResourceManager of this cluster would have its lock
	timeout     time.Duration
	acl         []zk.ACL // nil until a Session has asked for its privateACL
	logins      []string // user:password, for the digest scheme
	requestSize int      // the most bytes in one request

	openByDefault bool // the ACL admits everyone, and the operator has not asked for that
	hasKerberos   bool // on the cluster's RPC ports, whether or not toward ZooKeeper

	// Pause is the time between two attempts, after ZooKeeper or a takeover has failed.
	Pause time.Duration
}

// ReadSettings parses the settings of a cluster with failover.
func ReadSettings(r *conf.Reader, hosts Hosts) Settings {
	s, loggedIn := readEnsemble(r, hosts)
	cluster := r.String(clusterKey, "")
	if cluster == "" || !isPath("/"+cluster) {
		r.Fail(clusterKey, "failover needs a name for the cluster", "set one of letters, digits and dashes, the same at each ResourceManager")
	}
	root := r.String(rootKey, "/heddle")
	if !isPath(root) {
		r.Fail(rootKey, fmt.Sprintf("%q is not a path in ZooKeeper", root), "write one such as /heddle")
	}
	if key := rmPrefix + "zk-state-store.root-node.acl"; r.String(key, "") != "" {
		r.Fail(key, "it asks for fencing by access lists, which is not implemented and is unsafe to ignore",
			"remove it, since every write is fenced anyway, and choose who has access with hadoop.zk.acl")
	}
	s.root = path.Join(s.chroot, root, cluster)
	s.acl, s.openByDefault = readACL(r, s.security, loggedIn)
	return s
}

// ReadEnsemble parses only what a Reader needs, and so serves without failover too.
func ReadEnsemble(r *conf.Reader, hosts Hosts) Settings {
	s, _ := readEnsemble(r, hosts)
	return s
}

func readEnsemble(r *conf.Reader, hosts Hosts) (s Settings, loggedIn bool) {
	servers, chroot := readServers(r)
	election := r.String(rmPrefix+"ha.automatic-failover.zk-base-path", "/yarn-leader-election")
	logins, loggedIn := readLogins(r)
	s = Settings{
		servers: servers, chroot: chroot,
		hadoopLock: path.Join("/", chroot, election, r.String(clusterKey, ""), "ActiveStandbyElectorLock"),
		timeout:    min(r.Millis(eitherKey(r, "timeout-ms"), 10*time.Second, 100*time.Millisecond), 24*time.Hour),
		logins:     logins,
		security:   readSecurity(r, hosts),
		// Half, since the server counts its own wrapping of a request against the limit too.
		requestSize: min(r.Int(rmPrefix+"zk-max-znode-size.bytes", 1<<20, 64<<10, 1<<30), 1<<20) / 2,
		Pause:       r.Millis(eitherKey(r, "retry-interval-ms"), time.Second, time.Millisecond),
	}
	s.hasKerberos = r.UsesKerberos()
	return s, loggedIn
}

// Timeout is the length of session that is asked for, and so the longest that a dead active keeps its lock.
func (s Settings) Timeout() time.Duration { return s.timeout }

func isPath(text string) bool {
	plain, _ := regexp.MatchString(`^/[[:graph:]]+$`, text)
	return plain && path.Clean(text) == text
}

// eitherKey chooses between a setting's two names. Hadoop has moved from one to the other, and for some of them back.
func eitherKey(r *conf.Reader, name string) string {
	own := rmPrefix + "zk-" + name
	common := "hadoop.zk." + name
	ownValue := r.String(own, "")
	commonValue := r.String(common, "")
	if ownValue == "" {
		return common
	}
	if commonValue != "" && commonValue != ownValue {
		r.Warn(common, "ignored, since "+own+" is set too", "")
	}
	return own
}

// readServers reads host:port,host:port/chroot.
func readServers(r *conf.Reader) (servers []string, chroot string) {
	key := eitherKey(r, "address")
	hosts, chroot, _ := strings.Cut(r.String(key, ""), "/")
	if chroot != "" {
		chroot = "/" + strings.TrimSuffix(chroot, "/")
	}
	for _, server := range conf.SplitList(hosts) {
		host, number, ok := listen.SplitAddress(server, "2181")
		if !ok {
			r.Fail(key, fmt.Sprintf("%q is not an address", server), "write host:port, with commas between them")
		}
		servers = append(servers, net.JoinHostPort(host, number))
	}
	if len(servers) == 0 || chroot != "" && !isPath(chroot) {
		r.Fail(key, "failover needs the address of ZooKeeper", "list its servers, such as zk1:2181,zk2:2181,zk3:2181, and any /chroot last")
	}
	return servers, chroot
}

// readList reads a list that @path may leave to a file. Hadoop: ZKUtil.resolveConfIndirection.
func readList(r *conf.Reader, key, text string) (items []string, readable bool) {
	if name, indirect := strings.CutPrefix(text, "@"); indirect {
		content, err := os.ReadFile(strings.TrimSpace(name))
		if err == nil {
			content, err = bom.Decode(content, encoding.Nop)
		}
		if err != nil {
			r.Fail(key, err.Error(), "name a file that this user can read")
			return nil, false
		}
		text = string(content)
	}
	return conf.SplitList(text), true
}

// readLogins quotes nothing in its errors, as any part may be a password. A file that cannot be read counts as given,
// so that one mistake is one error.
func readLogins(r *conf.Reader) (logins []string, given bool) {
	key, text := readAuth(r)
	items, readable := readList(r, key, text)
	for _, item := range items {
		login, digest := strings.CutPrefix(item, "digest:")
		if !digest || !strings.Contains(login, ":") {
			r.Fail(key, "an entry is not a login of the digest scheme", "write digest:USER:PASSWORD, or for SASL set "+principalKey)
		}
		logins = append(logins, login)
	}
	return logins, len(logins) > 0 || !readable
}

// readAuth asks the credential providers first. A ResourceManager that keeps nothing in them need not be able to read them.
func readAuth(r *conf.Reader) (key, text string) {
	key = eitherKey(r, "auth")
	for _, name := range []string{rmPrefix + "zk-auth", "hadoop.zk.auth"} {
		password, err := r.Config().Password(name)
		if err != nil {
			r.Warn(key, "the credential providers are not asked for it: "+err.Error(), "")
			return key, r.String(key, "")
		}
		if password != "" {
			return name, password
		}
	}
	if r.String(key, "") != "" {
		r.Fail(key, "it is in clear text, which hadoop.security.credential.clear-text-fallback forbids", r.Config().PasswordAdvice(key))
	}
	return key, ""
}
