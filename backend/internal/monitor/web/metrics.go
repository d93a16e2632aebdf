package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Samples collects a process's metrics during a scrape. The values are read from state that is kept
// anyway, so metrics cost nothing between scrapes.
type Samples struct{ out chan<- prometheus.Metric }

// Gauge adds a metric that may go down. labels alternates names and values.
func (s Samples) Gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

// Counter adds a metric that only goes up.
func (s Samples) Counter(name, help string, value float64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, value, labels)
}

// Flag adds a gauge that is 1 or 0.
func (s Samples) Flag(name, help string, holds bool) {
	s.Gauge(name, help, map[bool]float64{true: 1}[holds])
}

func (s Samples) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	description := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(description, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	s.out <- metric
}

// collector is an unchecked Prometheus collector: it describes no metric in advance, so its labels may
// vary.
type collector func(Samples) error

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	if err := c(Samples{out}); err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}

// newMetrics returns the handler of /metrics. It uses its own registry, since the default registry belongs
// to the user's program.
func newMetrics(own func(Samples) error) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if own != nil {
		registry.MustRegister(collector(own))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
