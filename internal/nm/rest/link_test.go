package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"heddle/internal/auth/httpauth"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestABrowserIsSentFromARunsTrackingURLToItsPage(t *testing.T) {
	node := Node{ResourceManager: "rm:8088", Filter: new(httpauth.Filter), MayView: func(rpc.Caller, yarn.AppID) bool { return false }}
	for site, want := range map[string]string{"none": "http://rm:8088/cluster/app/application_1_0002?user.name=ann", "": ""} {
		request := httptest.NewRequest(http.MethodGet, "/ws/v1/node/containers/"+ended+"/logs/stdout?batches=staging&user.name=ann", nil)
		if site != "" {
			request.Header.Set("Sec-Fetch-Site", site)
		}
		answer := httptest.NewRecorder()
		node.routes().ServeHTTP(answer, request)
		if got := answer.Header().Get("Location"); got != want || want == "" && answer.Code != http.StatusForbidden {
			t.Errorf("from the site %q: %d, to %q", site, answer.Code, got)
		}
	}
}
