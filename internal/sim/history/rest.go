package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// api is a ResourceManager's REST API, as one user sees it.
type api struct {
	root   *url.URL
	user   string
	client http.Client
}

func newAPI(address, user string, web webclient.Settings) (*api, error) {
	if !strings.Contains(address, "://") {
		address = web.Scheme.URL(address)
	}
	root, err := url.Parse(address)
	if err != nil || root.Hostname() == "" || root.Scheme != "http" && root.Scheme != "https" {
		return nil, fmt.Errorf("%q is not the address of a ResourceManager's web port; one looks like rm.example.com:8088", address)
	}
	root.Path, _, _ = strings.Cut(root.Path, "/ws/v1") // as pasted from a browser
	root.Path, _, _ = strings.Cut(root.Path, "/cluster")
	root.Path = path.Join("/", root.Path, "ws/v1/cluster")
	root.RawPath = ""
	if root.Scheme == "http" { // the history may be of another cluster than the configuration
		web.Scheme = yarn.HTTP
	}
	return &api{root: root, user: user, client: http.Client{
		Transport: web.Transport(new(http.Transport)), Timeout: 5 * time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (a *api) get(ctx context.Context, answer any, query url.Values, route ...string) error {
	target := a.root.JoinPath(route...)
	all := url.Values{"user.name": {a.user}}
	maps.Copy(all, query)
	target.RawQuery = all.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	reply, err := a.client.Do(request)
	if errors.Is(err, webclient.ErrAuthentication) {
		return errors.Unwrap(err)
	}
	if err != nil {
		return fmt.Errorf("%w; give the address in yarn.resourcemanager.webapp.address", err)
	}
	defer reply.Body.Close()
	if elsewhere := reply.Header.Get("Location"); elsewhere != "" {
		return fmt.Errorf("%s sends us to %.200q; if it is a standby, give the address of the active ResourceManager", a.root.Host, elsewhere)
	}
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(reply.Body, 300)) // the status says enough without it
		return &statusError{fmt.Sprintf("%s answers %s with %s: %q", a.root.Host, target.Path, reply.Status, text), reply.StatusCode}
	}
	if err := json.NewDecoder(reply.Body).Decode(answer); err != nil {
		return fmt.Errorf("%s does not answer %s as a ResourceManager does: %w", a.root.Host, target.Path, err)
	}
	return nil
}

type statusError struct {
	text   string
	status int
}

func (r *statusError) Error() string { return r.text }

// The parts of the answers that we use. Hadoop: NodeInfo, AppInfo and ContainerInfo.
type (
	node struct {
		Rack          string
		NodeLabels    yarnclient.OneOrMany[string]
		TotalResource struct {
			Memory, VCores       int64
			ResourceInformations struct {
				ResourceInformation []struct {
					Name  string
					Value int64
				}
			}
		}
	}
	app struct {
		ID, Name, User, Queue, ApplicationType        string
		AppNodeLabelExpression, AMNodeLabelExpression string
		Priority                                      int32
		StartedTime, LaunchTime, FinishedTime         int64
		ElapsedTime                                   int64
		MemorySeconds, VCoreSeconds                   int64
		ResourceRequests                              yarnclient.OneOrMany[request]

		running    bool        // FinishedTime is then when it was read
		clipped    bool        // it began before the history does
		waits      *waits      // nil if they are not known
		containers []container // in order of their starts, if they are all known
	}
	request struct {
		ResourceName  string
		NumContainers int
		Capability    struct{ Memory, VCores int64 }
	}
	container struct {
		AllocatedMB, AllocatedVCores int64
		Priority                     int32
		StartedTime, FinishedTime    int64
	}
)
