package local

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/keyvalue"
	"heddle/internal/listen"
	"heddle/internal/local/jobhistory"
	"heddle/internal/nm"
	"heddle/internal/nm/executor"
	"heddle/internal/rm"
	"heddle/internal/tlsconfig"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const loopback = "127.0.0.1"

// A configPlan is a cluster's configuration, in three layers: defaults, the user's settings, and those that are fixed
// because they keep the cluster on loopback and inside its directory.
type configPlan struct {
	options          Options
	dir              *directory
	hosts            []string // of the nodes
	jars             []string // Hadoop's class path
	user             *conf.Config
	ports            map[string]string // by the names in portsFile; one that is missing is left to the system
	admitsOtherUsers bool              // the machine's other users are admitted

	values map[string]string // of all three layers, for the files
	fixed  map[string]string
}

func newConfigPlan(o Options, d *directory, notices *slog.Logger) (*configPlan, error) {
	user, err := loadSites(o.Conf, o.Overrides)
	if err != nil {
		return nil, err
	}
	p := &configPlan{options: o, dir: d, user: user, hosts: nodeHosts(o.Nodes), values: map[string]string{}}
	p.jars = hadoopJars(hadoopHome(), os.Getenv("HADOOP_CLASSPATH"))
	if o.Racks > 1 && p.hosts[1] == loopback {
		return nil, errors.New("racks need an address for each node, and this system has no 127.0.0.2; " +
			"on macOS, add each with `sudo ifconfig lo0 alias 127.0.0.2`")
	}
	if err := p.choosePorts(); err != nil {
		return nil, err
	}
	p.fixed = p.fixedSettings()
	p.leaveOutKerberos(notices)
	if err := p.chooseNetworks(notices); err != nil {
		return nil, err
	}
	added := defaults(p.nodeSize(), d)
	maps.Copy(added, p.frameworkDefaults())
	if p.userSets("yarn.resource-types") { // the default calculator grants none of them
		added["yarn.scheduler.capacity.resource-calculator"] = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
	}
	maps.DeleteFunc(added, func(name, _ string) bool { return p.userSets(name) })
	overrides := slices.Concat(keyvalue.Pairs(added), o.Overrides, keyvalue.Pairs(p.fixed), keyvalue.Pairs(p.nodeSettings(0)))
	config, err := loadSites(o.Conf, overrides)
	if err != nil {
		return nil, err
	}
	if err := p.check(config, added, notices); err != nil {
		return nil, err
	}
	p.warnOfAbsentNodes(notices)
	ofNodes := p.nodeSettings(0)
	for _, property := range config.Prefix("") {
		if _, differs := ofNodes[property.Name]; !differs {
			p.values[property.Name] = property.Value
		}
	}
	return p, nil
}

// nodeHosts gives each node an address of its own, if the system has them.
func nodeHosts(count int) []string {
	hosts := make([]string, count)
	for i := range hosts {
		hosts[i] = fmt.Sprint("127.0.0.", i+1)
		listener, err := net.Listen("tcp", hosts[i]+":0")
		if err != nil {
			return slices.Repeat([]string{loopback}, count)
		}
		listener.Close()
	}
	return hosts
}

func (p *configPlan) userSets(name string) bool { return slices.Contains(p.user.Names(name), name) }

// nodeSize returns the size of each node: the user's, if that is a valid number, and else the default. The NodeManagers
// report a bad value.
func (p *configPlan) nodeSize() yarn.Resource {
	size := nodeSize(machineMemoryMB(), p.options.Nodes)
	r := p.user.Reader()
	return yarn.Size(r.Int64(memoryKey, size[yarn.Memory], 1, yarn.MaxAmount), r.Int64(vcoresKey, size[yarn.VCores], 1, yarn.MaxAmount))
}

func addressSettings(a rm.Addresses) map[string]string {
	return map[string]string{
		rmPrefix + "address": a.Client, rmPrefix + "scheduler.address": a.Scheduler,
		rmPrefix + "resource-tracker.address": a.Tracker, rmPrefix + "admin.address": a.Admin, rmPrefix + "webapp.address": a.Web,
	}
}

