package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"heddle/internal/client"
	"heddle/internal/conf"
	"heddle/internal/protocol"
)

const webAddressKey = "yarn.resourcemanager.webapp.address"

func printJSON(value any) error { return writeJSON(os.Stdout, value, "  ") }

// writeJSON also escapes the characters that JSON allows, but that could steer a terminal.
func writeJSON(w io.Writer, value any, indent string) error {
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetIndent("", indent)
	out.SetEscapeHTML(false)
	if err := out.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, escape(text.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// each converts a list. The result is never nil, so that JSON shows an empty one as [].
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// askWeb calls one of the ResourceManager's routes, and decodes its answer.
func askWeb(ctx context.Context, c *conf.Config, s client.Settings, route string, answer any) error {
	host, err := activeWeb(ctx, s)
	if err != nil {
		return explainUnreachable(err, c, webAddressKey)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	target := url.URL{Scheme: "http", Host: host, Path: route, RawQuery: url.Values{"user.name": {s.User}}.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	reply, err := new(http.Transport).RoundTrip(request) // straight there: no proxy, no redirect
	if err != nil {
		return explainUnreachable(fmt.Errorf("%w from %s: %w", protocol.ErrUnreachable, host, err), c, webAddressKey)
	}
	defer reply.Body.Close()
	switch kind := reply.Header.Get("Content-Type"); {
	case reply.StatusCode == http.StatusOK && strings.HasPrefix(kind, "application/json"):
		return json.NewDecoder(reply.Body).Decode(answer)
	case strings.HasPrefix(kind, "text/plain"):
		text, err := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
		return errors.Join(errors.New(string(text)), err)
	}
	return fmt.Errorf("%s answered %q; this command needs Heddle's ResourceManager there, not Hadoop's", host, reply.Status)
}
