package webapp

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
)

// Bean names the attributes of one of Hadoop's MBeans, such as "ClusterMetrics" or "QueueMetrics,q0=root".
func Bean(service, name string, attributes Object) Object {
	attributes["name"] = BeanName(service, name)
	attributes["modelerType"] = name
	return attributes
}

// BeanName is the full name of a bean, which is its attribute "name". Its "modelerType" is the short one.
func BeanName(service, name string) string { return "Hadoop:service=" + service + ",name=" + name }

// JMX is the route /jmx, with its parameters qry and get, for a few small beans. Hadoop: JMXJsonServlet.
func JMX(service string, beans func() []Object) Route {
	return StreamedJMX(service, func(_ context.Context, to *Beans) error {
		for _, bean := range beans() {
			if err := to.Add(bean); err != nil {
				return err
			}
		}
		return nil
	})
}

// StreamedJMX is JMX for any number of beans, which collect writes one by one.
func StreamedJMX(service string, collect func(context.Context, *Beans) error) Route {
	return func(r *http.Request) (Answer, error) {
		r.Header.Del("Accept") // there is no XML form
		pattern := r.URL.Query().Get("qry")
		var attribute string
		if get := r.URL.Query().Get("get"); get != "" {
			pattern, attribute, _ = strings.Cut(get, "::")
			if attribute == "" {
				return Answer{}, errors.New("get should be a bean's name, two colons, and an attribute")
			}
		}
		selects, err := selector(pattern)
		if err != nil {
			return Answer{}, err
		}
		return Answer{Bare: true, Stream: func(e *Encoder) error {
			beans := &Beans{e: e, selects: selects, attribute: attribute}
			if attribute == "" {
				e.List("beans")
			}
			if err := collect(r.Context(), beans); err != nil {
				return err
			}
			if err := beans.Add(runtimeBean(service)); err != nil {
				return err
			}
			listed := 0
			if attribute == "" {
				listed = e.EndList()
			}
			if listed == 0 { // Hadoop sends "beans" even when it is empty
				e.Value("beans", append([]Object{}, beans.picked...))
			}
			return nil
		}}, nil
	}
}

// Beans is the answer of /jmx.
type Beans struct {
	e       *Encoder
	selects func(name string) bool

	// A request for one attribute is refused if a bean lacks it, so its answer is held back until all have been seen.
	attribute string
	picked    []Object
}

// Selects reports whether the request is for the bean with this full name.
func (b *Beans) Selects(name string) bool { return b.selects(name) }

// Add takes a Bean.
func (b *Beans) Add(bean Object) error {
	return b.Write(bean["name"].(string), func(e *Encoder) error {
		for _, key := range slices.Sorted(maps.Keys(bean)) {
			e.Value(key, bean[key])
		}
		return nil
	})
}

// Write has the attributes of a bean written, if the request selects its full name.
func (b *Beans) Write(name string, attributes func(*Encoder) error) error {
	switch {
	case !b.selects(name):
		return nil
	case b.attribute != "":
		return b.pick(name, attributes)
	}
	b.e.Item()
	if err := attributes(b.e); err != nil {
		return err
	}
	b.e.Close()
	return b.e.Err()
}

func (b *Beans) pick(name string, attributes func(*Encoder) error) error {
	var whole Encoder
	whole.enter("")
	if err := attributes(&whole); err != nil {
		return err
	}
	whole.closeWith('}')
	var bean map[string]json.RawMessage
	if err := json.Unmarshal(whole.buffer, &bean); err != nil {
		return Errorf(http.StatusInternalServerError, "cannot encode %s: %v", name, errors.Join(whole.err, err))
	}
	value, has := bean[b.attribute]
	if !has {
		return Errorf(http.StatusNotFound, "%v has no attribute %.80q", name, b.attribute)
	}
	b.picked = append(b.picked, Object{"name": name, "modelerType": bean["modelerType"], b.attribute: value})
	return nil
}

// selector matches as Java's ObjectName does: keys in any order, wildcards in values, and a lone * for further keys.
func selector(pattern string) (func(name string) bool, error) {
	if pattern == "" {
		return func(string) bool { return true }, nil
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
	inDomain := glob(domain)
	allowsOtherKeys := false
	for key := range strings.SplitSeq(keys, ",") {
		if key == "*" {
			allowsOtherKeys = true
		} else {
			wanted = append(wanted, glob(key))
		}
	}
	return func(name string) bool {
		domain, keys, _ := strings.Cut(name, ":")
		has := strings.Split(keys, ",")
		lacks := func(key *regexp.Regexp) bool { return !slices.ContainsFunc(has, key.MatchString) }
		return inDomain.MatchString(domain) && (allowsOtherKeys || len(has) == len(wanted)) && !slices.ContainsFunc(wanted, lacks)
	}, nil
}

// runtimeBean gives Go's figures under the names of those of the JVM that mean the same.
func runtimeBean(service string) Object {
	const mb = 1 << 20
	m := readMemory()
	var collector debug.GCStats
	debug.ReadGCStats(&collector)
	return Bean(service, "JvmMetrics", Object{
		"tag.Context": "jvm", "tag.ProcessName": service,
		"MemHeapUsedM": float32(m.heapUsed) / mb, "MemHeapCommittedM": float32(m.heapCommitted) / mb,
		"MemNonHeapUsedM": float32(m.nonHeap) / mb, "GcCount": collector.NumGC, "GcTimeMillis": collector.PauseTotal.Milliseconds(),
	})
}

type memory struct{ heapUsed, heapCommitted, nonHeap uint64 }

// readMemory does without runtime.ReadMemStats, which would stop the whole daemon at each scrape.
func readMemory() memory {
	var samples []metrics.Sample
	for _, class := range []string{"heap/objects", "heap/unused", "heap/free", "heap/released", "total"} {
		samples = append(samples, metrics.Sample{Name: "/memory/classes/" + class + ":bytes"})
	}
	metrics.Read(samples)
	used := samples[0].Value.Uint64()
	committed := used + samples[1].Value.Uint64() + samples[2].Value.Uint64()
	return memory{heapUsed: used, heapCommitted: committed, nonHeap: samples[4].Value.Uint64() - committed - samples[3].Value.Uint64()}
}
