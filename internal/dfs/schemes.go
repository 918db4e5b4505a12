package dfs

import (
	"heddle/internal/conf"
	"heddle/internal/dfs/hadoopclient"
	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/s3"
	"heddle/internal/dfs/storage"
)

// otherSchemes is the name of the row that serves every scheme without a row of its own.
const otherSchemes = "*"

// A scheme is a row of the table: the names under which one package is used.
type scheme struct {
	names []string
	// exported are the prefixes of the settings that a client passes to its AM. None may match a secret.
	exported  []string
	newClient func() storage.Client
}

// readSchemes is the table of schemes, with the settings of each. NewPool adds viewfs://, which opens the others.
func readSchemes(r *conf.Reader, hdfsSettings hdfs.Settings, s3Settings s3.Settings) []scheme {
	return []scheme{
		{
			names:     []string{"file"},
			newClient: func() storage.Client { return localClient{} },
		},
		{
			names: []string{"hdfs"},
			exported: []string{
				"dfs.nameservices", "dfs.ha.namenodes.", "dfs.namenode.rpc-address.", "dfs.datanode.socket.write.timeout",
				"dfs.client.use.datanode.hostname", "dfs.client.socket-timeout", "dfs.client.failover.", "dfs.client.retry.",
				"dfs.client.block.write.", "dfs.client.write.", "dfs.client.pipeline.", "dfs.client.max.block.acquire.failures",
				"dfs.client.datanode-restart.timeout", "ipc.client.connect.", "ipc.client.rpc-timeout.ms",
			},
			newClient: clientFrom(hdfs.New, hdfsSettings),
		},
		{
			// Nothing is exported. The keys are secret, so an AM takes them from its node's files, and the endpoint with them.
			names:     []string{"s3a", "s3"},
			newClient: clientFrom(s3.New, s3Settings),
		},
		{
			// An AM's JVM takes the connectors' settings from its node's files, since any of them may be a secret.
			names:     []string{otherSchemes},
			exported:  []string{hadoopclient.KeyPrefix},
			newClient: clientFrom(hadoopclient.New, hadoopclient.ReadSettings(r)),
		},
	}
}

func clientFrom[S any, C storage.Client](newClient func(S) C, settings S) func() storage.Client {
	return func() storage.Client { return newClient(settings) }
}
