package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

const (
	defaultPort = "8020"
	keyReplace  = "dfs.client.block.write.replace-datanode-on-failure."
)

// Settings say where the NameNodes are, how long to wait for a server, and how often to try again. Hadoop: DfsClientConf.
type Settings struct {
	nameservices map[string]nameservice

	security securitySettings
	transfer transferSettings

	connectTimeout time.Duration // of a NameNode
	rpcTimeout     time.Duration
	haRetry        retryPolicy
	plainRetry     retryPolicy

	byHostname    bool          // DataNodes are reached by name, not by address
	socketTimeout time.Duration // of a DataNode, to connect and to read
	writeTimeout  time.Duration

	readRetries     int // after every replica of a block has failed
	readRetryWindow time.Duration

	packetsInFlight int
	blockRetries    int           // after the pipeline of a new block could not be built
	exclusionTime   time.Duration // for which a file's new blocks avoid a DataNode that has failed
	replicationWait time.Duration // for DataNodes to report a block to the NameNode
	recoveries      int           // of a pipeline, with no packet acknowledged between them
	restartTimeout  time.Duration
	replacement     replacementPolicy
}

// A nameservice is the NameNodes of one HDFS.
type nameservice struct {
	name      string // empty unless dfs.nameservices lists it
	addresses []string
	ha        bool
}

// ReadSettings reads the settings of Hadoop's HDFS client that apply here.
func ReadSettings(r *conf.Reader) Settings {
	s := Settings{
		nameservices:    map[string]nameservice{},
		security:        readSecurity(r),
		transfer:        readTransfer(r),
		connectTimeout:  readTimeout(r, "ipc.client.connect.timeout", rpc.DefaultConnectTimeout),
		rpcTimeout:      readTimeout(r, "ipc.client.rpc-timeout.ms", rpc.DefaultTimeout),
		haRetry:         readHARetry(r),
		plainRetry:      readPlainRetry(r),
		byHostname:      r.Bool("dfs.client.use.datanode.hostname", false),
		socketTimeout:   readTimeout(r, "dfs.client.socket-timeout", time.Minute),
		writeTimeout:    readTimeout(r, "dfs.datanode.socket.write.timeout", 8*time.Minute),
		readRetries:     readCount(r, "dfs.client.max.block.acquire.failures", 3),
		readRetryWindow: r.Millis("dfs.client.retry.window.base", 3*time.Second, 0),
		packetsInFlight: r.Int("dfs.client.write.max-packets-in-flight", 80, 1, 1<<20),
		blockRetries:    readCount(r, "dfs.client.block.write.retries", 3),
		exclusionTime:   r.Millis("dfs.client.write.exclude.nodes.cache.expiry.interval.millis", 10*time.Minute, 0),
		recoveries:      readCount(r, "dfs.client.pipeline.recovery.max-retries", 5),
		restartTimeout:  readRestartTimeout(r),
		replacement:     readReplacement(r),
	}
	s.replicationWait = max(readReplicationWait(r), s.socketTimeout)
	for _, name := range r.List("dfs.nameservices", "") {
		s.nameservices[name] = readNameservice(r, name)
	}
	return s
}

// readTimeout gives the default for a value with which Hadoop would wait for ever.
func readTimeout(r *conf.Reader, key string, def time.Duration) time.Duration {
	return cmp.Or(max(r.Millis(key, def, -time.Millisecond), 0), def)
}

func readCount(r *conf.Reader, key string, def int) int { return r.Int(key, def, 0, math.MaxInt32) }

func readHARetry(r *conf.Reader) retryPolicy {
	return retryPolicy{
		connectRetries:  readCount(r, "dfs.client.failover.connection.retries", 0),
		timeoutRetries:  readCount(r, "dfs.client.failover.connection.retries.on.timeouts", 0),
		connectInterval: r.Millis("ipc.client.connect.retry.interval", time.Second, 0),
		ha:              true,
		failovers:       readCount(r, "dfs.client.failover.max.attempts", 15),
		retries:         readCount(r, "dfs.client.retry.max.attempts", 10),
		sleepBase:       r.Millis("dfs.client.failover.sleep.base.millis", 500*time.Millisecond, 0),
		sleepMax:        r.Millis("dfs.client.failover.sleep.max.millis", 15*time.Second, 0),
	}
}

func readPlainRetry(r *conf.Reader) retryPolicy {
	p := retryPolicy{
		connectRetries:  readCount(r, "ipc.client.connect.max.retries", 10),
		timeoutRetries:  readCount(r, "ipc.client.connect.max.retries.on.timeouts", 45),
		connectInterval: r.Millis("ipc.client.connect.retry.interval", time.Second, 0),
	}
	const key = "dfs.client.retry.policy.spec"
	items := r.List(key, "10000,6,60000,10")
	if !r.Bool("dfs.client.retry.policy.enabled", false) {
		return p
	}
	spec, ok := parseRetrySpec(items)
	p.spec = spec
	if !ok {
		r.Warn(key, "it is not pairs of positive numbers, so the policy is off", "write milliseconds and a count for each step: 10000,6,60000,10")
	}
	return p
}

