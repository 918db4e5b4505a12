package webapp

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
)

// Metrics is a page in Prometheus' text format. Figures are read from the books at each scrape, so there is no registry.
type Metrics struct {
	stream
	family string
}

// Prometheus is the route /metrics.
func Prometheus(collect func(*Metrics)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var m Metrics
		defer m.to(w, "text/plain;version=0.0.4")()
		collect(&m)
		m.Family("go_goroutines", "Goroutines that exist.").Add(float64(runtime.NumGoroutine()))
		m.Family("go_memstats_heap_alloc_bytes", "Bytes of the heap in use.").Add(float64(readMemory().heapUsed))
		_ = m.finish(nil) // only sending can fail, and then it does not return
	}
}

// Family starts a metric, which is a counter if its name ends in _total.
func (m *Metrics) Family(name, help string) *Metrics {
	kind := "gauge"
	if m.family = name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	m.buffer = fmt.Appendf(m.buffer, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return m
}

// Add gives a sample of the last family. Labels are pairs of name and value.
func (m *Metrics) Add(value float64, labels ...string) {
	b := append(m.buffer, m.family...)
	separator := byte('{')
	for i := 0; i < len(labels); i += 2 {
		text := labels[i+1]
		if !isPlain(text) {
			text = labelEscaper.Replace(strings.ToValidUTF8(text, "\uFFFD"))
		}
		b = append(append(b, separator), labels[i]...)
		b = append(append(append(b, '=', '"'), text...), '"')
		separator = ','
	}
	if len(labels) > 0 {
		b = append(b, '}')
	}
	m.buffer = append(strconv.AppendFloat(append(b, ' '), value, 'g', -1, 64), '\n')
	m.flushIfFull()
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
