// Package logagg is the folder layout and the file format of aggregated logs. Both are Hadoop's, so that its `yarn logs`
// finds and reads them. Hadoop: LogAggregationTFileController.
//
// Each node writes one file in the application's folder, or one for each roll, in Hadoop's TFile format:
//
//	<remote-app-log-dir>/<user>/bucket-<suffix>/<id mod 10000>/<application>/<host>_<port>[_<time>]
//
// Settings.AppDir gives the folder, a Writer writes a file and Read streams one. A rolled log has a segment in each of several
// files, which a Folder joins. One daemon of the cluster runs a Sweeper, which deletes the folders when their time is up.
package logagg

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/yarn"
)

const (
	keyRoot    = "yarn.nodemanager.remote-app-log-dir"
	keyFormats = "yarn.log-aggregation.file-formats"
	keyOwnRoot = "yarn.log-aggregation.TFile.remote-app-log-dir"
)

// Settings say whether and where logs are aggregated. The other fields are set only if they are.
type Settings struct {
	Enabled bool
	Root    yarn.URL
	Files   dfs.Settings
	Server  LogServer
	suffix  string
}

// ReadSettings needs hdfs-site.xml among r's files.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{Enabled: r.Bool("yarn.log-aggregation-enable", false)}
	rootKey := keyRoot
	if r.String(keyOwnRoot, "") != "" {
		rootKey = keyOwnRoot
	}
	root := dfs.ReadURL(r, rootKey)
	formats := r.List(keyFormats, "TFile")
	suffix := cmp.Or(r.String(keyOwnRoot+"-suffix", ""), r.String(keyRoot+"-suffix", "logs")+"-tfile")
	server := readLogServer(r)
	if !s.Enabled {
		return s
	}
	s.Server = server
	s.Files = dfs.ReadSettings(r)
	s.suffix = "bucket-" + suffix
	s.Root = s.Files.Resolve(root)
	if !path.IsAbs(s.Root.Path) {
		r.Fail(rootKey, "it is not an absolute path", "write it as /app-logs or hdfs://host:8020/app-logs")
	}
	if host := s.Root.Host; s.Root.Scheme == "file" && host != "" && host != "localhost" {
		r.Fail(rootKey, fmt.Sprintf("after two slashes, %q is a host and not a folder", host), "write it as file:///app-logs")
	}
	s.Files.WarnIfUnusable(r, rootKey, s.Root, fmt.Sprintf("logs cannot be aggregated to %s://, and stay on the nodes", s.Root.Scheme))
	switch at := slices.Index(formats, "TFile"); {
	case at < 0:
		r.WarnOfLoss(keyFormats, "everyone who reads aggregated logs",
			"logs are written as TFile, which `yarn logs` reads only if it is listed", "add TFile")
	case at > 0:
		r.Warn(keyFormats, "logs are written as TFile, not "+formats[0], "")
	}
	s.Root.Path = path.Clean(s.Root.Path)
	return s
}

// AppDir is the path of an application's folder, on the file system of Root. Hadoop: LogAggregationUtils.
func (s Settings) AppDir(user string, app yarn.AppID) (string, error) {
	if user == "" || user == "." || user == ".." || strings.ContainsAny(user, "/\x00") {
		return "", fmt.Errorf("the user name %q cannot be a folder's", user)
	}
	return path.Join(s.Root.Path, user, s.suffix, fmt.Sprintf("%04d", app.Seq%10000), app.String()), nil
}

// FileName is the name of a node's file. A node that writes several uses TimedFileName.
func FileName(node yarn.NodeID) string { return strings.ReplaceAll(node.String(), ":", "_") }