func parseRetrySpec(items []string) (spec []retryStep, ok bool) {
	for ; len(items) >= 2; items = items[2:] {
		millis, millisErr := strconv.ParseInt(items[0], 10, 32)
		count, countErr := strconv.Atoi(items[1])
		if millisErr != nil || countErr != nil || millis <= 0 || count <= 0 {
			return nil, false
		}
		spec = append(spec, retryStep{time.Duration(millis) * time.Millisecond, count})
	}
	if len(items) > 0 {
		return nil, false
	}
	return spec, true
}

// readReplicationWait adds up the pauses of Hadoop's client. Hadoop: DFSOutputStream.completeFile.
func readReplicationWait(r *conf.Reader) (total time.Duration) {
	const prefix = "dfs.client.block.write.locateFollowingBlock."
	const enough = 24 * time.Hour
	pause := r.Millis(prefix+"initial.delay.ms", 400*time.Millisecond, 0)
	longest := r.Millis(prefix+"max.delay.ms", time.Minute, 0)
	for left := readCount(r, prefix+"retries", 5); left > 0 && pause > 0 && total < enough; left-- {
		total += min(pause, enough)
		pause = min(2*min(pause, enough), longest)
	}
	return total
}

// readRestartTimeout takes seconds, or a number with its unit. Hadoop: Configuration.getTimeDuration.
func readRestartTimeout(r *conf.Reader) time.Duration {
	const key = "dfs.client.datanode-restart.timeout"
	if timeout, err := time.ParseDuration(r.String(key, "30")); err == nil {
		return timeout
	}
	return r.Seconds(key, 30*time.Second, 0)
}

func readReplacement(r *conf.Reader) replacementPolicy {
	p := replacementPolicy{
		when:           parseReplaceWhen(r, r.String(keyReplace+"policy", "DEFAULT")),
		bestEffort:     r.Bool(keyReplace+"best-effort", false),
		minReplication: readCount(r, keyReplace+"min-replication", 0),
	}
	if !r.Bool(keyReplace+"enable", true) {
		p.when = replaceNever
	}
	return p
}

func parseReplaceWhen(r *conf.Reader, text string) replaceWhen {
	switch strings.ToUpper(text) {
	case "ALWAYS":
		return replaceAlways
	case "NEVER", "DISABLE":
		return replaceNever
	case "DEFAULT":
	default:
		r.Warn(keyReplace+"policy", fmt.Sprintf("%q is not a policy, so DEFAULT applies", text), "write DEFAULT, ALWAYS or NEVER")
	}
	return replaceAtHalf
}

func readNameservice(r *conf.Reader, name string) nameservice {
	key := "dfs.namenode.rpc-address." + name
	var addresses []string
	for _, id := range r.List("dfs.ha.namenodes."+name, "") {
		addresses = append(addresses, readNameNodes(r, key+"."+id)...)
	}
	if addresses == nil {
		addresses = readNameNodes(r, key)
		return nameservice{name: name, addresses: addresses, ha: len(addresses) > 1}
	}
	if resolve := "dfs.client.failover.resolve-needed." + name; r.Bool(resolve, false) {
		r.WarnOfLoss(resolve, "jobs that start after a failover of HDFS",
			"it is not supported, so of the NameNodes behind one name only the first that accepts is asked",
			"list each in dfs.ha.namenodes."+name)
	}
	return nameservice{name: name, addresses: addresses, ha: true}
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

// Nameservices are the names in dfs.nameservices, sorted.
func (s Settings) Nameservices() []string { return slices.Sorted(maps.Keys(s.nameservices)) }

// NameNodes returns the host:port of each NameNode of the HDFS that holds u.
func (s Settings) NameNodes(u yarn.URL) []string {
	service, _ := s.nameserviceOf(u) // after an error it has none
	return service.addresses
}

func (s Settings) nameserviceOf(u yarn.URL) (nameservice, error) {
	service, known := s.nameservices[u.Host]
	switch {
	case u.Host == "":
		return service, errors.New("it names no NameNode; write hdfs://host:port/path, or set fs.defaultFS")
	case known && len(service.addresses) == 0:
		return service, fmt.Errorf("the nameservice %[1]s has no NameNode; set dfs.ha.namenodes.%[1]s and "+
			"dfs.namenode.rpc-address.%[1]s.* in hdfs-site.xml", u.Host)
	case known:
		return service, nil
	}
	port := defaultPort
	if u.Port > 0 {
		port = strconv.Itoa(int(u.Port))
	}
	return nameservice{addresses: []string{net.JoinHostPort(u.Host, port)}}, nil
}
