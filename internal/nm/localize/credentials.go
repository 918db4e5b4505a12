package localize

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

const keyShared = "heddle.nodemanager.shared-storage"

// schemesWithUsers are those on which the node acts as the user: with the user's tokens, or on file:// with the user's rights. On
// any other it may use keys of its own.
var schemesWithUsers = []string{"file", "hdfs", "webhdfs", "swebhdfs", "ofs", "o3fs"}

// Shared are the directories from which, under Kerberos, the node fetches for any user with its own keys.
type Shared []yarn.URL

// ReadShared reads them from a list of URLs.
func ReadShared(r *conf.Reader, files dfs.Settings) (shared Shared) {
	for _, text := range r.List(keyShared, "") {
		u, err := files.Locate(text)
		if err != nil || !strings.Contains(text, "://") {
			r.Fail(keyShared, "one of its items is not a URL", "list directories such as s3a://bucket/libraries")
			continue
		}
		shared = append(shared, u)
	}
	return shared
}

func (s Shared) holds(u yarn.URL) bool {
	return slices.ContainsFunc(s, func(dir yarn.URL) bool {
		sameStore := dir.Scheme == u.Scheme && dir.UserInfo == u.UserInfo && dir.Host == u.Host && max(dir.Port, 0) == max(u.Port, 0)
		return sameStore && paths.Within(path.Join("/", u.Path), path.Join("/", dir.Path))
	})
}

// credentialsFor chooses those with which a source is read. Its URL is the one after any mount table.
//
// A PUBLIC one is read with the node's principal, since the fetch serves all users. That is done only on the site's own HDFS: a
// server at an address of a user's choice could pass the node's ticket on to a real NameNode.
func (s Settings) credentialsFor(source yarn.URL, visibility yarn.Visibility, owner Owner) (storage.Credentials, error) {
	credentials := storage.Credentials{User: owner.User}
	switch {
	case !s.Files.Kerberos():
	case visibility == yarn.VisibilityPublic && s.Files.OnSitesHDFS(source):
		credentials.Login = s.Login
	case slices.Contains(schemesWithUsers, source.Scheme) || s.Shared.holds(source):
		credentials.Tokens = owner.Tokens
	default:
		return credentials, fmt.Errorf("%w: on %s:// a node may use its own keys, which it does not lend to users; "+
			"put the file on HDFS, or have its directory listed in the nodes' %s", fs.ErrPermission, source.Scheme, keyShared)
	}
	return credentials, nil
}
