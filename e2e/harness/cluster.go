package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/dfs/s3/s3test"
)

// A Kind says whose a daemon is.
type Kind string

// The kinds of daemon.
const (
	Heddle Kind = "heddle"
	Hadoop Kind = "hadoop"
)

// The settings that hold the ResourceManager's addresses.
const (
	ClientAddress    = "yarn.resourcemanager.address"
	SchedulerAddress = "yarn.resourcemanager.scheduler.address"
	TrackerAddress   = "yarn.resourcemanager.resource-tracker.address"
	AdminAddress     = "yarn.resourcemanager.admin.address"
	WebAddress       = "yarn.resourcemanager.webapp.address"
)

var resourceManagerAddresses = []string{ClientAddress, SchedulerAddress, TrackerAddress, AdminAddress, WebAddress}

// Options describe a cluster. Only Dir is required, and Binary for Heddle's daemons.
type Options struct {
	Dir         string            // an absolute path for configuration, state and logs; the caller removes it
	Binary      string            // the heddle binary
	Settings    map[string]string // for yarn-site.xml, on top of the generated ones
	Queues      map[string]string // all of capacity-scheduler.xml; by default one queue
	JavaOptions []string          // for the JVMs of Hadoop's daemons
	HDFS        bool              // it is the default file system, and Hadoop's daemons are FullHadoop's; see NameNode and DataNode
	MapReduce   bool              // Hadoop's daemons are FullHadoop's even without HDFS, so that its nodes can serve a shuffle
	Failover    bool              // it has two ResourceManagers and a ZooKeeper; see Peer and ZooKeeper
	JavaLog     string            // log4j's level; by default INFO

	HDFSPermissions bool              // the NameNode checks permissions; this process's user is the superuser
	HDFSFailover    bool              // HDFS has two NameNodes; see NameNodePair
	HDFSSite        map[string]string // hdfs-site.xml, for daemons and clients alike

	UnixUsers   bool // containers run as their owners, Ann and Bob, and all may write in Dir; it needs root; see CommandAs
	NodesAsYarn bool // with UnixUsers, nodes run as NodeUser with three capabilities, and not as root

	Kerberos bool              // every daemon has a principal; see Cluster.KDC, which must be started first
	CoreSite map[string]string // for core-site.xml, on top of the generated settings

	S3 *s3test.Server // core-site.xml aims s3a:// at it, and Hadoop's programs get S3ALib; the caller closes it
}

// A Cluster is a configuration on free ports of loopback, and the daemons that were made from it.
type Cluster struct {
	Options        // with the generated Settings filled in
	ConfDir string // the HADOOP_CONF_DIR of clients and of the ResourceManager
	Daemons []*Daemon
	KDC     *KDC // nil without Options.Kerberos
	nodes   int
}

// NewCluster writes a configuration, and starts nothing.
func NewCluster(o Options) (*Cluster, error) {
	settings := map[string]string{
		"yarn.resourcemanager.hostname":                                                 "127.0.0.1",
		"yarn.nodemanager.resource.memory-mb":                                           "8192",
		"yarn.nodemanager.resource.cpu-vcores":                                          "8",
		"yarn.nodemanager.vmem-check-enabled":                                           "false",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	}
	addresses := resourceManagerAddresses
	if o.Failover {
		addresses = addFailover(settings)
	}
	if err := assignPorts(settings, "127.0.0.1", addresses...); err != nil {
		return nil, err
	}
	if o.HDFS {
		if err := assignPorts(settings, "127.0.0.1", NameNodeAddress); err != nil {
			return nil, err
		}
	}
	if o.HDFSFailover {
		site, err := withNameservice(o.Dir, o.HDFSSite)
		if err != nil {
			return nil, err
		}
		o.HDFSSite = site
	}
	if o.UnixUsers {
		addOwnersSettings(settings)
	}
	maps.Copy(settings, o.Settings)
	o.Settings = settings
	if o.Queues == nil {
		o.Queues = map[string]string{
			"yarn.scheduler.capacity.root.queues":                 "default",
			"yarn.scheduler.capacity.root.default.capacity":       "100",
			"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
		}
	}
	c := &Cluster{Options: o, ConfDir: filepath.Join(o.Dir, "conf")}
	if o.UnixUsers {
		if err := c.prepareUsers(); err != nil {
			return nil, err
		}
	}
	if o.Kerberos {
		if err := c.addKerberos(); err != nil {
			return nil, err
		}
	}
	machine, err := os.Hostname()
	return c, errors.Join(err, c.configure(o.Dir, nil), os.WriteFile(c.HostsFile(), []byte("127.0.0.1 localhost "+machine+"\n"), 0o644))
}

