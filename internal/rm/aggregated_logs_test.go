package rm

import (
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestAFaultInTheSettingsOfAggregatedLogsFailsOnlyTheirReads(t *testing.T) {
	const rootKey = "yarn.nodemanager.remote-app-log-dir"
	s, _, err := ParseSettings(conf.FromMap(map[string]string{"yarn.log-aggregation-enable": "true", rootKey: "file://logs/apps"}))
	ok(t, err)
	err = s.aggregatedLogs.read(t.Context(), &yarn.AppReport{User: "ann"}, yarn.NodeID{}, nil)
	if err == nil || !strings.Contains(err.Error(), rootKey) {
		t.Errorf("a read gave %v", err)
	}
}
