package rm

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
)

func TestABusyPortIsNamedAndTheOthersAreReleased(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer busy.Close()
	settings := configure(t, t.TempDir(), map[string]string{prefix + "admin.address": busy.Addr().String()})
	ports, err := openPorts(t.Context(), settings)
	if err == nil || !strings.Contains(err.Error(), prefix+"admin.address") || !strings.Contains(err.Error(), busy.Addr().String()) {
		t.Fatalf("got %v", err)
	}
	ports.close()
	if _, err := ports.client.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the client port is still open: %v", err)
	}
}

func TestAnUnknownSchedulerIsRefused(t *testing.T) {
	_, _, err := ParseSettings(conf.FromMap(map[string]string{ClassKey: "com.example.OwnScheduler"}))
	if err == nil || !strings.Contains(err.Error(), ClassKey) {
		t.Errorf("got %v", err)
	}
}

func TestThePortsServe(t *testing.T) {
	r := New(configure(t, t.TempDir(), nil), slog.New(slog.DiscardHandler))
	defer run(t, r.Run)()
	apps := protocol.NewApplicationsClient(protocol.Options{Addresses: []string{r.Addresses().Client}, User: "ann"})
	defer apps.Close()
	app, err := apps.NewApplication(t.Context())
	ok(t, err)
	ok(t, apps.Submit(t.Context(), yarn.Submission{
		ID: app.ID, Queue: "default", AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}},
		AM: yarn.ContainerLaunchContext{Command: []string{"true"}},
	}))

	for path, want := range map[string]string{
		app.ID.String():      `"reason":"NO_USABLE_NODES"`,
		"application_1_0001": "doesn't exist",
		"nonsense":           "is not an application id",
	} {
		reply, err := http.Get("http://" + r.Addresses().Web + internalapi.WhyRoute + path)
		ok(t, err)
		body, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if err != nil || !strings.Contains(string(body), want) {
			t.Errorf("why %s: got %q, %v; want %q", path, body, err, want)
		}
	}

	foreign := auth.NewSecretManager(auth.NewKeys()).AMRMToken(yarn.AttemptID{App: app.ID, Number: 1})
	am := protocol.NewAMClient(protocol.Options{Addresses: []string{r.Addresses().Scheduler}, Token: func() yarn.Token { return foreign }})
	defer am.Close()
	_, err = am.Register(t.Context(), yarn.RegisterAMRequest{})
	refused(t, err, yarn.ErrInvalidToken)
}
