package shuffle

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle/mapreduce"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/tlsconfig"
)

const (
	listSetting = "yarn.nodemanager.aux-services"
	// ownPrefix, a service's name and ".port" give that service a port of its own.
	ownPrefix = "heddle.nodemanager.aux-services."

	sparkName = "spark_shuffle"
	sparkFile = "spark-shuffle-site.xml"

	collectorClass = "org.apache.hadoop.yarn.server.timelineservice.collector.PerNodeTimelineCollectorsAuxService"
)

// Settings say which services a node runs, and how. The zero value is none.
type Settings struct {
	servers []serverConfig
	tls     *tlsconfig.Server
}

// TLS is that of MapReduce's or Tez's shuffle, or nil if neither is encrypted.
func (s Settings) TLS() *tlsconfig.Server { return s.tls }

type builder func(net.Listener, listen.Access, func() dirs.Roots, *slog.Logger) server

// A serverConfig is one port, with the names of the services that it serves.
type serverConfig struct {
	names       []string
	class       string
	portSetting string
	port        int
	spark       spark.Settings
	build       builder
}

// A standIn does the work of a Java class.
type standIn struct {
	usualName   string
	class       string
	portSetting string
	defaultPort int
}

var (
	forMapReduce = standIn{"mapreduce_shuffle", "org.apache.hadoop.mapred.ShuffleHandler", "mapreduce.shuffle.port", 13562}
	forTez       = standIn{"tez_shuffle", "org.apache.tez.auxservices.ShuffleHandler", "tez.shuffle.port", 13563}
	forSpark     = standIn{sparkName, "org.apache.spark.network.yarn.YarnShuffleService", "spark.shuffle.service.port", 7337}

	builtIn = []standIn{forMapReduce, forTez, forSpark}
)

// ReadSettings reads the list of services and the settings of each. MapReduce's are usually in mapred-site.xml.
func ReadSettings(r *conf.Reader) Settings {
	var s Settings
	validName := regexp.MustCompile(`^[A-Za-z_]\w*$`) // it becomes part of a variable's name
	for _, name := range r.List(listSetting, "") {
		if !validName.MatchString(name) {
			r.Warn(listSetting, fmt.Sprintf("%.100q is not a service's name, and is left out", name), "use letters, digits and _")
			continue
		}
		if service, found := findStandIn(r, name); found {
			s.add(s.readServer(r, name, service))
		}
	}
	return s
}

// findStandIn goes by a service's class, and by its name if the class is not set or not known.
func findStandIn(r *conf.Reader, name string) (service standIn, found bool) {
	classKey := listSetting + "." + name + ".class"
	class := r.String(classKey, "")
	byClass := slices.IndexFunc(builtIn, func(s standIn) bool { return s.class == class })
	byName := slices.IndexFunc(builtIn, func(s standIn) bool { return s.usualName == name })
	affects := "applications that use " + name
	switch {
	case byClass >= 0:
		return builtIn[byClass], true
	case byName >= 0:
		service = builtIn[byName]
		if class != "" {
			r.WarnOfLoss(classKey, affects, fmt.Sprintf("%.200s is not loaded: the built-in service does the work of %s", class, service.class), "")
		}
		return service, true
	case class == collectorClass: // no container asks for it, and conf.Audit warns of the version that needs it
	case class == "":
		r.Warn(listSetting, "this node has no auxiliary service "+name+", since it has no class", "set "+classKey)
	default:
		r.WarnOfLoss(classKey, affects,
			fmt.Sprintf("%.200s is not loaded, so this node has no auxiliary service %s, and refuses containers that ask for it", class, name),
			"Heddle has only the shuffle services of MapReduce, Tez and Spark; keep Hadoop's NodeManager where you need another")
	}
	return service, false
}

