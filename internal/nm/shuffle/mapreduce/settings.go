package mapreduce

import (
	"math"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/tlsconfig"
)

const (
	mapReducePrefix   = "mapreduce.shuffle."
	indexCacheSetting = "mapreduce.reduce.shuffle.indexcache.mb"
	tezPrefix         = "tez.shuffle."
)

// Settings are those of Hadoop's or Tez's ShuffleHandler that mean something here.
type Settings struct {
	prefix        string // of the settings' names
	indexCacheKey string

	maxConnections  int64 // 0 for any number
	keepAlive       bool  // even if the fetcher does not ask
	idleTimeout     time.Duration
	indexCacheBytes int64

	TLS *tlsconfig.Server // nil unless the shuffle is encrypted
}

// ReadSettings reads all but the port, and warns of the rest of mapreduce.shuffle.*.
func ReadSettings(r *conf.Reader) Settings { return read(r, mapReducePrefix, indexCacheSetting) }

// ReadTezSettings is ReadSettings for tez.shuffle.*, and for a server that speaks as Tez's own handler does.
func ReadTezSettings(r *conf.Reader) Settings { return read(r, tezPrefix, tezPrefix+"indexcache.mb") }

func (s Settings) isTez() bool { return s.prefix == tezPrefix }

func read(r *conf.Reader, prefix, indexCacheKey string) Settings {
	var encryption *tlsconfig.Server
	if r.Protection(prefix+"ssl.enabled", false) {
		encryption = tlsconfig.ReadServer(r, tlsconfig.RequireClientCertKey)
	}
	for _, name := range r.Names(prefix) {
		switch name[len(prefix):] {
		case "port", "ssl.enabled", "max.connections", "connection-keep-alive.enable", "connection-keep-alive.timeout",
			strings.TrimPrefix(indexCacheKey, prefix):
		default:
			r.Ignore(name, "the built-in shuffle service has no such setting, and ignores it")
		}
	}
	return Settings{
		prefix:          prefix,
		indexCacheKey:   indexCacheKey,
		maxConnections:  max(0, r.Int64(prefix+"max.connections", 0, math.MinInt32, math.MaxInt32)),
		keepAlive:       r.Bool(prefix+"connection-keep-alive.enable", false),
		idleTimeout:     max(time.Second, r.Seconds(prefix+"connection-keep-alive.timeout", 5*time.Second, 0)),
		indexCacheBytes: r.Int64(indexCacheKey, 10, 1, 1<<20) << 20,
		TLS:             encryption,
	}
}