func (p *configPlan) fixedSettings() map[string]string {
	fixed := map[string]string{
		rmPrefix + "hostname": loopback,
		stateDirKey:           p.dir.join(workDir, stateDir),
		yarnclient.TempDirKey: p.dir.join(workDir, stagingDir),
	}
	for _, key := range p.clusterPorts() {
		fixed[key] = p.address(key, loopback)
	}
	if p.hasHistoryServer() && p.userSets(jobhistory.HTTPPolicyKey) {
		fixed[jobhistory.HTTPPolicyKey] = "HTTP_ONLY"
	}
	// A real cluster's files may have these, which would send clients to that cluster, or make the daemons use its state.
	for key, value := range map[string]string{
		rmPrefix + "bind-host": loopback, rmPrefix + "ha.enabled": "false", "yarn.web-proxy.address": "",
		nmPrefix + "recovery.enabled": "false",
	} {
		if p.userSets(key) {
			fixed[key] = value
		}
	}
	if p.scheme() == yarn.HTTPS {
		fixed[rmPrefix+tlsconfig.WebAddressKey(yarn.HTTPS)] = "${" + rmPrefix + "webapp.address}"
	}
	// Its containers are its user's, in directories that no one else can enter.
	if p.userSets(executor.ClassKey) || p.userSets(listen.TrustedNetworksKey) {
		fixed[executor.ClassKey] = executor.DefaultClass
	}
	if p.options.Racks > 1 {
		fixed["net.topology.node.switch.mapping.impl"] = "org.apache.hadoop.net.TableMapping"
		fixed["net.topology.table.file.name"] = p.dir.join(racksFile)
	}
	return fixed
}

func (p *configPlan) nodeSettings(i int) map[string]string {
	host := p.hosts[i]
	settings := map[string]string{
		nmPrefix + "hostname":   host,
		nmPrefix + "bind-host":  host,
		nodeAddressKey:          p.address(nodePort(i, nodeAddressKey), host),
		nodeWebKey:              p.address(nodePort(i, nodeWebKey), host),
		nmPrefix + "local-dirs": p.dir.join(workDir, nodeName(i)),
		nmPrefix + "log-dirs":   p.dir.join(logsDir, nodeName(i)),
	}
	if p.scheme() == yarn.HTTPS {
		settings[nmPrefix+tlsconfig.WebAddressKey(yarn.HTTPS)] = settings[nodeWebKey]
	}
	return settings
}

// scheme is that of the web ports. They are the same ports under either.
func (p *configPlan) scheme() yarn.Scheme { return tlsconfig.ReadScheme(p.user.Reader()) }

// check parses the settings as both daemons will. It does so before they are written to the cluster's files, so that
// errors name the user's own files and lines. It warns only about settings that the user has given.
func (p *configPlan) check(c *conf.Config, added map[string]string, notices *slog.Logger) error {
	_, warnings, rmErr := rm.ParseSettings(c)
	node, nmErr := nm.ParseSettings(c)
	unread, auditErr := conf.Audit(c, conf.Both)
	if rmErr != nil || nmErr != nil || auditErr != nil {
		return joinDistinct(rmErr, nmErr, auditErr)
	}
	fixed := p.nodeSettings(0)
	maps.Copy(fixed, p.fixed)
	for _, w := range slices.Concat(warnings, unread, node.Warnings()) {
		_, isAdded := added[w.At.Name]
		if _, isFixed := fixed[w.At.Name]; !isAdded && !isFixed {
			notices.Warn(w.Error())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		if given, set := p.user.Lookup(name); set && strings.TrimSpace(given.Value) != fixed[name] {
			notices.Warn((&conf.Error{At: given, Problem: fmt.Sprintf("a local cluster uses %q instead", fixed[name])}).Error())
		}
	}
	return nil
}

// joinDistinct joins errors and drops repeated lines, since both daemons report a bad setting that they share.
func joinDistinct(errs ...error) error {
	var lines []string
	for line := range strings.SplitSeq(errors.Join(errs...).Error(), "\n") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// fixAddresses replaces port 0 with the ports that are in use.
func (p *configPlan) fixAddresses(a rm.Addresses) {
	maps.Copy(p.fixed, addressSettings(a))
	maps.Copy(p.values, p.fixed)
}

// write saves the configuration, and reads it back as the daemons are to see it.
func (p *configPlan) write() (*conf.Config, error) {
	if err := writeSites(p.dir.join(confDir), p.values); err != nil {
		return nil, err
	}
	return p.load(nil)
}

func writeSites(dir string, values map[string]string) error {
	files := map[string]map[string]string{coreSite: {}, yarnSite: {}, mapredSite: {}}
	for name, value := range values {
		files[siteOf(name)][name] = value
	}
	for file, values := range files {
		if err := conf.Write(filepath.Join(dir, file), values); err != nil {
			return err
		}
	}
	return nil
}

// load reads the written configuration with more on top. It repeats the user's overrides, so that they also take
// precedence over the files that are linked.
func (p *configPlan) load(more map[string]string) (*conf.Config, error) {
	return conf.Load(p.dir.join(confDir), slices.Concat(p.options.Overrides, keyvalue.Pairs(p.fixed), keyvalue.Pairs(more)))
}

// writeRacks writes the topology table, which assigns the nodes to the racks in turn.
func (p *configPlan) writeRacks() error {
	if p.options.Racks <= 1 {
		return nil
	}
	var table []byte
	for i, host := range p.hosts {
		table = fmt.Appendf(table, "%s /rack%d\n", host, i%p.options.Racks+1)
	}
	return os.WriteFile(p.dir.join(racksFile), table, 0o644)
}
