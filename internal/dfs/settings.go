package dfs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/yarn"
)

const (
	keyDefault  = "fs.defaultFS"
	defaultPort = "8020"
)

// Settings say where the NameNodes are, and how long to wait for them.
type Settings struct {
	defaultFS    yarn.URL
	nameservices map[string][]string // the NameNodes of each
	byHostname   bool                // DataNodes are reached by name, not by address

	connectTimeout, socketTimeout time.Duration
	retries                       int
	retryInterval                 time.Duration
}

// ReadSettings reads the settings of Hadoop's HDFS client that apply here.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		defaultFS:      readDefault(r),
		nameservices:   map[string][]string{},
		byHostname:     r.Bool("dfs.client.use.datanode.hostname", false),
		connectTimeout: r.Millis("ipc.client.connect.timeout", 20*time.Second, 0),
		socketTimeout:  cmp.Or(r.Millis("dfs.client.socket-timeout", time.Minute, 0), time.Minute),
		retries:        r.Int("ipc.client.connect.max.retries", 10, 0, math.MaxInt32),
		retryInterval:  r.Millis("ipc.client.connect.retry.interval", time.Second, 0),
	}
	for _, service := range r.List("dfs.nameservices", "") {
		s.nameservices[service] = readNameservice(r, service)
	}
	return s
}

// readDefault also takes the old forms, "local" and a NameNode's bare host:port. Hadoop: FileSystem.fixName.
func readDefault(r *conf.Reader) yarn.URL {
	text := r.String(keyDefault, "file:///")
	switch {
	case text == "local":
		text = "file:///"
	case !strings.Contains(text, "/"):
		text = "hdfs://" + text
	}
	return readURL(r, keyDefault, text)
}

func readNameservice(r *conf.Reader, service string) (addresses []string) {
	key := "dfs.namenode.rpc-address." + service
	for _, id := range r.List("dfs.ha.namenodes."+service, "") {
		addresses = append(addresses, readNameNodes(r, key+"."+id)...)
	}
	if addresses == nil {
		return readNameNodes(r, key)
	}
	return addresses
}

// readNameNodes only warns of a bad address, since its nameservice may be one that nothing uses.
func readNameNodes(r *conf.Reader, key string) (addresses []string) {
	for _, text := range r.List(key, "") {
		host, number, ok := listen.SplitAddress(text, defaultPort)
		if !ok {
			r.Warn(key, fmt.Sprintf("%q is not an address, so this NameNode is never asked", text), "write host:port")
			continue
		}
		addresses = append(addresses, net.JoinHostPort(host, number))
	}
	return addresses
}

// Export gives the properties from which ReadSettings makes the same settings on another machine.
func Export(c *conf.Config) map[string]string {
	return Values(c, keyDefault, "dfs.nameservices", "dfs.ha.namenodes.", "dfs.namenode.rpc-address.",
		"dfs.client.use.datanode.hostname", "dfs.client.socket-timeout", "ipc.client.connect.")
}

// Values gives the properties whose names have one of the prefixes.
func Values(c *conf.Config, prefixes ...string) map[string]string {
	values := map[string]string{}
	for _, prefix := range prefixes {
		for _, p := range c.Prefix(prefix) {
			values[p.Name] = p.Value
		}
	}
	return values
}

// ReadURL reads a setting that has a built-in default and holds what Hadoop calls a Path.
func ReadURL(r *conf.Reader, key string) yarn.URL {
	return readURL(r, key, r.String(key, "${"+key+"}"))
}

func readURL(r *conf.Reader, key, text string) yarn.URL {
	u, err := parseURL(text)
	if err != nil {
		r.Fail(key, "its host or port is not valid", "write it as hdfs://host:8020/path")
	}
	return u
}

// parseURL reads what Hadoop calls a Path: scheme and host are optional, and the rest is taken as it is written, with
// no percent-decoding.
func parseURL(text string) (yarn.URL, error) {
	u := yarn.URL{Port: -1, Path: text}
	if scheme, rest, found := strings.Cut(text, ":"); found && !strings.Contains(scheme, "/") {
		u.Scheme = strings.ToLower(scheme)
		u.Path = rest
	}
	if rest, found := strings.CutPrefix(u.Path, "//"); found {
		authority, path, _ := strings.Cut(rest, "/")
		parsed, err := url.Parse("//" + authority)
		if err != nil {
			return u, fmt.Errorf("%q has no valid host and port; write hdfs://host:8020/path", text)
		}
		u.Host = parsed.Hostname()
		u.Path = "/" + path
		if number, err := strconv.ParseInt(parsed.Port(), 10, 32); err == nil {
			u.Port = int32(number)
		}
	}
	return u, nil
}

// Locate reads a name that a user has typed: a URL if it has "://", and else a path on this machine.
func (s Settings) Locate(name string) (yarn.URL, error) {
	if scheme, _, found := strings.Cut(name, "://"); found && !strings.Contains(scheme, "/") {
		u, err := parseURL(name)
		return s.Resolve(u), err
	}
	path, err := filepath.Abs(name)
	return yarn.URL{Scheme: "file", Port: -1, Path: path}, err
}

// Resolve completes a URL from fs.defaultFS, as Hadoop's FileSystem.get does.
func (s Settings) Resolve(u yarn.URL) yarn.URL {
	u.Scheme = cmp.Or(strings.ToLower(u.Scheme), s.defaultFS.Scheme)
	if u.Scheme == s.defaultFS.Scheme && u.Host == "" {
		u.Host, u.Port = s.defaultFS.Host, s.defaultFS.Port
	}
	return u
}

// Describe names a file in a message. It leaves out the user information, which may hold a password.
func Describe(u yarn.URL) string {
	if u.Port > 0 {
		u.Host = net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port)))
	}
	return u.Scheme + "://" + u.Host + u.Path
}

// WarnIfUnusable warns at key if u lies on a file system that cannot be opened. lost says what fails then.
func (s Settings) WarnIfUnusable(r *conf.Reader, key string, u yarn.URL, lost string) {
	u = s.Resolve(u)
	if u.Scheme == "file" {
		return
	}
	if _, err := s.nameNodes(u); err != nil {
		r.Warn(key, lost+": "+err.Error(), "")
	}
}

// WarnIfDefaultIsUnusable is for a node, which fetches applications' files from there.
func (s Settings) WarnIfDefaultIsUnusable(r *conf.Reader) {
	s.WarnIfUnusable(r, keyDefault, s.defaultFS, "a container whose files are staged there fails, since nodes cannot read them")
}

func (s Settings) nameNodes(u yarn.URL) ([]string, error) {
	addresses, known := s.nameservices[u.Host]
	switch {
	case u.Scheme != "hdfs":
		return nil, fmt.Errorf("the scheme %q is not supported; use hdfs://, or a file:// path that every node can reach", u.Scheme)
	case u.Host == "":
		return nil, errors.New("it names no NameNode; write hdfs://host:port/path, or set " + keyDefault)
	case known && len(addresses) == 0:
		return nil, fmt.Errorf("the nameservice %[1]s has no NameNode; set dfs.ha.namenodes.%[1]s and "+
			"dfs.namenode.rpc-address.%[1]s.* in hdfs-site.xml", u.Host)
	case known:
		return addresses, nil
	case u.Port > 0:
		return []string{net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port)))}, nil
	}
	return []string{net.JoinHostPort(u.Host, defaultPort)}, nil
}
