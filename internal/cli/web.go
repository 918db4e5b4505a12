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
	"heddle/internal/tlsconfig"
	"heddle/internal/webclient"
	"heddle/internal/yarnclient"
)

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
