package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/service"
	"heddle/internal/tlsconfig"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const clientAddressKey = "yarn.resourcemanager.address"

// connected wraps an action of one of Hadoop's commands, so that it runs with a client whose ResourceManager has answered.
func connected(act action) action {
	return func(ctx context.Context, c *commandLine) error {
		return withClient(c.config, func(cluster *yarnclient.Client) error {
			if err := probeRM(ctx, cluster); err != nil {
				return err
			}
			c.Client = cluster
			return act(ctx, c)
		})
	}
}

// withClient calls use with a client of the configured cluster.
func withClient(c *conf.Config, use func(*yarnclient.Client) error) error {
	settings, err := yarnclient.ParseSettings(c)
	if err != nil {
		return err
	}
	cluster := yarnclient.New(settings)
	defer cluster.Close()
	return explainUnreachable(use(cluster), c, clientAddressKey)
}

// probe makes a first call, so that an address where nothing answers is reported within seconds. Any response counts as
// an answer, even an error. With several addresses, it tries again for as long as a failover may take.
func probe(ctx context.Context, addresses []string, call func(context.Context) error) error {
	timeout := 5 * time.Second
	failover := len(addresses) > 1
	if failover {
		timeout = 20 * time.Second
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	noAnswer := fmt.Errorf("%w from %s within %v", protocol.ErrUnreachable, strings.Join(addresses, " or "), timeout)
	for {
		err := call(limited)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && limited.Err() != nil:
			return noAnswer
		case !errors.Is(err, protocol.ErrUnreachable) && !errors.Is(err, yarn.ErrStandby):
			return nil
		case !failover:
			return err
		default:
			noAnswer = fmt.Errorf("no ResourceManager became active within %v: %w", timeout, err)
		}
		_ = service.Sleep(limited, 200*time.Millisecond) // if the time is up, the next call fails at once
	}
}

func probeRM(ctx context.Context, cluster *yarnclient.Client) error {
	s := cluster.Settings()
	return probe(ctx, s.AtEachRM(s.Client), func(ctx context.Context) error {
		_, err := cluster.RM.Metrics(ctx)
		return err
	})
}

// activeWeb returns the web address of the active ResourceManager. It waits for a failover that is under way.
func activeWeb(ctx context.Context, s yarnclient.Settings) (address string, err error) {
	err = probe(ctx, s.AtEachRM(s.Web), func(ctx context.Context) (err error) {
		address, err = s.ActiveWeb(ctx)
		return err
	})
	return address, err
}

// getWebJSON calls one of the ResourceManager's routes, and decodes its answer.
func getWebJSON(ctx context.Context, c *conf.Config, s yarnclient.Settings, route string, answer any) error {
	return callWeb(ctx, c, s, webCall{method: http.MethodGet, route: route}, answer)
}

// A webCall is a request to the ResourceManager's web port.
type webCall struct {
	method, route string
	query         url.Values
	body          []byte
	contentType   string        // of the body
	accept        string        // by default JSON
	timeout       time.Duration // of the whole exchange; by default 30 seconds
}

// sendWeb makes a call to the active ResourceManager, and gives its address and its reply to read, whatever the status.
func sendWeb(ctx context.Context, c *conf.Config, s yarnclient.Settings, call webCall, read func(string, *http.Response) error) error {
	webAddressKey := "yarn.resourcemanager." + tlsconfig.WebAddressKey(s.HTTP.Scheme)
	host, err := activeWeb(ctx, s)
	if err != nil {
		return explainUnreachable(err, c, webAddressKey)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(call.timeout, 30*time.Second))
	defer cancel()
	query := url.Values{"user.name": {s.User}}
	maps.Copy(query, call.query)
	request, err := http.NewRequestWithContext(ctx, call.method, s.HTTP.URL(host, call.route, query), bytes.NewReader(call.body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", cmp.Or(call.accept, "application/json"))
	if call.contentType != "" {
		request.Header.Set("Content-Type", call.contentType)
	}
	reply, err := s.HTTP.Transport(&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // which follows no redirect
	if errors.Is(err, tlsconfig.ErrHandshake) || errors.Is(err, webclient.ErrAuthentication) || errors.Is(err, kerberos.ErrUnreachable) {
		return err
	}
	if err != nil {
		return explainUnreachable(fmt.Errorf("%w from %s: %w", protocol.ErrUnreachable, host, err), c, webAddressKey)
	}
	defer reply.Body.Close()
	return read(host, reply)
}

// callWeb is sendWeb for a route that answers in JSON.
func callWeb(ctx context.Context, c *conf.Config, s yarnclient.Settings, call webCall, answer any) error {
	return sendWeb(ctx, c, s, call, func(host string, reply *http.Response) error { return decodeReply(host, reply, answer) })
}

func decodeReply(host string, reply *http.Response, answer any) error {
	switch kind := reply.Header.Get("Content-Type"); {
	case reply.StatusCode == http.StatusOK && strings.HasPrefix(kind, "application/json"):
		return json.NewDecoder(reply.Body).Decode(answer)
	case strings.HasPrefix(kind, "text/plain"):
		text, err := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
		return errors.Join(errors.New(string(text)), err)
	case reply.StatusCode == http.StatusUnauthorized, reply.StatusCode == http.StatusForbidden,
		reply.StatusCode >= http.StatusInternalServerError && strings.HasPrefix(kind, "application/json"):
		return fmt.Errorf("%s answered %s", host, webclient.Refusal(reply))
	}
	return errNotHeddle(host, reply)
}

func errNotHeddle(host string, reply *http.Response) error {
	return fmt.Errorf("%s answered %q; this command needs Heddle's ResourceManager there, not Hadoop's", host, reply.Status)
}

// explainUnreachable adds, to the error of a ResourceManager that does not answer, the file and line that set its address.
func explainUnreachable(err error, c *conf.Config, addressKey string) error {
	if _, explained := errors.AsType[*conf.Error](err); explained || !errors.Is(err, protocol.ErrUnreachable) {
		return err
	}
	if c.Reader().Bool(protocol.FailoverKey, false) {
		p, _ := c.Lookup(protocol.RMIDsKey)
		return fmt.Errorf("%w\n%w", err, &conf.Error{At: p, Problem: "these are the ResourceManagers", Fix: "see `rmadmin -getAllServiceState`"})
	}
	for _, key := range []string{addressKey, "yarn.resourcemanager.hostname"} {
		if p, set := c.Lookup(key); set {
			source := &conf.Error{At: p, Problem: "the address comes from here", Fix: "start the ResourceManager, or correct it"}
			return fmt.Errorf("%w\n%w", err, source)
		}
	}
	return fmt.Errorf("%w\nThat is the default, as nothing sets %s. Point --conf or HADOOP_CONF_DIR at a cluster's configuration, "+
		"or start one with `heddle local`", err, addressKey)
}
