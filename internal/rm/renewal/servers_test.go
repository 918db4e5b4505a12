package renewal

import (
	"slices"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs"
)

func TestATimelineServerMayBeNamedByItsHostAlone(t *testing.T) {
	const prefix = "yarn.timeline-service."
	for want, site := range map[address]map[string]string{
		{"ats.example", "8188"}: {prefix + "hostname": "ats.example"},
		{"ats.example", "8190"}: {prefix + "hostname": "ats.example", prefix + "webapp.address": "ats.example:1"},
		{"web.example", "8188"}: {prefix + "hostname": "ats.example", prefix + "webapp.address": "web.example"},
	} {
		c := conf.FromMap(site)
		var s Settings
		s.AddSiteServers(c, dfs.ReadSettings(c.Reader()))
		if got := s.servers.addresses; len(got) != 2 || !slices.Contains(got, want) {
			t.Errorf("%v names %v, want two with %v", site, got, want)
		}
	}
}
