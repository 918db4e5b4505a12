package hosts

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"heddle/internal/bom"
	"heddle/internal/conf"
)

// maxEntryWarnings is how many entries of one file get a warning of their own.
const maxEntryWarnings = 10

// Read reads the files that the settings name. One that cannot be read is an error: Hadoop then admits everyone.
func Read(r *conf.Reader) Lists {
	return Lists{
		include: readList(r, "yarn.resourcemanager.nodes.include-path"),
		exclude: readList(r, "yarn.resourcemanager.nodes.exclude-path"),
	}
}

func readList(r *conf.Reader, key string) list {
	path := r.String(key, "")
	if path == "" {
		return list{}
	}
	parse := readText
	if strings.HasSuffix(strings.ToLower(path), ".xml") {
		parse = readXML
	}
	entries, err := parse(path)
	if err != nil {
		r.Fail(key, err.Error(), "correct the file, which may be empty, or remove the setting")
	}
	l := list{entries: entries}
	var mistakes []string
	for name := range entries {
		if isAddress(name) {
			l.hasAddresses = true
		} else if strings.ContainsAny(name, ":/*?[]") {
			mistakes = append(mistakes, name)
		}
	}
	l.warnOf(mistakes, r, key, path)
	return l
}

// warnOf names the entries that can match no node. They stay in the list, as in Hadoop, so an include file that has
// only such entries admits nobody. HDFS does take host:port, and sites often give both daemons the same file.
func (l list) warnOf(mistakes []string, r *conf.Reader, key, path string) {
	slices.SortFunc(mistakes, func(a, b string) int { return cmp.Or(l.entries[a].line-l.entries[b].line, cmp.Compare(a, b)) })
	for i, name := range mistakes {
		at := fmt.Sprintf("%s:%d", path, l.entries[name].line)
		if i == maxEntryWarnings {
			r.Warn(key, fmt.Sprintf("%s: from here on, %d more entries match no node", at, len(mistakes)-i), "correct them likewise")
			return
		}
		fix := "write each host's name or address"
		if host, _, err := net.SplitHostPort(name); err == nil && host != "" && !strings.Contains(name, "/") {
			fix = fmt.Sprintf("write %.300s, which stands for every node on that host", host)
		}
		r.Warn(key, fmt.Sprintf("%s: %.300q matches no node, since YARN's lists take no ports, ranges or patterns", at, name), fix)
	}
}

// readText takes names between white space or commas. A # ends its line.
func readText(path string) (map[string]entry, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := bom.Decode(raw, unicode.UTF8)
	entries := map[string]entry{}
	number := 0
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n") // Java ends a line, and so a comment, at a lone CR too
	for line := range strings.Lines(lineEnds.Replace(string(text))) {
		number++
		line, _, _ = strings.Cut(line, "#")
		add(entries, line, entry{line: number})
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
				e.line = field.Line
			case "timeout":
				seconds, err := strconv.ParseInt(strings.TrimSpace(field.Text), 10, 32)
				if err != nil {
					return nil, fmt.Errorf("%s:%d: the timeout %q is not a number of seconds", path, field.Line, field.Text)
				}
				e.timeout = time.Duration(seconds) * time.Second
				e.hasTimeout = true
			}
		}
		if host.Name != "host" || strings.TrimSpace(names) == "" {
			return nil, fmt.Errorf("%s:%d: <%s> is not a <host> with a <name>", path, host.Line, host.Name)
		}
		add(entries, names, e)
	}
	return entries, nil
}
