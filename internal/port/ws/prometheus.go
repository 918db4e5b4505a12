package ws

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"strings"
)

// Metrics is a page in Prometheus' text format. Figures are read from the books at each scrape, so there is no registry.
type Metrics struct {
	text   bytes.Buffer
	family string
}

// Prometheus is the route /metrics.
func Prometheus(collect func(*Metrics)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var m Metrics
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		collect(&m)
		m.Family("go_goroutines", "Goroutines that exist.").Add(float64(runtime.NumGoroutine()))
		m.Family("go_memstats_heap_alloc_bytes", "Bytes of the heap in use.").Add(float64(memory.HeapAlloc))
		setType(w, "text/plain;version=0.0.4")
		_, _ = m.text.WriteTo(w) // the client has hung up
	}
}

// Family starts a metric, which is a counter if its name ends in _total.
func (m *Metrics) Family(name, help string) *Metrics {
	kind := "gauge"
	if m.family = name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&m.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return m
}

// Add gives a sample of the last family. Labels are pairs of name and value.
func (m *Metrics) Add(value float64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(strings.ToValidUTF8(labels[i+1], "\uFFFD"))+`"`)
	}
	if m.text.WriteString(m.family); pairs != nil {
		fmt.Fprintf(&m.text, "{%s}", strings.Join(pairs, ","))
	}
	fmt.Fprintln(&m.text, "", value)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
