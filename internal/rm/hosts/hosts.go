// Package hosts reads Hadoop's lists of the hosts that may join a cluster, and of those that may not.
package hosts

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"heddle/internal/conf"
)

// Lists say who may join. The zero value admits everyone.
type Lists struct {
	include, exclude map[string]entry // by name or address, in lower case
}

type entry struct {
	timeout    time.Duration
	hasTimeout bool
}

// Read reads the files that the settings name. One that cannot be read is an error: Hadoop then admits everyone.
func Read(r *conf.Reader) Lists {
	read := func(key string) map[string]entry {
		path := r.String(key, "")
		if path == "" {
			return nil
		}
		parse := readText
		if strings.HasSuffix(strings.ToLower(path), ".xml") {
			parse = readXML
		}
		entries, err := parse(path)
		if err != nil {
			r.Fail(key, err.Error(), "correct the file, which may be empty, or remove the setting")
		}
		return entries
	}
	return Lists{read("yarn.resourcemanager.nodes.include-path"), read("yarn.resourcemanager.nodes.exclude-path")}
}

// readText takes names between white space or commas. A # ends its line.
func readText(path string) (map[string]entry, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	entries := map[string]entry{}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		add(entries, line, entry{})
	}
	return entries, err
}

func add(entries map[string]entry, names string, e entry) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		entries[strings.ToLower(name)] = e
	}
}

// readXML takes <host> elements, each with a <name> and perhaps its own <timeout> in seconds.
func readXML(path string) (map[string]entry, error) {
	root, err := conf.ReadXML(path)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for _, host := range root.Children {
		var names string
		var e entry
		for _, field := range host.Children {
			switch field.Name {
			case "name":
				names = field.Text
			case "timeout":
				seconds, err := strconv.ParseInt(strings.TrimSpace(field.Text), 10, 32)
				if err != nil {
					return nil, fmt.Errorf("%s:%d: the timeout %q is not a number of seconds", path, field.Line, field.Text)
				}
				e = entry{time.Duration(seconds) * time.Second, true}
			}
		}
		if host.Name != "host" || strings.TrimSpace(names) == "" {
			return nil, fmt.Errorf("%s:%d: <%s> is not a <host> with a <name>", path, host.Line, host.Name)
		}
		add(entries, names, e)
	}
	return entries, nil
}

// A Verdict is what the lists say of one host.
type Verdict struct {
	Excluded bool
	// Timeout is the host's own limit on a graceful decommission, if it HasTimeout.
	Timeout    time.Duration
	HasTimeout bool
}

// Judge looks for a host under its name and its addresses. It may wait for DNS.
func (l Lists) Judge(ctx context.Context, host string) Verdict {
	if len(l.include)+len(l.exclude) == 0 {
		return Verdict{}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // a name that does not resolve is judged as a name
	names := append([]string{strings.ToLower(host)}, addresses...)
	for _, name := range names {
		if e, listed := l.exclude[name]; listed {
			return Verdict{true, e.timeout, e.hasTimeout}
		}
	}
	included := func(name string) bool { _, listed := l.include[name]; return listed }
	return Verdict{Excluded: len(l.include) > 0 && !slices.ContainsFunc(names, included)}
}
