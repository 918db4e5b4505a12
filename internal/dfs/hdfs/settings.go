package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"time"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/yarn"
)

const defaultPort = "8020"

// Settings say where the NameNodes are, and how long to wait for them.
type Settings struct {
	nameservices map[string][]string // the NameNodes of each
	byHostname   bool                // DataNodes are reached by name, not by address

	connectTimeout, socketTimeout time.Duration
	retries                       int
	retryInterval                 time.Duration
}

// ReadSettings reads the settings of Hadoop's HDFS client that apply here.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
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

func (s Settings) nameNodes(u yarn.URL) ([]string, error) {
	addresses, known := s.nameservices[u.Host]
	switch {
	case u.Host == "":
		return nil, errors.New("it names no NameNode; write hdfs://host:port/path, or set fs.defaultFS")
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
