package core

import (
	"testing"

	"heddle/internal/yarn"
)

func TestAFailedOrKilledAttemptLinksToTheApplicationsPage(t *testing.T) {
	c := &Core{settings: Settings{WebAddress: "rm:8088"}}
	for state, want := range map[yarn.AttemptState]string{
		yarn.AttemptRunning:  "http://rm:8088/proxy/application_1_0002/",
		yarn.AttemptFinished: "http://rm:8088/proxy/application_1_0002/",
		yarn.AttemptFailed:   "http://rm:8088/cluster/app/application_1_0002",
		yarn.AttemptKilled:   "http://rm:8088/cluster/app/application_1_0002",
	} {
		reports := c.AttemptReports(yarn.AppID{Cluster: 1, Seq: 2}, []AttemptRecord{{Number: 1, State: state}})
		if got := reports[0].TrackingURL; got != want {
			t.Errorf("%v: the tracking URL is %s, want %s", state, got, want)
		}
	}
}
