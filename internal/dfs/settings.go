package dfs

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs/hadoopclient"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/s3"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/viewfs"
	"heddle/internal/yarn"
)

const (
	keyDefault = "fs.defaultFS"
	hdfsClass  = "org.apache.hadoop.hdfs.DistributedFileSystem"
)

// Settings hold the default file system, and the settings of every scheme.
type Settings struct {
	config     *conf.Config
	defaultFS  yarn.URL
	hdfs       hdfs.Settings
	s3         s3.Settings
	viewfs     viewfs.Settings
	hadoop     hadoopclient.Settings
	kerberos   bool
	customHDFS bool // the site has given hdfs:// to another class, such as ViewFileSystemOverloadScheme
}

// ReadSettings needs hdfs-site.xml among r's files.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{config: r.Config(), defaultFS: readDefault(r), hdfs: hdfs.ReadSettings(r), s3: s3.ReadSettings(r)}
	s.customHDFS = cmp.Or(r.String("fs.hdfs.impl", ""), hdfsClass) != hdfsClass
	s.viewfs = viewfs.ReadSettings(r, s.Resolve)
	s.hadoop = hadoopclient.ReadSettings(r)
	s.kerberos = r.UsesKerberos()
	return s
}

// Kerberos reports whether file systems need a login or tokens, and not only a user's name.
func (s Settings) Kerberos() bool { return s.kerberos }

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
// no percent-decoding. User information is kept, as in abfs://container@account, unless it has a password.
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
			return u, errors.New("its host or port is not valid; write it as hdfs://host:8020/path")
		}
		u.Host = parsed.Hostname()
		if _, hasPassword := parsed.User.Password(); !hasPassword {
			u.UserInfo = parsed.User.Username()
		}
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

// LocatePath reads what Hadoop calls a Path, which is on the default file system unless it has a scheme.
func (s Settings) LocatePath(text string) (yarn.URL, error) {
	u, err := parseURL(text)
	return s.Resolve(u), err
}

// Resolve completes a URL from fs.defaultFS, as Hadoop's FileSystem.get does.
func (s Settings) Resolve(u yarn.URL) yarn.URL {
	u.Scheme = cmp.Or(strings.ToLower(u.Scheme), s.defaultFS.Scheme)
	if u.Scheme == s.defaultFS.Scheme && u.Host == "" {
		u.UserInfo = s.defaultFS.UserInfo
		u.Host = s.defaultFS.Host
		u.Port = s.defaultFS.Port
	}
	return u
}

// Target completes a URL, and follows it through a mount table to the file system that holds the file. Where only Hadoop's
// client can do that, the URL stays on viewfs://. With an error, it also returns the completed URL.
func (s Settings) Target(u yarn.URL) (yarn.URL, error) {
	u = s.Resolve(u)
	if u.Scheme != viewfs.Scheme {
		return u, nil
	}
	target, err := s.viewfs.Target(u)
	if errors.Is(err, storage.ErrNeedsHadoopClient) {
		return u, nil
	}
	return target, err
}

// OnHDFS is Target for a file that the native HDFS client can reach.
func (s Settings) OnHDFS(u yarn.URL) (target yarn.URL, ok bool) {
	target, err := s.Target(u)
	return target, err == nil && target.Scheme == "hdfs" && !s.customHDFS
}

// Describe names a file in a message. It leaves out user information that has a password.
func Describe(u yarn.URL) string {
	if u.Port > 0 {
		u.Host = net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port)))
	}
	if u.UserInfo != "" && !strings.Contains(u.UserInfo, ":") {
		u.Host = u.UserInfo + "@" + u.Host
	}
	return u.Scheme + "://" + u.Host + u.Path
}

// WarnIfUnusable warns at key if u lies on a file system that cannot be opened. lost says what fails then.
func (s Settings) WarnIfUnusable(r *conf.Reader, key string, u yarn.URL, lost string) {
	files, err := NewPool(s).Open(context.Background(), u, storage.Credentials{})
	if err != nil {
		r.Warn(key, lost+": "+err.Error(), "")
		return
	}
	files.Close()
}

// WarnIfDefaultIsUnusable is for a node, which fetches applications' files from there.
func (s Settings) WarnIfDefaultIsUnusable(r *conf.Reader) {
	root := s.defaultFS
	root.Path = "/"
	s.WarnIfUnusable(r, keyDefault, root, "a container whose files are staged there fails, since nodes cannot read them")
}
