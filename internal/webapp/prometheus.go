package webapp

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"heddle/internal/histogram"
)

// processMetrics are the standard go_* and process_* metrics.
var processMetrics = sync.OnceValue(func() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
})

// Prometheus is the route /metrics. It serves the process's metrics, and those that collect adds at each scrape.
//
// The daemon's own samples do not go through a Registry, which hashes and sorts each one: 2,000 queues have over 50,000.
func Prometheus(collect func(*Metrics)) http.HandlerFunc {
	gather := func() ([]*dto.MetricFamily, error) {
		m := Metrics{labelPairs: map[[2]string]*dto.LabelPair{}}
		collect(&m)
		withSamples := slices.DeleteFunc(m.families, func(f *dto.MetricFamily) bool { return len(f.Metric) == 0 })
		process, err := processMetrics().Gather()
		return append(withSamples, process...), err
	}
	// Compression would take more of the daemon's CPU than the rest of a scrape.
	handler := promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{DisableCompression: true})
	return func(w http.ResponseWriter, r *http.Request) {
		forbidSniffingAndCaching(w)
		handler.ServeHTTP(w, r)
	}
}

// Metrics holds the samples of one scrape.
type Metrics struct {
	families   []*dto.MetricFamily
	labelPairs map[[2]string]*dto.LabelPair // by name and value, shared among the samples
}

// Family starts a metric, which is a counter if its name ends in _total, and else a gauge.
func (m *Metrics) Family(name, help string) *Metrics {
	kind := dto.MetricType_GAUGE
	if strings.HasSuffix(name, "_total") {
		kind = dto.MetricType_COUNTER
	}
	m.families = append(m.families, &dto.MetricFamily{Name: &name, Help: &help, Type: &kind})
	return m
}

// Add gives a sample of the last family. Labels are pairs of name and value.
func (m *Metrics) Add(value float64, labels ...string) {
	family, sample := m.addSample(labels)
	if family.GetType() == dto.MetricType_COUNTER {
		sample.Counter = &dto.Counter{Value: &value}
	} else {
		sample.Gauge = &dto.Gauge{Value: &value}
	}
}

// HistogramFamily starts a metric whose samples come from AddHistogram.
func (m *Metrics) HistogramFamily(name, help string) *Metrics {
	m.families = append(m.families, &dto.MetricFamily{Name: &name, Help: &help, Type: dto.MetricType_HISTOGRAM.Enum()})
	return m
}

// AddHistogram is Add for a HistogramFamily.
func (m *Metrics) AddHistogram(h histogram.Snapshot, labels ...string) {
	buckets := make([]*dto.Bucket, len(h.Bounds))
	var cumulative uint64
	for i, bound := range h.Bounds {
		cumulative += h.Counts[i]
		buckets[i] = &dto.Bucket{UpperBound: new(bound.Seconds()), CumulativeCount: new(cumulative)}
	}
	_, sample := m.addSample(labels)
	sample.Histogram = &dto.Histogram{SampleCount: new(h.Count()), SampleSum: new(h.Seconds), Bucket: buckets}
}

func (m *Metrics) addSample(labels []string) (*dto.MetricFamily, *dto.Metric) {
	sample := &dto.Metric{Label: make([]*dto.LabelPair, 0, len(labels)/2)}
	for pair := range slices.Chunk(labels, 2) {
		sample.Label = append(sample.Label, m.labelPair(pair[0], pair[1]))
	}
	family := m.families[len(m.families)-1]
	family.Metric = append(family.Metric, sample)
	return family, sample
}

func (m *Metrics) labelPair(name, value string) *dto.LabelPair {
	key := [2]string{name, value}
	pair := m.labelPairs[key]
	if pair == nil {
		// Prometheus refuses a whole scrape for one label that is not UTF-8.
		pair = &dto.LabelPair{Name: new(name), Value: new(strings.ToValidUTF8(value, "\uFFFD"))}
		m.labelPairs[key] = pair
	}
	return pair
}
