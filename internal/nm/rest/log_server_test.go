package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestLogsThatHaveLeftTheNodeAreAtTheLogServer(t *testing.T) {
	const server = "http://history:19888/jobhistory/logs"
	const page = server + "/n1:7/" + ended + "/" + ended
	routes := Node{
		ID: yarn.NodeID{Host: "n1", Port: 7}, LogDirs: []string{t.TempDir()}, LogServer: server,
		Running: func(id yarn.ContainerID) bool { return id.String() == running },
		Rolled:  noRolledLogs,
		MayView: func(rpc.Caller, yarn.AppID) bool { return true },
		Filter:  new(httpauth.Filter),
	}.routes()
	for path, want := range map[string]string{
		ended + "/ann":                     page + "/ann",
		ended + "/ann/stderr/?start=-4096": page + "/ann/stderr?start=-4096",
		ended + "/a%2F%3Fb/c%23d":          page + "/a%2F%3Fb/c%23d",
		running + "/ann":                   "",
	} {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, logPages+path, nil))
		if got := answer.Header().Get("Location"); got != want || (answer.Code == http.StatusTemporaryRedirect) != (want != "") {
			t.Errorf("%s: got %d %s, want %s", path, answer.Code, got, want)
		}
	}
}
