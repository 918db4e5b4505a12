package topology

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"heddle/internal/bom"
	"heddle/internal/conf"
)

// A table maps addresses and host names to racks. Hadoop: TableMapping.
type table map[string]string

// readTable reads "host rack" lines. A # starts a comment. It returns a warning for each line that it skips.
func readTable(path string) (t table, skipped []*conf.Error, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	t = table{}
	lines := bufio.NewScanner(bom.NewReader(f))
	for n := 1; lines.Scan(); n++ {
		line, _, _ := strings.Cut(lines.Text(), "#")
		switch columns := strings.Fields(line); len(columns) {
		case 0:
		case 2:
			t[strings.ToLower(columns[0])] = columns[1]
		default:
			skipped = append(skipped, &conf.Error{
				At: conf.Property{File: path, Line: n}, Problem: "line ignored", Fix: "write a host, a space and a rack",
			})
		}
	}
	if err := lines.Err(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, skipped, nil
}

// rack also matches by name, where Hadoop passes over the line if the name resolves.
func (t table) rack(host, address string) (string, error) {
	return cmp.Or(t[address], t[strings.ToLower(host)]), nil
}
