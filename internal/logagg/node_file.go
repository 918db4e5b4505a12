package logagg

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// A NodeFile is one of the files in an application's folder.
type NodeFile struct {
	Path     string
	Node     string // as FileName gives it
	Time     int64  // from its name, in epoch milliseconds; 0 if the name has none
	Modified time.Time
}

// A NodeFilter selects files by their node, as FileName gives it.
type NodeFilter func(node string) bool

// OfNode selects one node's files, or all files if the ID is zero.
func OfNode(id yarn.NodeID) NodeFilter {
	return func(node string) bool { return id == yarn.NodeID{} || node == FileName(id) }
}

// OfHost selects the files of a host, whose NodeManager may have had another port before a restart.
func OfHost(host string) NodeFilter {
	prefix := strings.TrimSuffix(FileName(yarn.NodeID{Host: host}), "0")
	return func(node string) bool { return strings.HasPrefix(node, prefix) }
}

// TimedFileName is the name of one of several files of a node. Hadoop: LogAggregationTFileController.postWrite.
func TimedFileName(node string, millis int64) string {
	return node + "_" + strconv.FormatInt(millis, 10)
}

func parseFileName(name string) (node string, millis int64) {
	const maxPort = 65535
	i := strings.LastIndexByte(name, '_')
	millis, err := strconv.ParseInt(name[i+1:], 10, 64)
	if i < 0 || err != nil || millis <= maxPort {
		return name, 0
	}
	return name[:i], millis
}

// ListFiles returns the complete files of an application's folder, by node and then oldest first, and the paths of those
// that are still being written.
func ListFiles(files storage.FS, dir string, filter NodeFilter) (complete []NodeFile, unfinished []string, err error) {
	entries, err := files.ReadDir(dir)
	for _, entry := range entries {
		name, temporary := strings.CutSuffix(entry.Name(), storage.TempSuffix)
		if temporary && strings.HasPrefix(name, ".") { // from storage.TempName, which also adds a random part
			name = strings.TrimPrefix(strings.TrimSuffix(name, path.Ext(name)), ".")
		}
		file := NodeFile{Path: path.Join(dir, entry.Name()), Modified: entry.ModTime()}
		file.Node, file.Time = parseFileName(name)
		switch {
		case !entry.Mode().IsRegular() || !filter(file.Node):
		case temporary:
			unfinished = append(unfinished, file.Path)
		default:
			complete = append(complete, file)
		}
	}
	slices.SortFunc(complete, func(a, b NodeFile) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Time, b.Time)) })
	return complete, unfinished, err
}
