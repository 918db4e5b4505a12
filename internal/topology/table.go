package topology

import (
	"bufio"
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A table maps addresses and host names to racks. Hadoop: TableMapping.
type table map[string]string

// readTable reads "host rack" lines. A # starts a comment.
func readTable(path string, log *slog.Logger) (table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t := table{}
	lines := bufio.NewScanner(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	for n := 1; lines.Scan(); n++ {
		line, _, _ := strings.Cut(lines.Text(), "#")
		switch columns := strings.Fields(line); len(columns) {
		case 0:
		case 2:
			t[strings.ToLower(columns[0])] = columns[1]
		default:
			log.Warn(fmt.Sprintf("%s:%d: line ignored; write a host, a space and a rack", path, n))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// racks also matches by name, where Hadoop passes over the line if the name resolves.
func (t table) racks(hosts, addresses []string) ([]string, error) {
	racks := make([]string, len(hosts))
	for i, host := range hosts {
		racks[i] = cmp.Or(t[addresses[i]], t[strings.ToLower(host)])
	}
	return racks, nil
}
