package webapp

import (
	"runtime"
	"strings"

	"heddle/internal/histogram"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// Daemon adds the metrics that both daemons have: those of the build, and of the RPC ports.
func (m *Metrics) Daemon(name string, calls rpc.StatsSnapshot) {
	m.Family("heddle_build_info", "Always 1. The labels describe the binary.")
	m.Add(1, "daemon", name, "version", yarn.HeddleVersion(), "revision", buildSetting("vcs.revision"), "goversion", runtime.Version())

	m.HistogramFamily("heddle_rpc_duration_seconds", "Time to handle an RPC call and encode its reply.")
	for _, method := range calls.Methods {
		m.AddHistogram(method.Durations, "protocol", shortName(method.Protocol), "method", method.Name)
	}
	m.Family("heddle_rpc_errors_total", "RPC calls that were answered with an exception, by its cause.")
	for _, method := range calls.Methods {
		protocol := shortName(method.Protocol)
		m.Add(float64(method.Refused), "protocol", protocol, "method", method.Name, "cause", "refused")
		m.Add(float64(method.Retriable), "protocol", protocol, "method", method.Name, "cause", "retriable")
		m.Add(float64(method.Internal), "protocol", protocol, "method", method.Name, "cause", "internal")
	}
	m.Family("heddle_rpc_rejected_total", "RPC connections and calls that reached no method, by cause.")
	m.Add(float64(calls.Busy), "cause", "busy")
	m.Add(float64(calls.RefusedConnections), "cause", "bad_connection")
	m.Add(float64(calls.Invalid), "cause", "bad_call")
}

// Operation adds the histogram PREFIX_duration_seconds and the counter PREFIX_failures_total. what is a plural noun.
func (m *Metrics) Operation(prefix, what string, operation histogram.OperationSnapshot) {
	m.HistogramFamily(prefix+"_duration_seconds", "Time taken by "+what+".").AddHistogram(operation.Durations)
	m.Family(prefix+"_failures_total", "Failures of "+what+".").Add(float64(operation.Failures))
}

// shortName leaves out the Java package of a protocol, and the suffix that most have.
func shortName(protocol string) string {
	return strings.TrimSuffix(protocol[strings.LastIndex(protocol, ".")+1:], "PB")
}