func (s *Settings) readServer(site *conf.Reader, name string, service standIn) serverConfig {
	prefix := listSetting + "." + name + "."
	for _, whereJarsAre := range []string{"classpath", "remote-classpath", "system-classes"} {
		site.Raw(prefix+whereJarsAre, "") // they locate a class that is built in, so they need no warning
	}
	r := site
	if service == forSpark {
		r = withOwnSparkFile(site, prefix+"classpath")
		defer site.Include(r)
	}
	config := serverConfig{names: []string{name}, class: service.class, portSetting: service.portSetting}
	config.port = r.Int(service.portSetting, service.defaultPort, 0, 65535)
	ownPort := ownPrefix + name + ".port"
	if r.Has(ownPort) {
		config.portSetting = ownPort
		config.port = r.Int(ownPort, config.port, 0, 65535)
	}
	switch service {
	case forMapReduce:
		config.build = s.httpBuilder(mapreduce.ReadSettings(r))
	case forTez:
		config.build = s.httpBuilder(mapreduce.ReadTezSettings(r))
	default:
		config.spark = spark.ReadSettings(r)
		config.build = sparkBuilder(r, config.spark)
		if name != sparkName && !r.Has(config.portSetting) {
			r.Warn(prefix+"class", fmt.Sprintf("%s listens on Spark's default port, %d, and a vendor's jar may have had another", name, config.port),
				"set "+ownPort+" to the spark.shuffle.service.port of its jobs")
		}
	}
	return config
}

// withOwnSparkFile returns a new Reader, with the first spark-shuffle-site.xml among the directories of a service's class path.
// That is how Spark gives each of several services its own settings.
func withOwnSparkFile(site *conf.Reader, classPathKey string) *conf.Reader {
	for entry := range strings.FieldsFuncSeq(site.String(classPathKey, ""), func(c rune) bool { return c == ':' || c == ',' }) {
		file := filepath.Join(strings.TrimSpace(entry), sparkFile)
		_, err := os.Stat(file)
		if !filepath.IsAbs(file) || err != nil && !errors.Is(err, os.ErrPermission) {
			continue
		}
		own, err := site.Config().With(file)
		if err == nil {
			return own.Reader()
		}
		site.Fail(classPathKey, err.Error(), "")
	}
	return site.Config().Reader()
}

// add lets services that differ only in name share a server, as spark_shuffle and spark2_shuffle on one port do.
func (s *Settings) add(config serverConfig) {
	for i, other := range s.servers {
		isSame := other.class == config.class && other.port == config.port && other.spark == config.spark
		if isSame {
			s.servers[i].names = append(other.names, config.names...)
			return
		}
	}
	s.servers = append(s.servers, config)
}

func (s *Settings) httpBuilder(settings mapreduce.Settings) builder {
	if settings.TLS != nil {
		s.tls = settings.TLS
	}
	return func(l net.Listener, _ listen.Access, roots func() dirs.Roots, log *slog.Logger) server {
		return mapreduce.NewServer(settings, l, roots, log)
	}
}

func sparkBuilder(r *conf.Reader, settings spark.Settings) builder {
	if r.UsesKerberos() && !settings.Authenticates() {
		checkSparkUnderKerberos(r)
	}
	return func(l net.Listener, access listen.Access, roots func() dirs.Roots, log *slog.Logger) server {
		if !settings.Authenticates() {
			l = access.Restrict(l, spark.Refusal, log)
		}
		return spark.NewServer(settings, l, roots, log)
	}
}

// checkSparkUnderKerberos is for a Spark service that demands no secret. Its port knows nothing of Kerberos.
func checkSparkUnderKerberos(r *conf.Reader) {
	const key, fix = "spark.authenticate", "set it to true here and in every job that uses the shuffle service"
	if listen.ReadAccess(r.Config(), r).TrustsNetworks() {
		r.Warn(key, "Kerberos does not guard Spark's shuffle port, so anyone in the trusted networks can read and remove blocks", fix)
		return
	}
	r.Fail(key, "Kerberos does not guard Spark's shuffle port, and without this that port knows no user",
		fix+", or admit whole networks with "+listen.TrustedNetworksKey)
}

// FreePorts names the port settings that are 0, which means any free port.
func (s Settings) FreePorts() (keys []string) {
	for _, config := range s.servers {
		if config.port == 0 {
			keys = append(keys, config.portSetting)
		}
	}
	return keys
}
