package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// twoAttempts is a Daemon whose application has an attempt that has ended, and one that runs.
type twoAttempts struct{ Daemon }

func (twoAttempts) Attempts(context.Context, yarn.AppID) ([]yarn.AttemptReport, error) {
	return nil, nil
}

func (twoAttempts) InspectApp(_ context.Context, id yarn.AppID) (core.AppInspection, error) {
	am := func(attempt int32) core.AMRecord {
		container := yarn.NewContainerID(yarn.AttemptID{App: id, Number: attempt}, 0, 1)
		return core.AMRecord{ID: container, Node: yarn.NodeID{Host: "n1", Port: 7}, NodeHTTP: "n1:8042"}
	}
	return core.AppInspection{Attempts: []core.AttemptRecord{{AM: am(1), Finished: time.Unix(1, 0)}, {AM: am(2)}}}, nil
}

func TestAnEndedAttemptsLogsAreAtTheLogServer(t *testing.T) {
	a := api{Facts: Facts{LogServer: "http://history/logs"}, rm: twoAttempts{}}
	answer, err := a.attempts(httptest.NewRequest(http.MethodGet, "/", nil), yarn.AppReport{ID: yarn.AppID{Cluster: 1, Seq: 2}, User: "ann"})
	for _, want := range []string{
		"http://history/logs/n1:7/container_1_0002_01_000001/container_1_0002_01_000001/ann",
		"http://n1:8042/node/containerlogs/container_1_0002_02_000001/ann",
	} {
		if got := fmt.Sprint(answer.Body); err != nil || !strings.Contains(got, "logsLink:"+want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
