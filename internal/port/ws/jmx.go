package ws

import (
	"errors"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Bean names the attributes of one of Hadoop's MBeans, such as "ClusterMetrics" or "QueueMetrics,q0=root".
func Bean(service, name string, attributes Object) Object {
	attributes["name"], attributes["modelerType"] = "Hadoop:service="+service+",name="+name, name
	return attributes
}

// JMX is the route /jmx, with its parameters qry and get. Hadoop: JMXJsonServlet.
func JMX(service string, beans func() []Object) Route {
	return func(r *http.Request) (Answer, error) {
		r.Header.Del("Accept") // there is no XML form
		pattern, attribute := r.URL.Query().Get("qry"), ""
		if get := r.URL.Query().Get("get"); get != "" {
			if pattern, attribute, _ = strings.Cut(get, "::"); attribute == "" {
				return Answer{}, errors.New("get should be a bean's name, two colons, and an attribute")
			}
		}
		selects, err := selector(pattern)
		if err != nil {
			return Answer{}, err
		}
		found := []Object{}
		for _, bean := range append(beans(), runtimeBean(service)) {
			switch value, has := bean[attribute]; {
			case !selects(bean["name"].(string)):
			case attribute == "":
				found = append(found, bean)
			case has:
				found = append(found, Object{"name": bean["name"], "modelerType": bean["modelerType"], attribute: value})
			default:
				return Answer{}, Errorf(http.StatusNotFound, "%v has no attribute %.80q", bean["name"], attribute)
			}
		}
		return Answer{Root: "beans", Body: found}, nil
	}
}

// selector matches as Java's ObjectName does: keys in any order, wildcards in values, and a lone * for further keys.
func selector(pattern string) (func(name string) bool, error) {
	if pattern == "" {
		pattern = "*:*"
	}
	domain, keys, ok := strings.Cut(pattern, ":")
	if !ok || len(pattern) > 1000 {
		return nil, errors.New("a bean's name looks like Hadoop:service=ResourceManager,name=ClusterMetrics, or Hadoop:*")
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	glob := func(text string) *regexp.Regexp {
		return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?"))) + "$")
	}
	var wanted []*regexp.Regexp
	open, inDomain := false, glob(domain)
	for key := range strings.SplitSeq(keys, ",") {
		if key == "*" {
			open = true
		} else {
			wanted = append(wanted, glob(key))
		}
	}
	return func(name string) bool {
		domain, keys, _ := strings.Cut(name, ":")
		has := strings.Split(keys, ",")
		lacks := func(key *regexp.Regexp) bool { return !slices.ContainsFunc(has, key.MatchString) }
		return inDomain.MatchString(domain) && (open || len(has) == len(wanted)) && !slices.ContainsFunc(wanted, lacks)
	}, nil
}

// runtimeBean gives Go's figures under the names of those of the JVM that mean the same.
func runtimeBean(service string) Object {
	const mb = 1 << 20
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return Bean(service, "JvmMetrics", Object{
		"tag.Context": "jvm", "tag.ProcessName": service,
		"MemHeapUsedM": float32(m.HeapAlloc) / mb, "MemHeapCommittedM": float32(m.HeapSys-m.HeapReleased) / mb,
		"MemNonHeapUsedM": float32(m.Sys-m.HeapSys) / mb, "GcCount": m.NumGC, "GcTimeMillis": m.PauseTotalNs / 1e6,
	})
}