// configure writes dir/conf, for a daemon that keeps its state in dir/tmp.
func (c *Cluster) configure(dir string, own map[string]string) error {
	site := maps.Clone(c.Settings)
	maps.Copy(site, own)
	in := func(name string) string { return filepath.Join(dir, "conf", name) }
	core := map[string]string{"hadoop.tmp.dir": filepath.Join(dir, "tmp")}
	if c.HDFS {
		core["fs.defaultFS"] = "hdfs://" + c.Settings[NameNodeAddress]
	}
	if c.HDFSFailover {
		core["fs.defaultFS"] = "hdfs://" + Nameservice
	}
	if c.S3 != nil {
		maps.Copy(core, c.S3.Settings())
	}
	maps.Copy(core, c.CoreSite)
	err := os.MkdirAll(in(""), 0o755)
	if err == nil && c.KDC != nil {
		err = os.WriteFile(in("krb5.conf"), c.KDC.config(), 0o644)
	}
	return errors.Join(
		err,
		conf.Write(in("core-site.xml"), core),
		conf.Write(in("hdfs-site.xml"), c.HDFSSite),
		conf.Write(in("yarn-site.xml"), site),
		conf.Write(in("capacity-scheduler.xml"), c.Queues),
		os.WriteFile(in("log4j.properties"), fmt.Appendf(nil, log4j, cmp.Or(c.JavaLog, "INFO")), 0o644),
	)
}

// Command is a program that finds the cluster in its environment.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = c.Dir
	cmd.Env = environment(c.ConfDir)
	return cmd
}

func environment(confDir string) []string {
	return slices.Concat(CleanEnvironment(), []string{"HADOOP_CONF_DIR=" + confDir}, kerberosEnvironment(confDir))
}

// CleanEnvironment is this process's, less whatever could point a program at another installation, cluster or AWS account.
func CleanEnvironment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		family, _, _ := strings.Cut(variable, "_")
		return slices.Contains([]string{"HADOOP", "YARN", "SPARK", "PYSPARK", "AWS", "KRB5"}, family)
	})
	return append(kept, s3test.NoMetadata)
}

// ResourceManager returns the cluster's ResourceManager, not yet started.
func (c *Cluster) ResourceManager(kind Kind) (*Daemon, error) {
	ports := []string{c.Settings[ClientAddress], c.Settings[SchedulerAddress], c.Settings[TrackerAddress]}
	return c.daemon(kind, "ResourceManager", c.Dir, ports)
}

// NodeManager returns one more node, not yet started. Node i is host 127.0.0.(i+1), and keeps its files in Dir/nodei.
func (c *Cluster) NodeManager(kind Kind) (*Daemon, error) {
	const address = "yarn.nodemanager.address"
	c.nodes++
	host := nodeHost(c.nodes)
	dir := filepath.Join(c.Dir, fmt.Sprint("node", c.nodes))
	own := map[string]string{
		"yarn.nodemanager.hostname":   host,
		"yarn.nodemanager.local-dirs": filepath.Join(dir, "local"),
		"yarn.nodemanager.log-dirs":   filepath.Join(dir, "logs"),
	}
	if err := assignPorts(own, host, address, "yarn.nodemanager.localizer.address", "yarn.nodemanager.webapp.address"); err != nil {
		return nil, err
	}
	if err := c.configure(dir, own); err != nil {
		return nil, err
	}
	node, err := c.daemon(kind, "NodeManager", dir, []string{own[address]})
	if err == nil && c.UnixUsers {
		err = c.withUsers(node, dir)
	}
	return node, err
}

func (c *Cluster) daemon(kind Kind, role, dir string, addresses []string) (*Daemon, error) {
	verb := strings.ToLower(role)
	confDir := filepath.Join(dir, "conf")
	d := &Daemon{
		Name: fmt.Sprintf("%s's %s", kind, role), Addresses: addresses, Log: filepath.Join(dir, verb+".log"),
		line: []string{c.Binary, verb}, env: environment(confDir),
	}
	if kind == Hadoop {
		var err error
		version := HadoopVersion
		if c.HDFS || c.MapReduce {
			version = FullHadoop
		}
		d.line, err = c.javaLine(version, confDir, "org.apache.hadoop.yarn.server."+verb+"."+role, c.JavaOptions)
		if err != nil {
			return nil, err
		}
	}
	c.Daemons = append(c.Daemons, d)
	return d, nil
}

// Close stops the daemons, last first.
func (c *Cluster) Close() {
	for _, d := range slices.Backward(c.Daemons) {
		_ = d.Stop() // a JVM always exits with 143, and a caller who cares has called Stop itself
	}
}
