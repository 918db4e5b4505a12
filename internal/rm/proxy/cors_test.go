package proxy

import (
	"log/slog"
	"net"
	"net/http"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/yarn"
)

func TestOnlyAListedPageMayCallAnAM(t *testing.T) {
	const tez = "http://tez.example.com"
	r := conf.FromMap(map[string]string{"web.cross-origin.enabled": "true", "hadoop.http.cross-origin.allowed-origins": "*," + tez}).Reader()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	routes := newSite(&oneApp{State: yarn.AppRunning, OriginalTrackingURL: am(t)}, Settings{})
	policy := listen.WebPolicy{Filters: listen.ReadFilters(r, "web.")}
	go func() { _ = listen.ServeHTTP(t.Context(), listener, routes, policy, slog.New(slog.DiscardHandler)) }()
	for origin, want := range map[string]int{tez: 200, "http://other.example.com": 403, "null": 403} {
		request, err := http.NewRequest(http.MethodGet, "http://"+listener.Addr().String()+base+"/api", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Origin", origin)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer.Body.Close()
		if allowed := answer.Header.Values("Access-Control-Allow-Origin"); answer.StatusCode != want || want == 200 && len(allowed) != 1 {
			t.Errorf("%s got %s, for the origins %v", origin, answer.Status, allowed)
		}
	}
}
