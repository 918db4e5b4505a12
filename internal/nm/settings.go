package nm

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/auth/httpauth"
	"heddle/internal/auth/identity"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/gpu"
	"heddle/internal/nm/health"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/limits"
	"heddle/internal/nm/localize"
	"heddle/internal/nm/logs"
	"heddle/internal/nm/oci"
	"heddle/internal/nm/shuffle"
	"heddle/internal/protocol"
	"heddle/internal/rpc"
	"heddle/internal/tlsconfig"
	"heddle/internal/webapp"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

const (
	prefix       = "yarn.nodemanager."
	keyHostname  = prefix + "hostname"
	keyAddress   = prefix + "address"
	keyBindHost  = prefix + "bind-host"
	keyWeb       = prefix + "webapp.address"
	keyLocalDirs = prefix + "local-dirs"
	keyLogDirs   = prefix + "log-dirs"
)

// Settings are a node's configuration.
type Settings struct {
	// Env is added, as plain text, to the environment of every container that does not set the same name.
	Env map[string]string

	source *conf.Config // to name the file and line of a setting

	trackers   []string // the ResourceTracker address of each ResourceManager
	user       string   // that the node runs as
	host       string   // that others call the node by; may be a wildcard
	containers endpoint // serves ContainerManagementProtocol
	web        endpoint
	maxFrame   int
	peers      listen.Access
	webFilters listen.Filters

	types      yarn.ResourceTypes
	size       yarn.Resource // what the node offers to containers
	gpus       gpu.Settings
	devices    gpu.Devices // found when the node starts
	label      providerSettings[string]
	attributes providerSettings[yarn.NodeAttributes]

	localDirs        dirs.Roots
	logDirs          dirs.Roots
	cache            localize.Settings
	aggregation      logs.Settings
	logRetention     time.Duration
	debugDelay       time.Duration // before anything is deleted; negative for never
	minRetryInterval time.Duration // between a container's failure and its next launch
	executor         executor.Settings
	launch           launch.Settings
	images           oci.Settings
	limits           limits.Settings
	health           health.Settings
	services         shuffle.Settings
	recovery         recoverySettings

	account  kerberos.Account // zero without Kerberos
	security rpc.Security     // with the account's Login
	policy   identity.Policy
	access   acl.Rules
	identity identity.Settings
	webAuth  httpauth.Settings

	rmWebAddress string      // the host and port of the ResourceManager's pages
	confPage     webapp.Conf // what /conf shows
	http         webclient.Settings
	webTLS       *tlsconfig.Server // nil for plain HTTP

	warnings []*conf.Error
}

// Warnings are about settings that the node reads, but cannot honour in full.
func (s Settings) Warnings() []*conf.Error { return s.warnings }

// ParseSettings reads a node's settings. The node logs any warnings about them when it starts.
func ParseSettings(c *conf.Config) (Settings, error) {
	cluster, clusterErr := protocol.ReadSettings(c)
	c, siteErr := withSiteFiles(c)
	c = withDefaultHost(c, cluster)
	r := c.Reader()
	s := Settings{
		source:       c,
		trackers:     cluster.AtEachRM(cluster.Tracker),
		user:         r.String("user.name", "${user.name}"),
		maxFrame:     r.Int("ipc.maximum.data.length", rpc.DefaultMaxFrame, 1, math.MaxInt32),
		types:        cluster.Types,
		size:         readNodeResources(r, cluster.Types),
		localDirs:    readRoots(r, keyLocalDirs, "${hadoop.tmp.dir}/nm-local-dir"),
		logDirs:      readRoots(r, keyLogDirs, "${yarn.log.dir}/userlogs"),
		cache:        readCache(r),
		aggregation:  logs.ReadSettings(r),
		logRetention: r.Seconds(prefix+"log.retain-seconds", 3*time.Hour, 0),
		debugDelay:   r.Seconds(prefix+"delete.debug-delay-sec", 0, -time.Second),
		launch:       readLaunch(r),
		health:       health.ReadSettings(r),
		services:     shuffle.ReadSettings(r),
		identity:     identity.ReadSettings(r),
	}
	s.minRetryInterval = r.Millis(prefix+"container-retry-minimum-interval-ms", time.Second, 0)
	s.readSecurity(r, cluster)
	s.label = readProviderSettings(r, &nodeLabel)
	s.attributes = readProviderSettings(r, &nodeAttributes)
	s.readPorts(c, r)
	executorErr := s.readExecutor(r, os.Geteuid())
	s.limits = limits.ReadSettings(r, s.size[yarn.VCores], s.executor.File.Section("cgroups"))
	s.gpus = gpu.ReadSettings(r, s.types, s.size, s.executor.File)
	s.webAuth = httpauth.ReadSettings(r, httpauth.NodeManager, s.host)
	s.readRecovery(r)
	var imagesErr error
	s.images, imagesErr = oci.ReadSettings(r, s.executor.File)
	s.rmWebAddress = cluster.Web
	s.http = cluster.HTTP
	s.confPage = webapp.ReadConf(c, r)
	s.warnings = append(r.Warnings(), s.avoidForeignTmpDir(r)...)
	return s, errors.Join(clusterErr, siteErr, executorErr, imagesErr, r.Err())
}

// withSiteFiles adds node-resources.xml, and the files of HDFS, MapReduce and Spark's shuffle service. The copy shares
// the record of which settings have been read. The search for unused settings runs on the original, so it does not warn
// of what those files hold for other programs.
func withSiteFiles(c *conf.Config) (*conf.Config, error) {
	var errs []error
	for _, file := range []string{"node-resources.xml", "hdfs-site.xml", "mapred-site.xml", "spark-shuffle-site.xml"} {
		more, err := c.With(file)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		c = more
	}
	return c, errors.Join(errs...)
}

func readCache(r *conf.Reader) localize.Settings {
	files := dfs.ReadSettings(r)
	files.WarnIfDefaultIsUnusable(r)
	return localize.Settings{
		Files:       files,
		Shared:      localize.ReadShared(r, files),
		TargetBytes: r.Int64(prefix+"localizer.cache.target-size-mb", 10240, 0, math.MaxInt64>>20) << 20,
	}
}

func readRoots(r *conf.Reader, key, def string) (roots dirs.Roots) {
	items := r.List(key, def)
	if len(items) == 0 {
		r.Fail(key, "there is no directory", "list at least one")
	}
	for _, item := range items {
		if path, err := localPath(item); err != nil {
			r.Fail(key, fmt.Sprintf("%q %v", item, err), "give a path on this machine, or a file: URI")
		} else if !slices.Contains(roots, path) {
			roots = append(roots, path)
		}
	}
	return roots
}

func localPath(item string) (string, error) {
	if strings.Contains(item, "${") {
		return "", errors.New("has a variable that nothing sets")
	}
	if scheme, _, found := strings.Cut(item, ":"); found && !strings.Contains(scheme, "/") {
		uri, err := url.Parse(item)
		if err != nil || uri.Scheme != "file" || uri.Path == "" || uri.Host != "" && uri.Host != "localhost" {
			return "", errors.New("is not a local directory")
		}
		item = uri.Path
	}
	return filepath.Abs(item)
}
