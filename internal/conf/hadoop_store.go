package conf

import (
	"cmp"
	"net/url"
	"strings"
)

// A HadoopStore describes where Hadoop's ResourceManager keeps its state.
type HadoopStore struct {
	Where  string // for people to read
	Remote bool   // it is not on the ResourceManager's machine
	Custom bool   // its class is not one of Hadoop's
}

// HadoopStore describes the store that Hadoop's ResourceManager would use with this configuration, if it would use one.
// The settings do not count as read.
func (c *Config) HadoopStore() (store HadoopStore, exists bool) {
	if !c.isTrue(rm + "recovery.enabled") {
		return store, false
	}
	defaultDir, _ := c.expand("${hadoop.tmp.dir}/yarn/system/rmstore")
	switch class := cmp.Or(c.value(rm+"store.class"), "FileSystemRMStateStore"); class[strings.LastIndexByte(class, '.')+1:] {
	case "NullRMStateStore", "MemoryRMStateStore":
		return store, false
	case "ZKRMStateStore":
		return HadoopStore{Where: "ZooKeeper, under " + cmp.Or(c.value(rm+"zk-state-store.parent-path"), "/rmstore"), Remote: true}, true
	case "LeveldbRMStateStore":
		return HadoopStore{Where: "LevelDB, in " + cmp.Or(c.value(rm+"leveldb-state-store.path"), defaultDir)}, true
	case "FileSystemRMStateStore":
		return c.fileSystemStore(cmp.Or(c.value(rm+"fs.state-store.uri"), defaultDir)), true
	default:
		return HadoopStore{Where: class, Remote: true, Custom: true}, true
	}
}

func (c *Config) fileSystemStore(uri string) HadoopStore {
	if strings.HasPrefix(uri, "/") {
		uri = strings.TrimSuffix(cmp.Or(c.value("fs.defaultFS"), "file:///"), "/") + uri
	}
	parsed, err := url.Parse(uri)
	if err != nil {
		return HadoopStore{Where: "the file system in " + rm + "fs.state-store.uri", Remote: true}
	}
	return HadoopStore{Where: parsed.Redacted(), Remote: parsed.Scheme != "file"}
}
